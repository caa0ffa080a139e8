#include "engine/vision/decode/evidence/difference.h"

#include "engine/vision/decode/evidence/picture_levels.h"
#include "engine/vision/decode/families/image.h"
#include "engine/vision/decode/parts/clues.h"
#include "engine/vision/decode/parts/rearranged.h"

namespace onnxinfer::vision {
namespace {

using Values = std::vector<float>;

/// One for each run.
std::vector<Values> valuesOf(const TrialRuns &tried, size_t output)
{
    std::vector<Values> values;
    values.reserve(tried.runs.size());
    for (const TrialRun &run : tried.runs)
        values.push_back(run.outputs[output].toVector<float>());
    return values;
}

/// Plane by plane, red first.
std::vector<Values> pixelsOf(const TrialRuns &tried, const PictureTensors &picture, bool isDeep)
{
    const std::vector<Values> outputs = valuesOf(tried, picture.outputIndex);
    Tally all;
    for (const Values &values : outputs)
        std::ranges::for_each(values, [&](float value) { all.add(value); });
    const Preprocessing steps = likeliestLevels(all.spread(), tried.steps, isDeep).steps;

    const auto channels = size_t(picture.output.channels);
    std::vector<Values> pixels = outputs;
    for (size_t run = 0; run < outputs.size(); ++run) {
        const size_t area = outputs[run].size() / channels;
        for (size_t i = 0; i < outputs[run].size(); ++i) {
            const size_t c = picture.output.interleaved ? i % channels : i / area;
            const size_t plane = tried.steps.order == ColorOrder::Bgr ? channels - 1 - c : c;
            pixels[run][plane * area + (picture.output.interleaved ? i / channels : i % area)] =
                std::clamp((outputs[run][i] * steps.deviation[c] + steps.mean[c]) / steps.scale,
                           0.0f, 255.0f);
        }
    }
    return pixels;
}

/// Infinite if they cannot be compared.
double squaredDistance(const Values &a, const Values &b)
{
    double sum = a.size() == b.size() ? 0 : INFINITY;
    for (size_t i = 0; i < std::min(a.size(), b.size()); ++i)
        sum += std::pow(double(a[i]) - b[i], 2);
    return sum;
}

bool valuesDiffer(std::span<const Values> chosen, std::span<const Values> other, bool isDeep)
{
    // Of how far another picture moves the outputs. A rival that moves them less counts as the
    // same.
    constexpr double smallPart = 0.15;
    double moved = 0;
    double varied = 0;
    for (size_t run = 0; run < chosen.size(); ++run) {
        moved += squaredDistance(chosen[run], other[run]);
        varied += squaredDistance(chosen[run], chosen[(run + 1) % chosen.size()]);
    }
    // A detector that lists nothing in any of the pictures has not shown that it does not care.
    if (!std::isfinite(moved + varied) || (isDeep && varied == 0))
        return true;
    return moved > smallPart * smallPart * varied;
}

} // namespace

bool differ(const ModelDescription &model, const TrialRuns &chosen, const TrialRuns &other,
            bool arePictures)
{
    const auto stated = soleOutput(model);
    if (const auto picture =
            arePictures ? findPictureTensors(withBatchAxes(model), stated) : std::nullopt) {
        const bool hasLayers = model.profile->facts.layersOfWeights >= kLayersOfTrainedFilter;
        return valuesDiffer(pixelsOf(chosen, *picture, hasLayers),
                            pixelsOf(other, *picture, hasLayers), false);
    }
    for (int i = 0; i < std::ssize(model.outputs); ++i) {
        if (i == stated.value_or(i) &&
            valuesDiffer(valuesOf(chosen, i), valuesOf(other, i), isDeep(model)))
            return true;
    }
    return false;
}

} // namespace onnxinfer::vision
