#include "engine/runtime/plausibility.h"

#include <bit>
#include <cstring>

namespace onnxinfer {
namespace {

/// Outputs may grow a thousandfold before they are checked again.
constexpr int kExponentMargin = 10;
constexpr int kMantissaBits = 23;
/// After these, a blank is one of the model's usual results, as for a map of an empty scene.
constexpr int kBlanksDoubted = 8;
/// Reading all of a detector's output would take a tenth of a fast GPU's time.
constexpr size_t kStretchesSampled = 32;
constexpr size_t kStretchLength = 256;

/// As bits, which vectorises.
int highestExponent(std::span<const float> values)
{
    int16_t highest = 0;
    for (const float value : values)
        highest =
            std::max(highest, int16_t(std::bit_cast<uint32_t>(value) << 1 >> (kMantissaBits + 1)));
    return highest;
}

int sampledExponent(std::span<const float> values)
{
    if (values.size() <= kStretchesSampled * kStretchLength)
        return highestExponent(values);
    int highest = 0;
    for (size_t i = 0; i < kStretchesSampled; ++i) {
        const size_t start = (values.size() - kStretchLength) * i / (kStretchesSampled - 1);
        highest = std::max(highest, highestExponent(values.subspan(start, kStretchLength)));
    }
    return highest;
}

Plausibility::Look lookOf(const Tensor &output)
{
    const size_t size = sizeOf(output.element());
    return {.exponent =
                output.element() == DataType::Float32 ? sampledExponent(output.values<float>()) : 0,
            .isBlank = output.count() > 1 && std::memcmp(output.bytes(), output.bytes() + size,
                                                         output.byteSize() - size) == 0};
}

} // namespace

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
        auto &[exponent, isBlank, rightBlanks] = known_[i];
        isBlank &= looks[i].isBlank;
        isAdmitted &= looks[i].exponent <= exponent + kExponentMargin &&
                      (!looks[i].isBlank || isBlank || rightBlanks == kBlanksDoubted);
    }
    return isAdmitted;
}

void Plausibility::learn(std::span<const Look> looks)
{
    known_.resize(looks.size());
    for (size_t i = 0; i < looks.size(); ++i)
        known_[i] = {std::max(known_[i].exponent, looks[i].exponent), looks[i].isBlank,
                     std::min(known_[i].rightBlanks + int(looks[i].isBlank), kBlanksDoubted)};
}

} // namespace onnxinfer
