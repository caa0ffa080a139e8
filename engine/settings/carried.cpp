#include "engine/settings/carried.h"

#include "engine/base/error.h"
#include "engine/settings/precedence.h"

#include <nlohmann/json.hpp>

#include <functional>

namespace onnxinfer {
namespace {

constexpr const char *kCarryingKey = "onnxinfer";
constexpr std::string_view kCarriedSource = "the model's metadata";

using CarriedTexts = std::map<std::string, std::string>;

CarriedTexts textsToCarry(const Settings &settings)
{
    CarriedTexts texts;
    for (const auto &[name, entry] : settings.entries()) {
        if (mayBeCarried(*findSetting(name)))
            texts.emplace(name, entry.text);
    }
    return texts;
}

Settings settingsCarriedAs(const nlohmann::json &texts, std::string_view source = kCarriedSource)
{
    Settings settings;
    for (const auto &[name, text] : texts.get<CarriedTexts>()) {
        const Setting *setting = findSetting(name);
        require(setting != nullptr,
                "the model's metadata states '{}', which is no setting; update the plugin", name);
        require(mayBeCarried(*setting),
                "the model's metadata states {}, which it may not; remove its entry '{}'", name,
                kCarryingKey);
        settings.offer(*setting, text, source);
    }
    return settings;
}

} // namespace

bool mayBeCarried(const Setting &setting)
{
    return setting.isModelInfoKey && setting.path == Setting::Path::Never &&
           setting.separates == Setting::Separates::Nothing &&
           std::string_view(setting.name) != "threads";
}

decltype(ModelFacts::metadata) metadataCarrying(const ModelProfile &profile)
{
    const auto isGuess = [](const Statement &entry) { return entry.source == kGuessSource; };
    const nlohmann::json carried = {
        {"stated", textsToCarry(profile.settings)},
        {"implied", textsToCarry(settingsWhere(profile.published, std::not_fn(isGuess)))},
        {"guessed", textsToCarry(settingsWhere(profile.published, isGuess))},
        {"labels", profile.labels},
        {"ids", profile.tensorIds},
        {"group", profile.tensorGroup},
        {"col-major", profile.columnMajorOutputs}};
    auto metadata = profile.facts.metadata;
    metadata[kCarryingKey] = carried.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
    return metadata;
}

bool addCarried(ModelProfile &profile)
{
    const auto entry = profile.facts.metadata.find(kCarryingKey);
    if (entry == profile.facts.metadata.end())
        return false;
    try {
        const auto carried = nlohmann::json::parse(entry->second);
        const Settings stated = settingsCarriedAs(carried.at("stated"));
        profile.settings = overWeaker(profile.settings, stated);
        profile.published = settingsCarriedAs(carried.at("implied"))
                                .over(settingsCarriedAs(carried.at("guessed"), kGuessSource));
        carried.at("labels").get_to(profile.labels);
        for (const auto &[output, id] : carried.at("ids").get<CarriedTexts>())
            profile.tensorIds.emplace(output, id);
        if (profile.tensorGroup.empty() && carried.contains("group")) {
            carried.at("group").get_to(profile.tensorGroup);
            carried.at("col-major").get_to(profile.columnMajorOutputs);
        }
    } catch (const nlohmann::json::exception &) {
        fail("the entry '{}' of the model's metadata is damaged; quantise the model again",
             kCarryingKey);
    }
    return true;
}

} // namespace onnxinfer
