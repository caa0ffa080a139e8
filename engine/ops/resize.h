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
        AlignCorners,       ///< The ends meet, the output's being at length x scale.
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
    };

    /// For each output position, `count` input positions and their weights.
    struct Taps {
        int count = 1;
        std::vector<int64_t> positions;
        std::vector<double> weights;
    };

    /// One for each axis of the input.
    std::vector<Axis> axes;
    Coordinates coordinates = Coordinates::HalfPixel;
    Filter filter = Filter::Linear;
    float cubicCoefficient = -0.75f;

    bool interpolates() const { return filter >= Filter::Linear; }
    bool changes(int axis, int64_t inputLength) const
    {
        return axes[axis].length != inputLength || axes[axis].scale != 1;
    }
    Taps taps(int axis, int64_t inputLength) const;

    static std::string_view name() { return "Resize"; }
    TensorType infer(TypeList inputs) const;
    void evaluate(TensorList inputs, const Tensor &output) const;
};

} // namespace onnxinfer::ops
