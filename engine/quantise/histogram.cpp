#include "engine/quantise/histogram.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

namespace onnxinfer::quantise {
namespace {

constexpr int kLastStep = UINT8_MAX;
/// Of one tensor. The rest count only towards its extremes.
constexpr size_t kMostCounted = 1 << 17;
/// The largest values are where a model has found something, and the next pictures bring larger
/// ones, so an error from clipping counts for more than one from rounding.
constexpr double kClippingWeight = 2;

struct Extremes {
    float lowest = 0;
    float highest = 0;
    bool areFinite = true;
};

Extremes extremesOf(std::span<const float> values)
{
    // In lanes, which the compiler can make vectors of.
    constexpr size_t lanes = 16;
    std::array<float, lanes> lowest{};
    std::array<float, lanes> highest{};
    std::array<float, lanes> poison{};
    const auto take = [&](size_t lane, float x) {
        lowest[lane] = x < lowest[lane] ? x : lowest[lane];
        highest[lane] = x > highest[lane] ? x : highest[lane];
        poison[lane] += x * 0;
    };
    for (; values.size() >= lanes; values = values.subspan(lanes)) {
        for (size_t lane = 0; lane < lanes; ++lane)
            take(lane, values[lane]);
    }
    for (const float x : values)
        take(0, x);
    return {std::ranges::min(lowest), std::ranges::max(highest),
            std::ranges::count(poison, 0.0f) == lanes};
}

} // namespace

void Histogram::widenTo(float width)
{
    for (; binWidth_ < width; binWidth_ *= 2) {
        std::vector<double> merged(counts_.size());
        for (size_t bin = 0; bin < counts_.size(); ++bin)
            merged[(bin + kBinsEachSide) / 2] += counts_[bin];
        counts_ = std::move(merged);
    }
}

void Histogram::add(std::span<const float> values)
{
    const Extremes extremes = extremesOf(values);
    isFinite_ &= extremes.areFinite;
    if (!isFinite_)
        return;
    lowest_ = std::min(lowest_, extremes.lowest);
    highest_ = std::max(highest_, extremes.highest);
    widenTo(std::max(-lowest_, highest_) / (kBinsEachSide - 1));

    // A stride that shares no factor with a row's length meets every column and channel.
    size_t stride = values.size() / kMostCounted + 1;
    while (std::gcd(stride, values.size()) > 1)
        ++stride;
    const float binsPerUnit = 1 / binWidth_;
    for (size_t i = 0; i < values.size(); i += stride)
        counts_[size_t(values[i] * binsPerUnit + kBinsEachSide)] +=
            values[i] != 0 ? double(stride) : 0;
}

void Histogram::add(const Histogram &other)
{
    Histogram alike = other;
    alike.widenTo(binWidth_);
    widenTo(alike.binWidth_);
    std::ranges::transform(counts_, alike.counts_, counts_.begin(), std::plus());
    lowest_ = std::min(lowest_, other.lowest_);
    highest_ = std::max(highest_, other.highest_);
    isFinite_ &= other.isFinite_;
}

Steps Histogram::widestSteps(bool symmetric) const
{
    if (symmetric) {
        const float size = std::max(-lowest_ / kMiddleStep, highest_ / INT8_MAX);
        return {size < 0x1p-40f ? 1 : size, kMiddleStep};
    }
    const float size = highest_ / kLastStep - lowest_ / kLastStep;
    if (size < 0x1p-40f)
        return {};
    return {size, int(std::lround(-lowest_ / size))};
}

double Histogram::errorOf(Steps steps) const
{
    const float bottom = (float(-steps.zero) - 0.5f) * steps.size;
    const float top = bottom + (kLastStep + 1) * steps.size;
    double error = 0;
    for (int bin = 0; bin < std::ssize(counts_); ++bin) {
        if (counts_[bin] == 0)
            continue;
        const float x =
            std::clamp((float(bin - kBinsEachSide) + 0.5f) * binWidth_, lowest_, highest_);
        const double miss = roundedTo(steps, x) - x;
        error += counts_[bin] * miss * miss * (x < bottom || x > top ? kClippingWeight : 1);
    }
    return error;
}

Steps Histogram::bestSteps(bool symmetric) const
{
    constexpr int sizes = 64;
    constexpr float shrinkage = 0.97f;
    constexpr int zerosTried = 16;

    Steps best = widestSteps(symmetric);
    double least = errorOf(best);
    const auto consider = [&](Steps steps) {
        if (const double error = errorOf(steps); error < least) {
            least = error;
            best = steps;
        }
    };
    float size = best.size;
    for (int i = 0; i < sizes; ++i, size *= shrinkage) {
        if (symmetric) {
            consider({size, kMiddleStep});
            continue;
        }
        // From the zero that clips nothing above to the one that clips nothing below. The latter
        // is for the likes of SiLU, whose many negative values lie within a step or two.
        const int first = std::clamp(int(kLastStep - highest_ / size), 0, kLastStep);
        const int last = std::clamp(int(std::ceil(-lowest_ / size)), first, kLastStep);
        for (int zero = last; zero >= first; zero -= (last - first) / zerosTried + 1)
            consider({size, zero});
    }
    return best;
}

} // namespace onnxinfer::quantise
