// PaddleDetection's infer_cfg.yml.
#include "engine/settings/labels/forms.h"
#include "engine/settings/published/formats.h"

namespace onnxinfer::published {
namespace {

void addPaddleResize(const Document &step, Preparation &steps)
{
    // OpenCV's other filters do not smooth what they shrink.
    constexpr int area = 3;
    if (valueOr(step, "interp", 1) == area)
        steps.resize = "bilinear-antialias";
    const Extent size = extentOf(step, "target_size", SideOrder::HeightFirst);
    if (valueOr(step, "keep_ratio", true)) {
        steps.keepAspect(size);
        steps.fit = "letterbox-top-left";
    } else {
        steps.size = size;
    }
}

void addPaddleStep(const Document &step, Preparation &steps)
{
    const auto type = valueOf<std::string>(step, "type");
    if (type == "Resize") {
        addPaddleResize(step, steps);
    } else if (type == "LetterBoxResize") {
        steps.size = extentOf(step, "target_size", SideOrder::HeightFirst);
        steps.fit = "letterbox";
        steps.resize = "bilinear-antialias";
        steps.padValue = 127.5;
    } else if (type == "Pad") {
        steps.size = extentOf(step, "size", SideOrder::HeightFirst);
        const double fill = step.contains("fill_value") ? numbersOf(step, "fill_value")[0] : 114;
        steps.padNormalised(fill);
    } else if (type == "TopDownEvalAffine") {
        steps.size = extentOf(step, "trainsize", SideOrder::WidthFirst);
        steps.fit = kAuto;
    } else if (type == "NormalizeImage" || type == "Normalize") {
        steps.scale = valueOr(step, "is_scale", true) ? 1.0 / 255 : 1;
        if (valueOr<std::string>(step, "norm_type", "mean_std") == "mean_std") {
            steps.mean = numbersOf(step, "mean");
            steps.deviation = numbersOf(step, "std");
        }
    } else if (type == "Permute") {
        if (valueOr(step, "to_bgr", false)) {
            steps.order = "bgr";
            std::ranges::reverse(steps.mean);
            std::ranges::reverse(steps.deviation);
        }
    } else if (type != "PadStride") {
        fail("it has the step {:.60}, which we cannot do", type);
    }
}

} // namespace

std::optional<Description> readPaddleConfig(const Document &file, const Subject &model)
{
    Description description;
    if (const Document &names = memberOf(file, "label_list"); !names.is_null())
        description.labels = label_files::readTree(names);
    if (description.labels == std::vector<std::string>{"keypoint"})
        description.labels.clear();
    if (model.inputName != "image" ||
        (!description.labels.empty() && !model.mayDetect(std::ssize(description.labels))))
        return std::nullopt;

    Preparation &steps = description.preparation.emplace();
    for (const Document &step : valueOf<Document::array_t>(file, "Preprocess"))
        addPaddleStep(step, steps);
    if (steps.fit == "letterbox-top-left" && !steps.padValue)
        steps.padNormalised(0);
    // Exports without their last steps are left to their graphs.
    if (const Shape &rows = model.outputs[0].type.shape; rows.size() == 2 && rows[1] == 6)
        description.head = "decoder=nms columns=class,score,x1,y1,x2,y2";
    return description;
}

} // namespace onnxinfer::published
