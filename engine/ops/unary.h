// Functions of one element.
#pragma once

#include "engine/graph/op.h"

namespace onnxinfer::ops {

/// A function of each element of a floating-point tensor.
struct Unary {
    enum class Kind : uint8_t {
        Identity,
        Abs,
        Acos,
        Acosh,
        Asin,
        Asinh,
        Atan,
        Atanh,
        Ceil,
        Clamp, ///< To alpha..beta.
        Cos,
        Cosh,
        Elu, ///< x if positive, else alpha (e^x - 1).
        Erf,
        Exp,
        Expm1,
        Floor,
        Gelu,
        HardSigmoid, ///< alpha x + beta, clamped to 0..1.
        HardSwish,   ///< x HardSigmoid(x), with the same alpha and beta.
        LeakyRelu,   ///< x if positive, else alpha x.
        Log,
        Log1p,
        Quantise, ///< Round(x / gamma), divided in float32, and clamped to alpha..beta.
        Round,    ///< Ties to even.
        Sigmoid,
        Silu,
        Sin,
        Sinh,
        Softplus,
        Sqrt,
        Tan,
        Tanh,
    };

    Kind kind = Kind::Identity;
    float alpha = 0;
    float beta = 0;
    float gamma = 0;

    static Unary relu();
    bool isIdentity() const { return kind == Kind::Identity; }
    double apply(double x) const;
    bool operator==(const Unary &) const = default;

    std::string_view name() const;
    TensorType infer(TypeList inputs) const;
    void evaluate(TensorList inputs, const Tensor &output) const;
};

/// Converts elements as convertElements() does.
struct Cast {
    DataType to;

    static std::string_view name() { return "Cast"; }
    TensorType infer(TypeList inputs) const { return {to, inputs[0].shape}; }
    static void evaluate(TensorList inputs, const Tensor &output)
    {
        convertElements(inputs[0], output);
    }
};

/// The same bits as another type of the same size.
struct BitCast {
    DataType to;

    static std::string_view name() { return "BitCast"; }
    TensorType infer(TypeList inputs) const;
    static void evaluate(TensorList inputs, const Tensor &output);
};

} // namespace onnxinfer::ops
