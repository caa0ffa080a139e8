// YOLOv8 with keypoints, which follow the scores.
#include "engine/base/error.h"
#include "engine/vision/decode/parts/dense_yolo.h"
#include "engine/vision/decode/parts/detector_clues.h"
#include "engine/vision/decode/parts/grid.h"
#include "engine/vision/decode/parts/raw_yolov8.h"

namespace onnxinfer::vision {
namespace {

/// As stated, or by the graph, which has a layer for each, or else one as in most models of poses.
int classesBesideKeypoints(const ModelDescription &model, const Matrix &rows)
{
    const std::set<int64_t> &widths = headWidthsOf(model, rows.table.output);
    const auto stated = statedClassCount(model);
    if (stated && (classCountEvidence(model) > Evidence::Graph || widths.contains(*stated)))
        return *stated;
    for (const int64_t width : widths) {
        const int64_t rest = rows.columns - 4 - width;
        // 64 is the width of the layer that gives the boxes.
        if (rest > width && rest != 64 && width != 64 && widths.contains(rest))
            return int(width);
    }
    return stated.value_or(1);
}

std::optional<RowExtras> extrasOfYolov8Pose(const ModelDescription &model,
                                            const YoloOutputs &outputs)
{
    const int classes = classesBesideKeypoints(model, outputs.rows);
    const auto keypoints = keypointShapeOf(model, outputs.rows.columns - 4 - classes);
    return keypoints ? std::optional(RowExtras{.keypoints = keypoints}) : std::nullopt;
}

std::unique_ptr<Head> matchYolov8Pose(const ModelDescription &model)
{
    auto head = matchDenseYolo(
        model, {YoloTask::Pose, extrasOfYolov8Pose, 4 + 1 + kCocoKeypoints.length()});
    return head ? std::move(head) : matchRawYolov8(model, /*hasPoints=*/true);
}

std::string describeYolov8Pose(const ModelDescription &model)
{
    return fmt::format("one output [1,4+classes+points*3,{}], or the key keypoint-shape",
                       pyramidCells(model, 32));
}

} // namespace

extern constexpr Family kYolov8Pose = denseYoloFamily(
    "yolov8-pose", "YOLOv8 and YOLO11 objects with keypoints", matchYolov8Pose, describeYolov8Pose);

} // namespace onnxinfer::vision
