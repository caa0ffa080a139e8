// YOLOv8, YOLO11 and their kin: a column for each cell, holding a box and the classes' scores. An
// angle, keypoints, or the weights for a second output's prototype masks may follow.
#include "engine/base/error.h"
#include "engine/vision/decode/parts/dense_yolo.h"
#include "engine/vision/decode/parts/detector_clues.h"
#include "engine/vision/decode/parts/grid.h"
#include "engine/vision/decode/parts/raw_yolov8.h"

namespace onnxinfer::vision {
namespace {

std::optional<RowExtras> extrasOfYolov8(const ModelDescription & /*model*/,
                                        const YoloOutputs & /*outputs*/)
{
    return RowExtras{};
}

std::unique_ptr<Head> matchYolov8(const ModelDescription &model)
{
    auto head = matchDenseYolo(model, {YoloTask::Detect, extrasOfYolov8, 4 + 80});
    return head ? std::move(head) : matchRawYolov8(model, /*hasPoints=*/false);
}

std::string describeYolov8(const ModelDescription &model)
{
    return fmt::format("one output [1,4+classes,{}], or maps of 64 distances and the classes' "
                       "scores for each stride",
                       pyramidCells(model, 32));
}

constexpr int kDotaClasses = 15;

std::optional<RowExtras> extrasOfYolov8Obb(const ModelDescription & /*model*/,
                                           const YoloOutputs & /*outputs*/)
{
    return RowExtras{.angle = true};
}

std::unique_ptr<Head> matchYolov8Obb(const ModelDescription &model)
{
    return matchDenseYolo(model, {YoloTask::Obb, extrasOfYolov8Obb, 4 + kDotaClasses + 1});
}

std::string describeYolov8Obb(const ModelDescription &model)
{
    return fmt::format("one output [1,4+classes+1,{}]", pyramidCells(model, 32));
}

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

std::optional<RowExtras> extrasOfYolov8Seg(const ModelDescription & /*model*/,
                                           const YoloOutputs &outputs)
{
    return RowExtras{.prototypes = outputs.prototypes};
}

std::unique_ptr<Head> matchYolov8Seg(const ModelDescription &model)
{
    return matchDenseYolo(model, {YoloTask::Segment, extrasOfYolov8Seg, 4 + 80 + 32});
}

std::string describeYolov8Seg(const ModelDescription &model)
{
    return fmt::format("[1,4+classes+32,{}] and prototypes [1,32,height,width]",
                       pyramidCells(model, 32));
}

} // namespace

extern constexpr Family kYolov8 =
    denseYoloFamily("yolov8", "YOLOv8 and YOLO11 objects", matchYolov8, describeYolov8);

extern constexpr Family kYolov8Obb = denseYoloFamily(
    "yolov8-obb", "YOLOv8 and YOLO11 oriented boxes", matchYolov8Obb, describeYolov8Obb);

extern constexpr Family kYolov8Pose = denseYoloFamily(
    "yolov8-pose", "YOLOv8 and YOLO11 objects with keypoints", matchYolov8Pose, describeYolov8Pose);

extern constexpr Family kYolov8Seg = denseYoloFamily(
    "yolov8-seg", "YOLOv8 and YOLO11 objects with masks", matchYolov8Seg, describeYolov8Seg);

} // namespace onnxinfer::vision
