#include "engine/vision/input_settings.h"

#include "engine/base/error.h"

#include <fmt/ranges.h>

#include <cmath>

namespace onnxinfer::vision {
namespace {

bool statesSides(const Settings &settings)
{
    return settings.has("short-side") || settings.has("long-side");
}

bool statesOtherFitThanCrop(const Settings &settings)
{
    return settings.choice<Fit>("fit").value_or(Fit::Crop) != Fit::Crop;
}

/// Whether `stronger` says in another way what the setting `name` of `weaker` does.
bool isOverruled(std::string_view name, const Settings &stronger, const Settings &weaker)
{
    if (name == "width" || name == "height")
        return statesSides(stronger);
    if (name == "short-side" || name == "long-side")
        return statesSides(stronger) || stronger.has("width") || stronger.has("height");
    if (name == "fit")
        return stronger.has("crop-fraction") && statesOtherFitThanCrop(weaker);
    return name == "crop-fraction" && statesOtherFitThanCrop(stronger);
}

/// Those of `settings` that `keeps` is true of.
Settings settingsWhere(const Settings &settings, const auto &keeps)
{
    Settings kept;
    for (const auto &[name, entry] : settings.entries()) {
        if (keeps(entry))
            kept.offer(*findSetting(name), entry.text, entry.source);
    }
    return kept;
}

} // namespace

Settings ModelSettings::under(const Settings &user) const
{
    require(doubt.empty(), "{}", doubt);
    if (!profile)
        return overImplied(user, implied);
    requireWayAround(profile->obstacles, Setting::Owner::Convert, user.over(profile->settings));
    const Settings own = settingsWhere(user, [&](const Statement &entry) {
        const Statement *inFile = profile->settings.find(*findSetting(entry.name));
        return !inFile || *inFile != entry;
    });
    return overImplied(overWeaker(own, profile->settings), implied);
}

Settings overWeaker(const Settings &stronger, const Settings &weaker)
{
    return stronger.over(settingsWhere(weaker, [&](const Statement &entry) {
        return !isOverruled(entry.name, stronger, weaker);
    }));
}

bool statesNormalisation(const Settings &settings)
{
    return settings.has("scale") || settings.has("mean") || settings.has("std");
}

std::string perChannelText(std::span<const double> numbers)
{
    const bool isUniform = std::ranges::count(numbers, numbers[0]) == std::ssize(numbers);
    return fmt::format("{:.7g}", fmt::join(numbers.first(isUniform ? 1 : numbers.size()), ","));
}

Settings overImplied(const Settings &stated, const Settings &implied)
{
    const bool normalises = statesNormalisation(stated);
    const auto isInPixels = [&](Key<Settings::Numbers> key) {
        return std::ranges::any_of(stated.numbers(key), [](float x) { return std::abs(x) > 2; });
    };
    const auto suits = [&](const Statement &entry) {
        return entry.name == "scale"
                   ? entry.text == "1" && (isInPixels("mean") || isInPixels("std"))
                   : entry.name != "mean" && entry.name != "std";
    };
    return overWeaker(stated, normalises ? settingsWhere(implied, suits) : implied);
}

InputSettings readInputSettings(const Settings &settings)
{
    const auto cropFraction = settings.number("crop-fraction");
    if (cropFraction.value_or(1) < 1 && statesOtherFitThanCrop(settings)) {
        settings.refuse("crop-fraction", "but only fit=crop cuts anything off, and fit is '" +
                                             settings.spelling("fit") +
                                             "'; leave one of them unset");
    }
    const auto fit = settings.choice<Fit>("fit");
    const auto isUsers = [&](Key<> key) {
        return settings.has(key) && settings.find(key)->source == kUserSource;
    };
    return {.order = settings.choice<ColorOrder>("color-order"),
            .scale = settings.number("scale"),
            .mean = settings.numbers("mean"),
            .deviation = settings.numbers("std"),
            .fit = cropFraction ? fit.value_or(Fit::Crop) : fit,
            .cropFraction = cropFraction,
            .cropsFromEven = settings.choice<bool>("crop-rounding").value_or(false),
            .resize = settings.choice<Resize>("resize"),
            .antialiasBeyond = settings.number("antialias-beyond"),
            .padValue = settings.number("pad-value"),
            .width = settings.integer("width"),
            .height = settings.integer("height"),
            .sides = {settings.integer("short-side"), settings.integer("long-side")},
            .insistsOnSides = isUsers("short-side") || isUsers("long-side"),
            .regionMargin = settings.number("region-margin")};
}

} // namespace onnxinfer::vision
