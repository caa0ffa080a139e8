#include "engine/vision/decode/evidence/picture_levels.h"

namespace onnxinfer::vision {
namespace {

PictureLevels levelsUnder(const Spread &values, const Preprocessing &steps)
{
    const float gain = steps.deviation[1] / steps.scale;
    const float brightness = (values.mean * gain + steps.mean[1] / steps.scale - 120) / 45;
    const float contrast = std::log(std::abs(values.deviation * gain) / 55) / 0.45f;
    // A photo's darkest and brightest parts lie near black and white, not far beyond them.
    const auto beyond = [&](float value) {
        const float pixel = value * gain + steps.mean[1] / steps.scale;
        return std::clamp(std::abs(pixel - 127.5f) / 127.5f - 1.4f, 0.0f, 1.0f);
    };
    const float overflow = 6 * std::max(beyond(values.least), beyond(values.most));
    return {steps, brightness * brightness + contrast * contrast + overflow};
}

} // namespace

PictureLevels likeliestLevels(const Spread &values, const Preprocessing &input, bool isDeep)
{
    constexpr float clearLead = 4;
    const PictureLevels own = levelsUnder(values, input);
    PictureLevels best = own;
    for (const Preprocessing &steps :
         {Preprocessing{.scale = 1.0f / 255}, Preprocessing{.scale = 1},
          Preprocessing{.scale = 2.0f / 255, .mean = {1, 1, 1}},
          Preprocessing{.scale = 1.0f / 255, .mean = {0.5f, 0.5f, 0.5f}}}) {
        const PictureLevels other = levelsUnder(values, steps);
        if (other.strangeness <
            std::min({best.strangeness, own.strangeness - clearLead, isDeep ? 10.0f : 1.0f}))
            best = other;
    }
    return best;
}

} // namespace onnxinfer::vision
