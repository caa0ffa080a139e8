// Convolution, channels last.
#pragma once

#include "engine/ops/unary.h"
#include "engine/ops/window.h"

namespace onnxinfer::ops {

/// float32 holds every whole number up to this one.
constexpr float kMostExactFloat = 0x1p24f;

/// Whether they are float32 and all whole, as a quantised operator's weights are.
bool areWholeNumbers(const Tensor &weights);

/// finalActivation(activation((input * weights + bias) scales) + residual).
///
/// With a window of single taps, or of no axes, this is a fully connected layer.
struct Conv {
    enum Operand : uint8_t {
        Data,     ///< [N, spatial..., C]
        Weights,  ///< [M, kernel..., C / groups]
        Bias,     ///< [M]
        Residual, ///< Optional; the output's shape.
    };

    Window window;
    int64_t groups = 1;
    Unary activation;
    Unary finalActivation;
    /// [M] float32. Kept apart from weights that are whole numbers, so that their sums are exact.
    std::optional<Tensor> scales;

    /// Whether each output pixel depends on the input pixel at its own place alone.
    bool isPointwise() const;

    static std::string_view name() { return "Conv"; }
    TensorType infer(TypeList inputs) const;
    void evaluate(TensorList inputs, const Tensor &output) const;
    static double work(TypeList inputs, const TensorType &output)
    {
        return double(output.count()) / double(std::max<int64_t>(output.shape.back(), 1)) *
               double(inputs[Weights].count());
    }
};

} // namespace onnxinfer::ops
