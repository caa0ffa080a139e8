// What a detector's file gives away about its architecture and its classes.
#pragma once

#include "engine/vision/decode/family.h"
#include "engine/vision/decode/parts/clues.h"

namespace onnxinfer::vision {

/// Empty if there is no such key.
std::string_view metadataOf(const ModelDescription &model, std::string_view key);

/// How many channels the last layers of weights before an output have. Empty if that is unknown.
const std::set<int64_t> &headWidthsOf(const ModelDescription &model, int output);

/// After suppression in the graph, shapes are known only as declared, where a batch may be free.
/// This takes such an axis to be 1, for readers that check how many rows they really got.
ModelDescription withBatchOfOne(ModelDescription model);

/// Whether the graph shows an output to be a layer's, rearranged at most.
bool endsUndecoded(const ModelDescription &model, int output);

/// Whether the picture is first cut into four interleaved ones, as in YOLOX and early YOLOv5.
bool hasFocusStem(const ModelDescription &model);

/// Whether the graph has attention of the kind that samples a few points, as DETR's successors do.
bool hasDeformableAttention(const ModelDescription &model);
bool hasAttention(const ModelDescription &model);
/// Whether a DETR's successor stands on a vision transformer, which keeps its own colours.
bool hasTransformerBackbone(const ModelDescription &model);

/// By the head key `class-count`, or the names in the .modelinfo or the metadata.
std::optional<int> statedClassCount(const ModelDescription &model);
/// What it proves when that number fits a family.
Evidence classCountEvidence(const ModelDescription &model);

/// For a model that puts out class ids: the stated count, or COCO's if the last layers have its
/// width, or else 0.
int likelyClassCount(const ModelDescription &model);

/// Why the probabilities in this output are useless, if they were quantised in the boxes' steps.
std::string coarseScores(const ModelDescription &model, int output);

constexpr const char *kYoloSize = "short-side=640 long-side=640";
constexpr std::string_view kYoloxInput =
    "color-order=bgr scale=1 fit=letterbox-top-left pad-value=114";
/// `layout` and pixels in 0..1, as input settings.
std::string withUnitColours(const ModelDescription &model, std::string_view layout);
/// As YOLOv5 and all its successors are trained.
std::string yoloInputSettings(const ModelDescription &model);

} // namespace onnxinfer::vision
