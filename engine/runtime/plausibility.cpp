#include "engine/runtime/plausibility.h"

#include <bit>
#include <cmath>
#include <cstring>

namespace onnxinfer {
namespace {

/// Outputs may grow a thousandfold before they are checked again.
constexpr int kExponentMargin = 10;
constexpr int kMantissaBits = 23;
/// Differences between outputs that are all below this, such as scores of nothing, mean little.
constexpr double kNegligible = 0.01;

Plausibility::Look lookOf(const Tensor &output)
{
    const size_t size = sizeOf(output.element());
    Plausibility::Look look{.isBlank = output.count() > 1 &&
                                       std::memcmp(output.bytes(), output.bytes() + size,
                                                   output.byteSize() - size) == 0};
    if (output.element() == DataType::Float32) {
        // As bits, which vectorises, and has the highest exponent among them or a higher one.
        int16_t highest = 0;
        for (const float value : output.values<float>())
            highest = std::max(highest,
                               int16_t(std::bit_cast<uint32_t>(value) << 1 >> (kMantissaBits + 1)));
        look.exponent = highest;
    }
    return look;
}

} // namespace

double relativeError(const Tensor &got, const Tensor &expected)
{
    const std::vector<double> x = got.toVector<double>();
    const std::vector<double> y = expected.toVector<double>();
    const bool areLabels = got.element() == DataType::Bool || got.element() == DataType::Int64;
    double error = 0;
    double size = 0;
    for (size_t i = 0; i < x.size(); ++i) {
        if (std::isfinite(x[i]) != std::isfinite(y[i]))
            return HUGE_VAL;
        if (std::isfinite(y[i])) {
            error += areLabels ? double(x[i] != y[i]) : (x[i] - y[i]) * (x[i] - y[i]);
            size += y[i] * y[i];
        }
    }
    if (areLabels)
        return error / double(std::max<size_t>(x.size(), 1));
    return std::sqrt(error) / std::max(std::sqrt(size), kNegligible);
}

std::vector<Plausibility::Look> Plausibility::looksOf(TensorList outputs)
{
    std::vector<Look> looks(outputs.size());
    std::ranges::transform(outputs, looks.begin(), lookOf);
    return looks;
}

bool Plausibility::admits(std::span<const Look> looks) const
{
    return std::ranges::equal(looks, known_, [](const Look &look, const Look &known) {
        return look.exponent <= known.exponent + kExponentMargin &&
               (!look.isBlank || known.isBlank);
    });
}

void Plausibility::learn(std::span<const Look> looks)
{
    known_.resize(looks.size());
    for (size_t i = 0; i < looks.size(); ++i)
        known_[i] = {std::max(known_[i].exponent, looks[i].exponent),
                     known_[i].isBlank || looks[i].isBlank};
}

} // namespace onnxinfer
