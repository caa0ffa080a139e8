// The values that a tensor takes, and the 256 steps that suit them best.
#pragma once

#include "engine/base/tensor_type.h"

#include <algorithm>

namespace onnxinfer::quantise {

/// The zero point of symmetric steps, which are written as int8.
constexpr int kMiddleStep = -INT8_MIN;

/// Of a fixed size, however much it has seen: its bins widen with the values.
class Histogram {
public:
    void add(std::span<const float> values);
    void add(const Histogram &other);

    /// False if it has seen an infinity or a NaN, which no steps stand for.
    bool isFinite() const { return isFinite_; }
    /// Those that just hold every value, and 0.
    Steps widestSteps(bool symmetric = false) const;
    /// Those with the least squared error, which may clip a few values to round the rest finely.
    Steps bestSteps(bool symmetric = false) const;

private:
    static constexpr int kBinsEachSide = 4096;

    void widenTo(float width);
    double errorOf(Steps steps) const;

    /// A power of two. Exact zeros are not counted, since all steps hold them.
    float binWidth_ = 0x1p-40f;
    std::vector<double> counts_ = std::vector<double>(2 * kBinsEachSide);
    float lowest_ = 0;
    float highest_ = 0;
    bool isFinite_ = true;
};

/// What `x` becomes in these steps.
inline float roundedTo(Steps steps, float x)
{
    const float byte = std::clamp(x / steps.size + float(steps.zero), 0.0f, float(UINT8_MAX));
    // NOLINTNEXTLINE(bugprone-incorrect-roundings): it is not negative, and lround() is a call.
    return float(int(byte + 0.5f) - steps.zero) * steps.size;
}

} // namespace onnxinfer::quantise
