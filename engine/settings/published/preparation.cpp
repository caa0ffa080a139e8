#include "engine/settings/published/preparation.h"

#include "engine/settings/pixel_steps.h"
#include "engine/settings/precedence.h"

#include <fmt/format.h>

#include <numeric>

namespace onnxinfer::published {
namespace {

int asSide(double length, const char *key)
{
    require(length >= 1 && length <= table::kLongestSide,
            "'{}' has {}, but a side must be from 1 to {}", key, length, table::kLongestSide);
    return int(length);
}

double averageOf(const std::vector<double> &numbers)
{
    return std::reduce(numbers.begin(), numbers.end()) / double(numbers.size());
}

} // namespace

void Preparation::keepAspect(Extent bounds)
{
    shortSide = std::min(bounds.width, bounds.height);
    longSide = std::max(bounds.width, bounds.height);
}

void Preparation::cropCentre(Extent crop)
{
    if (size && size->width == crop.width && size->height == crop.height)
        return;
    const int whole = size ? std::min(size->width, size->height) : shortSide.value_or(0);
    const int kept = std::min(crop.width, crop.height);
    if (kept > whole)
        unfit = "crops a picture that may be smaller than the crop";
    else if (size)
        unfit = "stretches the picture and then crops it (fit=crop comes nearest)";
    fit = "crop";
    cropFraction = double(kept) / std::max(whole, kept);
    size = crop;
    shortSide = longSide = std::nullopt;
}

void Preparation::padNormalised(double value)
{
    // There is one value for all the channels.
    padValue = std::clamp((value * averageOf(deviation) + averageOf(mean)) / scale, 0.0, 255.0);
}

Settings Preparation::settingsFor(const Subject &model, std::string_view source) const
{
    const bool isGrey = model.image.channels() == 1;
    for (const size_t count : {mean.size(), deviation.size()})
        require(count == 1 || count == 3, "it normalises {} channels, and a picture has 1 or 3",
                count);
    require(scale != 0 && std::ranges::count(deviation, 0.0) == 0,
            "its normalisation multiplies or divides by 0");

    Settings settings;
    settings.offer("color-order", isGrey ? "gray" : order, source);
    // The graph may normalise in a way that cannot be followed.
    const ModelFacts &facts = model.facts;
    const bool hidesItsSteps =
        facts.stem.contains("Sub") && !facts.pixelSteps.normalises() && averageOf(mean) != 0;
    if (isFloat(model.image.element()) && !hidesItsSteps) {
        const bool isUnit = std::abs(scale * 255 - 1) < 1e-6;
        settings.offer("scale", isUnit ? "1/255" : fmt::format("{:.7g}", scale), source);
        settings.offer("mean", perChannelText(mean), source);
        settings.offer("std", perChannelText(deviation), source);
    }
    settings.offer("fit", fit, source);
    settings.offer("crop-rounding", cropRounding, source);
    settings.offer("resize", resize, source);

    const auto offer = [&](Key<> key, std::optional<double> value) {
        if (value)
            settings.offer(key, fmt::format("{:.7g}", *value), source);
    };
    offer("crop-fraction", cropFraction);
    offer("pad-value", padValue);
    offer("region-margin", regionMargin);
    const bool freeWidth = model.image.width() == kFreeAxis;
    const bool freeHeight = model.image.height() == kFreeAxis;
    if (size && freeWidth)
        offer("width", size->width);
    if (size && freeHeight)
        offer("height", size->height);
    if (!size && freeWidth && freeHeight) {
        offer("short-side", shortSide);
        offer("long-side", longSide);
    }
    return lessPixelSteps(settings, facts.pixelSteps, /*areSure=*/true);
}

int sideOf(const Document &parent, const char *key)
{
    return asSide(valueOf<double>(parent, key), key);
}

Extent extentOf(const Document &parent, const char *key, SideOrder order)
{
    const std::vector<double> sides = numbersOf(parent, key);
    const int last = asSide(sides.back(), key);
    const int first = sides.size() > 1 ? asSide(sides.end()[-2], key) : last;
    return order == SideOrder::HeightFirst ? Extent{last, first} : Extent{first, last};
}

} // namespace onnxinfer::published
