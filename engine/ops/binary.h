// Functions of corresponding elements. The inputs have one rank, and axes of length 1 repeat.
#pragma once

#include "engine/graph/op.h"

namespace onnxinfer::ops {

/// Integers wrap around, and an integer divided by zero gives zero.
struct Binary {
    enum class Kind : uint8_t {
        Add,
        Sub,
        Mul,
        Div,
        Pow,
        Min,       ///< On booleans, "and".
        Max,       ///< On booleans, "or".
        Modulo,    ///< With the sign of the divisor.
        Remainder, ///< With the sign of the dividend.
        PRelu,     ///< x if positive, else x y.
        BitAnd,
        BitOr,
        BitXor,
        ShiftLeft,
        ShiftRight, ///< Keeps the sign. Either way, a negative amount shifts every bit out.
        Equal,
        Less,
        LessOrEqual,
    };

    Kind kind;

    bool isBitwise() const { return kind >= Kind::BitAnd && kind <= Kind::ShiftRight; }
    bool compares() const { return kind >= Kind::Equal; }

    std::string_view name() const;
    TensorType infer(TypeList inputs) const;
    void evaluate(TensorList inputs, const Tensor &output) const;
};

/// condition ? first : second.
struct Select {
    static std::string_view name() { return "Select"; }
    static TensorType infer(TypeList inputs);
    static void evaluate(TensorList inputs, const Tensor &output);
};

} // namespace onnxinfer::ops
