// timm's config.json. Old files, and those that optimum writes, have `pretrained_cfg` at the top.
#include "engine/settings/labels/forms.h"
#include "engine/settings/published/formats.h"

namespace onnxinfer::published {
namespace {

std::string_view timmFilter(std::string_view interpolation)
{
    if (interpolation == "bicubic" || interpolation == "lanczos")
        return "bicubic-antialias";
    return interpolation == "nearest" ? "bilinear" : "bilinear-antialias";
}

Preparation timmPreparation(const Document &config, const Subject &model)
{
    Preparation steps{.scale = 1.0 / 255,
                      .mean = numbersOf(config, "mean"),
                      .deviation = numbersOf(config, "std"),
                      .resize =
                          timmFilter(valueOr<std::string>(config, "interpolation", "bicubic"))};
    Extent size = extentOf(config, "input_size", SideOrder::HeightFirst);
    double share = valueOr(config, "crop_pct", 0.875);
    if (!model.takes(size) && !memberOf(config, "test_input_size").is_null()) {
        size = extentOf(config, "test_input_size", SideOrder::HeightFirst);
        share = valueOr(config, "test_crop_pct", share);
    }
    require(share >= 0.01, "'crop_pct' cannot be {}", share);

    const Extent whole{int(size.width / share), int(size.height / share)};
    const std::string mode = valueOr<std::string>(config, "crop_mode", "center");
    if (mode == "border") {
        steps.size = size;
        steps.fit = "letterbox";
        steps.padNormalised(0);
        if (share != 1)
            steps.unfit = "crops a letterbox (fit=letterbox comes nearest)";
        return steps;
    }
    if (mode == "squash")
        steps.size = whole;
    else
        steps.shortSide = std::min(whole.width, whole.height);
    steps.cropCentre(size);
    steps.cropRounding = "even";
    return steps;
}

/// Its names may be synsets, which it then describes.
std::vector<std::string> timmLabels(const Document &config)
{
    const Document &names = memberOf(config, config.contains("labels") ? "labels" : "label_names");
    if (names.is_null())
        return {};
    std::vector<std::string> labels = label_files::readTree(names);
    for (std::string &label : labels)
        label = valueOr(memberOf(config, "label_descriptions"), label.c_str(), label);
    return labels;
}

} // namespace

std::optional<Description> readTimmConfig(const Document &file, const Subject &model)
{
    Document config = file.contains("pretrained_cfg") ? file["pretrained_cfg"] : Document::object();
    if (!config.is_object() || !file.contains("architecture") || model.image.isInterleaved())
        return std::nullopt;
    // Fine-tuning changes the outer number of classes only.
    config.update(file);
    if (!config.contains("mean") || !config.contains("input_size"))
        return std::nullopt;

    Description description{.labels = timmLabels(config)};
    const int64_t count = valueOr<int64_t>(config, "num_classes", std::ssize(description.labels));
    const bool isVector = model.outputs[0].type.rank() <= 2;
    if (isVector && model.mayHave(0, -1, {count})) {
        description.head = count > 1 ? "decoder=classes" : "";
        description.isCommonplace = count == kImageNetClasses;
    } else if (model.outputCalled("last_hidden_state") ||
               (isVector && model.mayHave(0, -1, {valueOr<int64_t>(config, "num_features", 0)}))) {
        description = {.head = "decoder=embedding"};
    } else {
        return std::nullopt;
    }
    description.preparation = timmPreparation(config, model);
    return description;
}

} // namespace onnxinfer::published
