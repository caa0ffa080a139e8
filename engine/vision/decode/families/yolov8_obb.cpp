// YOLOv8 with oriented boxes: the scores are followed by an angle.
#include "engine/base/error.h"
#include "engine/vision/decode/parts/dense_yolo.h"
#include "engine/vision/decode/parts/grid.h"

namespace onnxinfer::vision {
namespace {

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

} // namespace

extern constexpr Family kYolov8Obb = denseYoloFamily(
    "yolov8-obb", "YOLOv8 and YOLO11 oriented boxes", matchYolov8Obb, describeYolov8Obb);

} // namespace onnxinfer::vision
