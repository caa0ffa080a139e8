// YOLOv8, YOLO11 and their kin: a column for each cell, holding a box and the classes' scores.
#include "engine/base/error.h"
#include "engine/vision/decode/parts/dense_yolo.h"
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

} // namespace

extern constexpr Family kYolov8 =
    denseYoloFamily("yolov8", "YOLOv8 and YOLO11 objects", matchYolov8, describeYolov8);

} // namespace onnxinfer::vision
