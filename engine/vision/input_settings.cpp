#include "engine/vision/input_settings.h"

#include <cmath>

namespace onnxinfer::vision {

Settings ModelSettings::under(const Settings &user) const
{
    return overImplied(profile ? user.over(profile->settings) : user, implied);
}

Settings overImplied(const Settings &stated, const Settings &implied)
{
    const bool normalises = stated.has("scale") || stated.has("mean") || stated.has("std");
    const auto isInPixels = [&](Key<Settings::Numbers> key) {
        return std::ranges::any_of(stated.numbers(key), [](float x) { return std::abs(x) > 2; });
    };
    Settings merged = stated;
    for (const auto &[name, entry] : implied.entries()) {
        const bool suits = name == "scale"
                               ? entry.text == "1" && (isInPixels("mean") || isInPixels("std"))
                               : name != "mean" && name != "std";
        if (!normalises || suits)
            merged.offer(*findSetting(name), entry.text, entry.source);
    }
    return merged;
}

InputSettings readInputSettings(const Settings &settings)
{
    return {.order = settings.choice<ColorOrder>("color-order"),
            .scale = settings.number("scale"),
            .mean = settings.numbers("mean"),
            .deviation = settings.numbers("std"),
            .fit = settings.choice<Fit>("fit"),
            .padValue = settings.number("pad-value"),
            .width = settings.integer("width"),
            .height = settings.integer("height")};
}

} // namespace onnxinfer::vision
