#include "engine/quantise/rounding.h"

#include <cmath>
#include <numeric>

namespace onnxinfer::quantise {
namespace {

constexpr float kLargestWeight = INT8_MAX;
/// Leaves room in 32 bits for its correction, and for the sum of products.
constexpr float kLargestBias = 1 << 28;

std::vector<float> scalesOf(const Filters &filters, float dataStep, bool hasOneForEach)
{
    const int64_t length = filters.inputs * filters.taps;
    std::vector<float> scales;
    for (int64_t filter = 0; filter < filters.count(); ++filter) {
        float peak = 0;
        for (const float weight : std::span(filters.values).subspan(filter * length, length))
            peak = std::max(peak, std::abs(weight));
        // A filter that training has all but removed may still have a bias.
        scales.push_back(
            std::max({peak / kLargestWeight,
                      std::abs(filters.bias[filter]) / dataStep / kLargestBias, 0x1p-40f}));
    }
    if (!hasOneForEach)
        std::ranges::fill(scales, std::ranges::max(scales));
    return scales;
}

/// Neighbouring values are much alike, so the errors of a kernel's weights cancel if their sum is
/// small. Those that are nearest to half a step are rounded the other way until it is.
void roundKernel(std::span<const float> kernel, float scale, std::span<float> steps)
{
    float surplus = 0;
    for (size_t tap = 0; tap < kernel.size(); ++tap) {
        steps[tap] = std::rint(kernel[tap] / scale);
        surplus += steps[tap] - kernel[tap] / scale;
    }
    const float direction = surplus > 0 ? -1 : 1;
    for (long left = std::lround(std::abs(surplus)); left > 0; --left) {
        std::optional<size_t> nearest;
        float largest = 0;
        for (size_t tap = 0; tap < kernel.size(); ++tap) {
            const float shortfall = (kernel[tap] / scale - steps[tap]) * direction;
            if (shortfall > largest && std::abs(steps[tap] + direction) <= kLargestWeight) {
                largest = shortfall;
                nearest = tap;
            }
        }
        if (!nearest)
            return;
        steps[*nearest] += direction;
    }
}

} // namespace

RoundedLayer roundLayer(const Filters &filters, const Means &means, float dataStep,
                        bool hasScaleForEachFilter)
{
    RoundedLayer layer{.scales = scalesOf(filters, dataStep, hasScaleForEachFilter),
                       .bias = filters.bias};
    std::vector<float> steps(filters.values.size());
    std::span<float> rest = steps;
    for (int64_t filter = 0; filter < filters.count(); ++filter) {
        const float scale = layer.scales[filter];
        double lost = 0;
        for (int64_t input = 0; input < filters.inputs; ++input) {
            const std::span<const float> kernel = filters.kernel(filter, input);
            const std::span<float> rounded = rest.first(filters.taps);
            rest = rest.subspan(filters.taps);
            roundKernel(kernel, scale, rounded);
            const int64_t channel = filters.channelOf(filter, input);
            lost += std::reduce(kernel.begin(), kernel.end()) * means.exact[channel] -
                    std::reduce(rounded.begin(), rounded.end()) * scale * means.rounded[channel];
        }
        layer.bias[filter] += float(lost);
    }
    layer.weights = filters.laidOut(steps).as(DataType::Int8);
    return layer;
}

} // namespace onnxinfer::quantise
