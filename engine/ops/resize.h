// Resampling along any of a tensor's axes.
#pragma once

#include "engine/graph/op.h"

namespace onnxinfer::ops {

struct Resize {
    /// Which input position an output position x stands for.
    enum class Coordinates : uint8_t {
        Asymmetric,         ///< x / scale
        HalfPixel,          ///< (x + 0.5) / scale - 0.5
        HalfPixelSymmetric, ///< The same, centred where length x scale is not whole.
        PytorchHalfPixel,   ///< HalfPixel, but 0 for an output of length 1.
        TensorflowNearest,  ///< (x + 0.5) / scale
        AlignCorners,       ///< The ends meet.
        AlignScaledCorners, ///< The same, with the output's end at length x scale.
        Crop,               ///< The output's ends lie at the axis's `from` and `to`.
    };

    enum class Filter : uint8_t {
        Floor,
        Ceil,
        NearestPreferFloor,
        NearestPreferCeil,
        Linear,
        Cubic,
    };

    struct Axis {
        int64_t length = 0;
        double scale = 1;
        /// 0 is the input's first position, and 1 its last.
        float from = 0;
        float to = 1;
    };

    /// For each output position, `count` input positions and their weights.
    struct Taps {
        int64_t count = 1;
        std::vector<int64_t> positions;
        std::vector<double> weights;
    };

    /// One for each axis of the input.
    std::vector<Axis> axes;
    Coordinates coordinates = Coordinates::HalfPixel;
    Filter filter = Filter::Linear;
    float cubicCoefficient = -0.75f;
    /// Whether the filter widens on an axis that shrinks.
    bool antialias = false;
    /// Whether taps outside the input count for nothing, instead of repeating its edge.
    bool excludeOutside = false;

    bool interpolates() const { return filter >= Filter::Linear; }
    bool changes(int axis, int64_t inputLength) const
    {
        const auto &[length, scale, from, to] = axes[axis];
        return length != inputLength || scale != 1 || from != 0 || to != 1;
    }
    /// The input position that the output position `x` stands for.
    double source(int axis, int64_t inputLength, int64_t x) const;
    int64_t tapCount(int axis, int64_t inputLength) const;
    Taps taps(int axis, int64_t inputLength) const;

    static std::string_view name() { return "Resize"; }
    TensorType infer(TypeList inputs) const;
    void evaluate(TensorList inputs, const Tensor &output) const;
    double work(TypeList inputs, const TensorType &output) const;
};

} // namespace onnxinfer::ops
