// YOLOv8 with instance masks: the scores are followed by weights for a second output's prototypes.
#include "engine/base/error.h"
#include "engine/vision/decode/parts/dense_yolo.h"
#include "engine/vision/decode/parts/grid.h"

namespace onnxinfer::vision {
namespace {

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

extern constexpr Family kYolov8Seg = denseYoloFamily(
    "yolov8-seg", "YOLOv8 and YOLO11 objects with masks", matchYolov8Seg, describeYolov8Seg);

} // namespace onnxinfer::vision
