// What Ultralytics' YOLOs have in common: their metadata, and what follows a row's box and scores.
#pragma once

#include "engine/vision/decode/parts/table.h"

namespace onnxinfer::vision {

constexpr float kUltralyticsThreshold = 0.25f;

enum class YoloTask : uint8_t { Detect, Pose, Segment, Obb };

/// By the .modelinfo's tensor ids, or else the metadata.
std::optional<YoloTask> statedYoloTask(const ModelDescription &model);
/// Whether those say that the rows are finished detections.
bool isStatedEndToEnd(const ModelDescription &model);
/// Whether its classes are prompts, several of which may fit one object.
bool isYoloe(const ModelDescription &model);

/// Whether the graph picks the best rows itself.
bool selectsRows(const ModelDescription &model, int output);

struct KeypointShape {
    int points = 0;
    /// x and y, and perhaps a score.
    int values = 0;

    int length() const { return points * values; }
};
constexpr KeypointShape kCocoKeypoints{17, 3};

/// By the head key `keypoint-shape` or the metadata, or else the likeliest of `length` values.
std::optional<KeypointShape> keypointShapeOf(const ModelDescription &model, int length);

/// The maps of which each mask is a weighted sum. A row of the table is a cell.
struct Prototypes {
    Table table;
    int count = 0;
    int width = 0;
    int height = 0;
    Point cellSize; ///< In input pixels.
};

struct YoloOutputs {
    Matrix rows;
    std::optional<Prototypes> prototypes;
};

/// One output of three axes, and perhaps prototypes, or the raw maps that early exports add.
std::optional<YoloOutputs> findYoloOutputs(const ModelDescription &model);

/// The last columns of a row. At most one kind is there.
struct RowExtras {
    std::optional<KeypointShape> keypoints;
    std::optional<Prototypes> prototypes;
    bool angle = false;
    /// Where they start.
    Table table;
    /// From the model's units to pixels.
    Point scale;
    /// Keypoints are moved into it.
    Box visible;

    int length() const;
    void specialise(Family &family, int classCount) const;
    /// Gives an item's candidates their angles, and notes what describe() needs to know of it.
    void complete(Outputs outputs, std::span<Candidate> candidates, Point itemScale,
                  const Box &itemVisible);
    Findings describe(Outputs outputs, const Candidate &candidate) const;
};

} // namespace onnxinfer::vision
