// MMDeploy's pipeline.json: three tasks, which prepare, infer and decode.
#include "engine/settings/published/formats.h"

namespace onnxinfer::published {
namespace {

/// Its releases differ on which side comes first, so a graph that shows it decides.
Extent mmExtent(const Document &step, const char *key, const Subject &model)
{
    const Extent size = extentOf(step, key, SideOrder::WidthFirst);
    return model.takes(size) ? size : Extent{size.height, size.width};
}

double mmPadValue(const Document &step)
{
    const Document &value = memberOf(step, "pad_val");
    if (value.is_null())
        return 0;
    return (value.is_object() ? numbersOf(value, "img") : numbersOf(step, "pad_val"))[0];
}

void addMmResize(const Document &step, const Subject &model, Preparation &steps)
{
    if (valueOr<std::string>(step, "interpolation", "") == "area")
        steps.resize = "bilinear-antialias";
    if (const std::vector<double> size = numbersOf(step, "size"); size.back() == -1) {
        steps.shortSide = sideOf({{"size", size[0]}}, "size");
    } else if (valueOr(step, "keep_ratio", false)) {
        steps.keepAspect(mmExtent(step, "size", model));
        steps.fit = "letterbox-top-left";
    } else {
        steps.size = mmExtent(step, "size", model);
    }
}

void addMmPad(const Document &step, const Subject &model, Preparation &steps)
{
    if (valueOr(step, "logical_or_val", 0) > 0 ||
        valueOr<std::string>(step, "padding_mode", "constant") != "constant")
        steps.unfit = "pads in a way that we cannot";
    if (valueOr(step, "pad_to_square", false) && steps.longSide)
        steps.size = {*steps.longSide, *steps.longSide};
    else if (!memberOf(step, "size").is_null())
        steps.size = mmExtent(step, "size", model);
    // A second one only rounds the size up.
    if (!steps.padValue && steps.fit.starts_with("letterbox"))
        steps.padNormalised(mmPadValue(step));
}

void addMmStep(const Document &step, const Subject &model, Preparation &steps)
{
    constexpr std::string_view idle[] = {"Collect", "DefaultFormatBundle", "ImageToTensor",
                                         "LoadImageFromFile"};
    const auto type = valueOf<std::string>(step, "type");
    if (type == "Resize") {
        addMmResize(step, model, steps);
    } else if (type == "Pad") {
        addMmPad(step, model, steps);
    } else if (type == "LetterResize") {
        steps.size = mmExtent(step, "scale", model);
        steps.fit = valueOr(step, "stretch_only", false) ? "stretch" : "letterbox";
        steps.padValue = mmPadValue(step);
    } else if (type == "CenterCrop") {
        steps.cropCentre(mmExtent(step, "crop_size", model));
    } else if (type == "TopDownGetBboxCenterScale") {
        steps.regionMargin = valueOr(step, "padding", 1.25);
    } else if (type == "TopDownAffine") {
        steps.size = mmExtent(step, "image_size", model);
        steps.fit = kAuto;
    } else if (type == "Normalize") {
        steps.order = valueOr(step, "to_rgb", true) ? "rgb" : "bgr";
        steps.mean = numbersOf(step, "mean");
        steps.deviation = numbersOf(step, "std");
    } else if (std::ranges::count(idle, type) == 0) {
        fail("it has the transform {:.60}, which we cannot do", type);
    }
}

/// Nothing if the graph does not put out what this task decodes.
std::optional<std::string> mmHead(const Document &task, const Subject &model)
{
    const auto module = valueOr<std::string>(task, "module", "");
    const auto component = valueOr<std::string>(task, "component", "");
    const auto count = valueOr<int64_t>(memberOf(task, "params"), "num_classes", 0);
    const int rank = model.outputs[0].type.rank();
    const auto only = [](bool agrees, const char *head) {
        return agrees ? std::optional(head) : std::nullopt;
    };
    if (module == "mmcls")
        return only(rank <= 2 && (count == 0 || model.mayHave(0, -1, {count})), "decoder=classes");
    if (module == "mmseg")
        return only(rank != 2, count == 1 ? "" : "decoder=semantic");
    if (component == "ResizeBBox" || component == "ResizeInstanceMask")
        return only(model.outputCalled("dets").has_value(), "decoder=nms");
    return component == "SimCCLabelDecode" || component.starts_with("TopdownHeatmap")
               ? "decoder=heatmap"
               : "";
}

} // namespace

std::optional<Description> readMmdeployPipeline(const Document &file, const Subject &model)
{
    const Document &tasks = memberOf(memberOf(file, "pipeline"), "tasks");
    if (!tasks.is_array() || tasks.size() != 3 || model.image.isInterleaved())
        return std::nullopt;
    const auto input = valueOr(memberOf(tasks[1], "input_map"), "img", model.inputName);
    const auto head = mmHead(tasks[2], model);
    if (!head || (input != model.inputName && input != "#0"))
        return std::nullopt;

    Preparation steps{.order = "bgr"};
    for (const Document &step : valueOf<Document::array_t>(tasks[0], "transforms"))
        addMmStep(step, model, steps);
    if (steps.fit == "letterbox-top-left" && !steps.padValue)
        steps.padNormalised(0);
    return Description{.preparation = std::move(steps), .head = *head};
}

} // namespace onnxinfer::published
