#include "engine/runtime/plausibility.h"

#include "engine/ops/movement.h"

#include <bit>
#include <cmath>
#include <cstring>

namespace onnxinfer {
namespace {

/// Outputs may grow a thousandfold before they are checked again.
constexpr int kExponentMargin = 10;
constexpr int kMantissaBits = 23;
constexpr double kNegligible = 0.05;
constexpr double kClearPeak = 0.25;
constexpr int kBlanksBetweenChecks = 100;

Tensor pieceOf(const Tensor &whole, int axis, int64_t start, int64_t length)
{
    ops::Slice slice = ops::Slice::whole(whole.shape());
    slice.ranges[axis] = {start, length};
    Tensor piece(slice.infer({&whole.type(), 1}));
    Op(slice).evaluate({&whole, 1}, piece);
    return piece;
}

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
    double peak = 0;
    for (size_t i = 0; i < x.size(); ++i) {
        if (std::isfinite(x[i]) != std::isfinite(y[i]))
            return HUGE_VAL;
        if (std::isfinite(y[i])) {
            error += areLabels ? double(x[i] != y[i]) : (x[i] - y[i]) * (x[i] - y[i]);
            size += y[i] * y[i];
            peak = std::max(peak, std::abs(y[i]));
        }
    }
    const auto count = double(std::max<size_t>(x.size(), 1));
    if (areLabels)
        return error / count;
    if (isFloat(got.element()) && peak >= kClearPeak && std::ranges::count(x, 0) == std::ssize(x))
        return HUGE_VAL;
    return std::sqrt(error / count) / std::max(std::sqrt(size / count), kNegligible);
}

double relativeError(const Graph &graph, NodeId node, const Tensor &got, const Tensor &expected)
{
    const auto *move = graph[node].as<ops::Transpose>();
    const Node &joined = graph[move ? graph[node].inputs[0] : node];
    const auto *concat = joined.as<ops::Concat>();
    if (!concat)
        return relativeError(got, expected);
    const int axis = move ? inverse(move->permutation)[concat->axis] : concat->axis;
    double worst = 0;
    int64_t start = 0;
    for (const NodeId piece : joined.inputs) {
        const int64_t length = graph[piece].type.shape[concat->axis];
        worst = std::max(worst, relativeError(pieceOf(got, axis, start, length),
                                              pieceOf(expected, axis, start, length)));
        start += length;
    }
    return worst;
}

std::vector<Plausibility::Look> Plausibility::looksOf(TensorList outputs)
{
    std::vector<Look> looks(outputs.size());
    std::ranges::transform(outputs, looks.begin(), lookOf);
    return looks;
}

bool Plausibility::admits(std::span<const Look> looks)
{
    bool isAdmitted = looks.size() == known_.size();
    for (size_t i = 0; i < known_.size(); ++i) {
        auto &[exponent, blanksAllowed] = known_[i];
        isAdmitted &= looks[i].exponent <= exponent + kExponentMargin &&
                      (!looks[i].isBlank || blanksAllowed > 0);
        blanksAllowed = looks[i].isBlank ? blanksAllowed - 1 : 0;
    }
    return isAdmitted;
}

void Plausibility::learn(std::span<const Look> looks)
{
    known_.resize(looks.size());
    for (size_t i = 0; i < looks.size(); ++i)
        known_[i] = {std::max(known_[i].exponent, looks[i].exponent),
                     looks[i].isBlank ? kBlanksBetweenChecks : 0};
}

} // namespace onnxinfer
