#include "engine/settings/pixel_steps.h"

#include "engine/base/spread.h"
#include "engine/settings/precedence.h"

#include <fmt/format.h>

#include <cmath>

namespace onnxinfer {
namespace {

/// (pixel - mean) / deviation.
struct Levels {
    std::array<double, 3> mean;
    std::array<double, 3> deviation;

    /// Whether pixels become 0 to 255 / `divisor`.
    bool arePlain(float divisor) const
    {
        return std::ranges::all_of(mean, [](double m) { return std::abs(m) < 2.5f; }) &&
               std::ranges::all_of(deviation,
                                   [&](double d) { return std::abs(d / divisor - 1) < 0.03f; });
    }
};

Levels levelsOf(const Settings &settings)
{
    const auto of = [&](Key<Settings::Numbers> key, size_t channel, float otherwise) {
        const auto numbers = settings.numbers(key);
        return numbers.empty() ? otherwise : numbers[channel % numbers.size()];
    };
    const float scale = settings.number("scale").value_or(1);
    Levels levels{};
    for (size_t c = 0; c < levels.mean.size(); ++c) {
        levels.mean[c] = of("mean", c, 0) / scale;
        levels.deviation[c] = of("std", c, 1) / scale;
    }
    return levels;
}

/// Whether the steps make of these levels what a first layer may be trained on, as Inception's do.
bool areMeantFor(const Levels &levels, const ModelFacts::PixelSteps &steps)
{
    const auto gain = float(steps.gain[1] / levels.deviation[1]);
    const Spread photo{.mean = float(120 - levels.mean[1]) * gain + steps.offset[1],
                       .deviation = 55 * std::abs(gain)};
    return photo.isNormalised();
}

/// Empty if nothing can be said.
std::string coloursBefore(const Levels &usual, const ModelFacts::PixelSteps &steps, bool areSure)
{
    Levels outer = usual;
    for (size_t c = 0; c < outer.mean.size(); ++c) {
        outer.mean[c] += steps.offset[c] * usual.deviation[c];
        outer.deviation[c] *= steps.gain[c];
    }
    if (outer.arePlain(1) || outer.arePlain(255))
        return outer.arePlain(1) ? "scale=1" : "scale=1/255";
    if (!areSure)
        return {};
    if (areMeantFor(usual, steps))
        outer = usual;
    if (steps.reverses) {
        std::ranges::reverse(outer.mean);
        std::ranges::reverse(outer.deviation);
    }
    return fmt::format("scale=1 mean={} std={}", perChannelText(outer.mean),
                       perChannelText(outer.deviation));
}

} // namespace

Settings lessPixelSteps(const Settings &usual, const ModelFacts::PixelSteps &steps, bool areSure)
{
    if (!steps.reverses && !steps.normalises())
        return usual;
    Settings result;
    std::string source;
    for (const auto &[name, entry] : usual.entries()) {
        if (name == "scale" || name == "mean" || name == "std")
            source = entry.source;
        else if (name == "color-order" && steps.reverses && entry.text != "gray")
            result.offer("color-order", entry.text == "rgb" ? "bgr" : "rgb", entry.source);
        else
            result.offer(*findSetting(name), entry.text, entry.source);
    }
    if (!statesNormalisation(usual))
        return result;
    return result.over({coloursBefore(levelsOf(usual), steps, areSure || !steps.normalises()),
                        source + ", less what the graph does itself"});
}

} // namespace onnxinfer
