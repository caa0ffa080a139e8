// Convolution of bytes by constant 8-bit weights, channels last, with sums of 32 bits.
#pragma once

#include "engine/ops/bytes.h"
#include "engine/ops/unary.h"
#include "engine/ops/window.h"

namespace onnxinfer::ops {

/// activation(fma(float32((input - zero) * (weights - weightZeros) + bias), scales, offsets)) +
/// residual, and then whichever it has of a rescaling, a rounding and a table. Sums wrap round.
///
/// The input is uint8 [N, spatial..., C], with at most two spatial axes unless it is pointwise.
struct IntegerConv {
    Window window;
    int64_t groups = 1;
    /// What padding holds.
    uint8_t zero = 0;
    Tensor weights;     ///< int8 [M, kernel..., C / groups]
    Tensor weightZeros; ///< int8 [M]
    Tensor bias;        ///< int32 [M]
    Tensor scales;      ///< float32 [M]
    Tensor offsets;     ///< float32 [M]
    Unary activation;
    /// Of a second input, uint8 in the output's shape.
    std::optional<Coding> residual;
    /// [2, M] float32, for a result that has steps of its own in each channel: a factor for each,
    /// and a number that is added after it. Only with a rounding to steps of 1, and no residual.
    std::optional<Tensor> rescaling;
    /// Makes the result uint8 instead of float32.
    std::optional<Rounding> rounding;
    /// uint8 [kByteValues], in which the rounded result is looked up.
    std::optional<Tensor> table;

    /// How many weights a filter has.
    int64_t depth() const { return weights.count() / weights.shape()[0]; }
    /// Whether the scaled sums are the result, or the steps that are rounded to it.
    bool isLinear() const
    {
        return activation.isIdentity() && !residual && !rescaling &&
               (!rounding || rounding->step == 1);
    }

    static std::string_view name() { return "IntegerConv"; }
    TensorType infer(TypeList inputs) const;
    void evaluate(TensorList inputs, const Tensor &output) const;
    double work(TypeList /*inputs*/, const TensorType &output) const
    {
        return double(output.count()) * double(depth());
    }
};

} // namespace onnxinfer::ops
