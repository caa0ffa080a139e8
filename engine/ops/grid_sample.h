// Sampling a channels-last tensor at computed places.
#pragma once

#include "engine/graph/op.h"

#include <array>
#include <cmath>

namespace onnxinfer::ops {

/// Keys' cubic convolution kernel, for a distance up to 2.
template <typename T>
T cubicWeight(T distance, T a)
{
    return distance <= 1 ? ((a + 2) * distance - (a + 3)) * distance * distance + 1
                         : a * (((distance - 5) * distance + 8) * distance - 4);
}

/// Data [N, spatial..., C] and places [N, any..., spatial axes] give [N, any..., C]. A place names
/// the last spatial axis first, as in (x, y).
struct GridSample {
    enum class Filter : uint8_t { Nearest, Linear, Cubic };
    enum class Padding : uint8_t { Zeros, Border, Reflection };
    enum class Coordinates : uint8_t {
        Edges,   ///< -1 and 1 are the outer edges of the first and the last pixel.
        Centres, ///< They are those pixels' centres.
        Pixels,  ///< Each pixel's centre is at its index.
    };

    /// The input positions on one axis that a place draws on.
    template <typename T>
    struct Taps {
        int count = 0;
        std::array<int64_t, 4> positions;
        std::array<T, 4> weights;
    };

    Filter filter = Filter::Linear;
    Padding padding = Padding::Zeros;
    Coordinates coordinates = Coordinates::Edges;

    int mostTaps() const { return 1 << static_cast<int>(filter); }
    /// In pixels.
    template <typename T>
    T placeOf(T coordinate, int64_t length) const;
    /// A coordinate that is NaN lies far before the first pixel.
    template <typename T>
    Taps<T> taps(T coordinate, int64_t length) const;
    /// What stands in for a position outside the axis, unless the padding is zeros.
    int64_t substitute(int64_t position, int64_t length) const;

    static std::string_view name() { return "GridSample"; }
    static TensorType infer(TypeList inputs);
    void evaluate(TensorList inputs, const Tensor &output) const;
    double work(TypeList inputs, const TensorType &output) const
    {
        return double(output.count()) * std::pow(mostTaps(), inputs[0].rank() - 2);
    }
};

template <typename T>
T GridSample::placeOf(T coordinate, int64_t length) const
{
    if (coordinates == Coordinates::Edges)
        return ((coordinate + 1) * T(length) - 1) / 2;
    return coordinates == Coordinates::Centres ? (coordinate + 1) / 2 * T(length - 1) : coordinate;
}

template <typename T>
GridSample::Taps<T> GridSample::taps(T coordinate, int64_t length) const
{
    T place = placeOf(coordinate, length);
    constexpr T farthest = 0x1p40;
    place = place > -farthest ? std::min(place, farthest) : -farthest;

    Taps<T> result;
    const auto add = [&](int64_t position, T weight) {
        const bool inside = position >= 0 && position < length;
        if (!inside && padding == Padding::Zeros)
            return;
        result.positions[result.count] = inside ? position : substitute(position, length);
        result.weights[result.count++] = weight;
    };
    if (filter == Filter::Nearest) {
        add(static_cast<int64_t>(std::nearbyint(place)), 1);
        return result;
    }
    const auto before = static_cast<int64_t>(std::floor(place));
    const T fraction = place - T(before);
    if (filter == Filter::Linear) {
        add(before, 1 - fraction);
        add(before + 1, fraction);
    } else {
        for (int tap = -1; tap <= 2; ++tap)
            add(before + tap, cubicWeight<T>(std::abs(fraction - T(tap)), -0.75));
    }
    return result;
}

} // namespace onnxinfer::ops
