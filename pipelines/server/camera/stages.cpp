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

/// The others may change what a model is given, what its outputs mean, or where it runs.
bool isAdjustable(const ElementSetting &setting)
{
    constexpr std::string_view kOfModels[] = {
        "threshold", "thresholds",         "iou-threshold",  "max-detections", "keep-labels",
        "suppress",  "inference-interval", "inference-rate", "max-latency-ms"};
    return std::ranges::count(kModelElements, setting.element) == 0 ||
           std::ranges::count(kOfModels, setting.property) > 0;
}

/// A property that is set to its default still overrules a .modelinfo, unless that value leaves
/// it open.
bool canBeTakenBack(const ElementSetting &setting)
{
    const Setting *declared = setting.declaration();
    return isAdjustable(setting) && declared &&
           (declared->mayBeOpen || declared->type == Setting::Type::List ||
            !declared->isModelInfoKey);
}

std::vector<Stage> stagesOfModels(const AnalysisConfig &config, bool ofSound)
{
    std::vector<Stage> stages;
    for (const ModelConfig &model : config.models) {
        if (config.modelsOfSound.contains(model.name) != ofSound)
            continue;
        ElementSettings settings = model.settings;
        // A late window is better than none.
        if (ofSound && model.hasUsualLatency)
            std::erase_if(settings, [](const ElementSetting &setting) {
                return setting.property == "max-latency-ms";
            });
        if (needsOwnName(model, config.models))
            settings.push_back({"onnxinfer", "model-name", model.name});
        for (const char *element : kModelElements)
            stages.push_back({element, settings, model.name});
    }
    return stages;
}

} // namespace

std::vector<Stage> soundStagesOf(const AnalysisConfig &config)
{
    return stagesOfModels(config, true);
}

std::vector<Stage> stagesOf(const AnalysisConfig &config)
{
    std::vector<Stage> stages = stagesOfModels(config, false);
    if (config.track && config.sees())
        stages.push_back({"tensortrack", config.tracker});
    if (config.isRedacted())
        stages.push_back({"tensorredact", config.redaction});
    return stages;
}

ElementSettings Stage::settingsBeyond(const Stage &other) const
{
    ElementSettings beyond;
    for (const ElementSetting &setting : settings) {
        if (setting.element == element && std::ranges::count(other.settings, setting) == 0)
            beyond.push_back(setting);
    }
    return beyond;
}

ElementSettings Stage::settingsDroppedBy(const Stage &next) const
{
    ElementSettings dropped = settingsBeyond(next);
    std::erase_if(dropped, [&](const ElementSetting &setting) {
        return std::ranges::count(next.settings, setting.property, &ElementSetting::property) > 0;
    });
    return dropped;
}

bool canAdjust(const AnalysisConfig &from, const AnalysisConfig &to)
{
    const auto canBecome = [](const Stage &stage, const Stage &next) {
        return stage.element == next.element && stage.model == next.model &&
               std::ranges::all_of(next.settingsBeyond(stage), isAdjustable) &&
               std::ranges::all_of(stage.settingsDroppedBy(next), canBeTakenBack);
    };
    return from.files == to.files && std::ranges::equal(stagesOf(from), stagesOf(to), canBecome) &&
           std::ranges::equal(soundStagesOf(from), soundStagesOf(to), canBecome);
}

} // namespace onnxinfer::server
