#include "engine/vision/convert/input_settings.h"

#include "engine/base/error.h"

namespace onnxinfer::vision {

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
