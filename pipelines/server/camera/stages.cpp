#include "pipelines/server/camera/stages.h"

#include <algorithm>

namespace onnxinfer::server {
namespace {

std::optional<std::string> statedValue(const ModelConfig &model, std::string_view property)
{
    const auto setting = std::ranges::find(model.settings, property, &ElementSetting::property);
    return setting != model.settings.end() ? std::optional(setting->value) : std::nullopt;
}

/// Whether results would call it what they call another of `chain`, as two files best.onnx do.
bool needsOwnName(const ModelConfig &model, const std::vector<ModelConfig> &chain)
{
    const auto nameOf = [](const ModelConfig &each) {
        const std::filesystem::path file = statedValue(each, "model").value_or("");
        return statedValue(each, "model-name").value_or(file.stem());
    };
    return !statedValue(model, "model-name") &&
           std::ranges::count(chain, nameOf(model), nameOf) > 1;
}

} // namespace

std::vector<Stage> stagesOf(const AnalysisConfig &config)
{
    std::vector<Stage> stages;
    for (const ModelConfig &model : config.models) {
        ElementSettings settings = model.settings;
        if (needsOwnName(model, config.models))
            settings.push_back({"onnxinfer", "model-name", model.name});
        for (const char *element : kModelElements)
            stages.push_back({element, settings, model.name});
    }
    if (config.track)
        stages.push_back({"tensortrack", config.tracker});
    return stages;
}

} // namespace onnxinfer::server
