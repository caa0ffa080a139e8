// What RF-DETR's exporter puts in a model's metadata.
#include "engine/settings/labels/forms.h"
#include "engine/settings/published/formats.h"

namespace onnxinfer::published {
namespace {

/// One for each logit, of which there is often one more than it has names.
std::vector<std::string> rfDetrLabels(const Document &entry, const Subject &model)
{
    const Document &numbered = memberOf(entry, "class_id_to_name");
    std::vector<std::string> labels =
        label_files::readTree(numbered.empty() ? memberOf(entry, "class_names") : numbered);
    const Document &name = memberOf(memberOf(entry, "outputs"), "pred_logits");
    const auto logits = model.outputCalled(name.is_string() ? name.get<std::string>() : "labels");
    const int64_t count = std::ssize(labels);
    if (logits && !model.mayHave(*logits, -1, {count}) && model.mayHave(*logits, -1, {count + 1}))
        labels.emplace_back();
    return labels;
}

} // namespace

std::optional<Description> readRfDetrMetadata(const Document &entry, const Subject &model)
{
    const int version = valueOr(entry, "schema_version", 1);
    require(version == 1, "its version is {}, and we read version 1", version);
    Description description{
        .preparation = Preparation{
            .scale = valueOr(entry, "pixel_scale", 1.0 / 255),
            .mean = numbersOf(entry, "means"),
            .deviation = numbersOf(entry, "stds"),
            .resize = valueOr(entry, "resize_antialias", false) ? "bilinear-antialias" : "bilinear",
            .size = extentOf(entry, "input_shape", SideOrder::HeightFirst)}};
    if (valueOf<std::string>(entry, "task") != "backbone") {
        description.head = "decoder=rf-detr";
        description.labels = rfDetrLabels(entry, model);
    }
    return description;
}

} // namespace onnxinfer::published
