// Ultralytics' metadata.yaml, which has what its ONNX exports carry in their metadata.
#include "engine/settings/labels/forms.h"
#include "engine/settings/published/formats.h"

namespace onnxinfer::published {

std::optional<Description> readUltralyticsMetadata(const Document &file, const Subject &model)
{
    const auto &own = model.facts.metadata;
    if (!file.contains("task") || !file.contains("names") ||
        (own.contains("task") && own.contains("names")))
        return std::nullopt;
    const std::vector<std::string> names = label_files::readTree(file["names"]);
    const auto task = valueOf<std::string>(file, "task");
    const bool isVector = model.outputs[0].type.rank() == 2;
    if (!(task == "classify" ? isVector && model.mayHave(0, -1, {std::ssize(names)})
                             : !isVector && model.mayDetect(std::ssize(names))) ||
        (file.contains("imgsz") && !model.takes(extentOf(file, "imgsz", SideOrder::HeightFirst))))
        return std::nullopt;

    // As Python's str() spells them.
    Description description{.metadata = {{"task", task}, {"names", Document(names).dump()}}};
    for (const char *key : {"description", "head", "imgsz", "kpt_shape"}) {
        if (const Document &value = memberOf(file, key); !value.is_null())
            description.metadata[key] = value.is_string() ? value.get<std::string>() : value.dump();
    }
    if (valueOr(file, "end2end", false))
        description.metadata["end2end"] = "True";
    if (valueOr(memberOf(file, "args"), "nms", false))
        description.metadata["args"] = "{'nms': True}";
    return description;
}

} // namespace onnxinfer::published
