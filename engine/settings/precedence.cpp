#include "engine/settings/precedence.h"

#include <fmt/ranges.h>

#include <cmath>

namespace onnxinfer {
namespace {

bool statesSides(const Settings &settings)
{
    return settings.has("short-side") || settings.has("long-side");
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

} // namespace

bool statesOtherFitThanCrop(const Settings &settings)
{
    return settings.has("fit") && settings.spelling("fit") != "crop";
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

} // namespace onnxinfer
