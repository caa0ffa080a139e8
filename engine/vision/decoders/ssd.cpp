// Any detector with scores in one output and boxes in another, which are still to be suppressed:
// SSD, RetinaFace, BlazeFace, YOLO-NAS. The anchors of the usual RetinaFaces are built in.
#include "engine/vision/decoders/detector_clues.h"
#include "engine/vision/decoders/ssd_head.h"

namespace onnxinfer::vision {
namespace {

constexpr std::string_view kRetinaFaceAnchors = "anchors=16,32;64,128;256,512";
/// RetinaFace on UltraFace's backbone.
constexpr std::string_view kSlimRetinaFaceAnchors = "anchors=10,16,24;32,48;64,96;128,192,256";

Evidence ssdEvidence(const ModelDescription &model, const SsdOutputs &outputs)
{
    const Matrix &scores = outputs.scores;
    if (model.profile->settings.has("anchors"))
        return Evidence::Metadata;
    if (scores.columns == 2 && outputs.landmarks.columns == 0 &&
        anchorsFit(model, outputs, kUltraFaceAnchors))
        return Evidence::OnlyIfNamed;
    if (isCalled(model, scores.table.output, {"score", "conf"}) && !hasAttention(model))
        return Evidence::Names;
    // A DETR has a few hundred queries.
    const bool isFew = scores.rows <= 1000 && outputs.landmarks.columns == 0;
    if (isFew && (hasAttention(model) || scores.columns >= 80))
        return Evidence::OnlyIfNamed;
    return headWidthsOf(model, scores.table.output).empty() ? Evidence::Shapes : Evidence::Graph;
}

std::unique_ptr<Head> matchSsd(const ModelDescription &model)
{
    const auto outputs = findSsdOutputs(model);
    if (!outputs)
        return nullptr;
    SsdVariant variant{.evidence = ssdEvidence(model, *outputs), .inputSettings = "fit=stretch"};
    if (outputs->scores.columns != 2)
        return std::make_unique<SsdHead>(model, *outputs, std::move(variant));

    if (outputs->landmarks.columns == 0) {
        if (anchorsFit(model, *outputs, kUltraFaceAnchors) &&
            !model.profile->settings.has("anchors"))
            variant.usualKeys = kUltraFaceAnchors;
    } else {
        variant.inputSettings = withColours(model, "fit=letterbox-top-left pad-value=0",
                                            "color-order=bgr scale=1 mean=104,117,123");
        for (const std::string_view anchors : {kRetinaFaceAnchors, kSlimRetinaFaceAnchors}) {
            if (anchorsFit(model, *outputs, anchors))
                variant.usualKeys = anchors;
        }
    }
    return std::make_unique<SsdHead>(model, *outputs, std::move(variant));
}

std::string describeSsd(const ModelDescription & /*model*/)
{
    return "scores [1,N,classes] and boxes [1,N,4], and perhaps landmarks [1,N,2*points]";
}

} // namespace

extern constexpr Family kSsd = {
    .name = "ssd",
    .description = "SSD and RetinaFace objects, decoded or as offsets from anchors",
    .match = matchSsd,
    .expectation = describeSsd,
    .threshold = 0.5f,
    .iouThreshold = 0.45f,
    .builtinLabels = LabelSet::Coco,
};

} // namespace onnxinfer::vision
