#include "engine/vision/input_settings.h"

#include <cfloat>
#include <cmath>

namespace onnxinfer::vision {

Settings ModelSettings::under(const Settings &user) const
{
    return overImplied(profile ? user.over(profile->settings) : user, implied);
}

Settings overImplied(const Settings &stated, const Settings &implied)
{
    const bool normalises = stated.has("scale") || stated.has("mean") || stated.has("std");
    const auto isInPixels = [&](const char *name) {
        return std::ranges::any_of(stated.numbers(name), [](float x) { return std::abs(x) > 2; });
    };
    Settings merged = stated;
    for (const auto &[name, entry] : implied.entries()) {
        const bool suits = name == "scale"
                               ? entry.text == "1" && (isInPixels("mean") || isInPixels("std"))
                               : name != "mean" && name != "std";
        if (!normalises || suits)
            merged.offer(name, entry.text, entry.source);
    }
    return merged;
}

InputSettings readInputSettings(const Settings &settings)
{
    constexpr const char *orders[] = {"rgb", "bgr", "gray"};
    constexpr const char *fits[] = {"letterbox", "letterbox-top-left", "stretch", "crop"};
    constexpr int longestSide = 32768;
    return {.order = settings.choice<ColorOrder>("color-order", orders),
            .scale = settings.number("scale", -FLT_MAX, FLT_MAX),
            .mean = settings.numbers("mean"),
            .deviation = settings.numbers("std"),
            .fit = settings.choice<Fit>("fit", fits),
            .padValue = settings.number("pad-value", 0, 255),
            .width = settings.integer("width", 1, longestSide),
            .height = settings.integer("height", 1, longestSide)};
}

} // namespace onnxinfer::vision
