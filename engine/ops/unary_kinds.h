// Kinds of function that passes and accelerators treat alike.
#pragma once

#include "engine/graph/graph.h"
#include "engine/ops/bytes.h"
#include "engine/ops/unary.h"

#include <array>
#include <cmath>

namespace onnxinfer::ops {

/// Circular or hyperbolic, apart from the activation tanh.
inline bool isTrigonometric(const Unary &function)
{
    using enum Unary::Kind;
    constexpr std::array kinds{Acos, Acosh, Asin, Asinh, Atan, Atanh, Cos, Cosh, Sin, Sinh, Tan};
    return std::ranges::count(kinds, function.kind) > 0;
}

/// Of a Quantise whose steps fit in a byte.
inline std::optional<Rounding> byteRounding(const Node &node)
{
    const auto *op = node.as<Unary>();
    if (!op || op->kind != Unary::Kind::Quantise || node.type.element != DataType::Float32)
        return std::nullopt;
    const bool fits = op->gamma > 0 && op->alpha <= 0 && op->beta >= 0 &&
                      op->beta - op->alpha == kByteValues - 1 && op->alpha == std::rint(op->alpha);
    return fits ? std::optional(Rounding{op->gamma, static_cast<int>(-op->alpha)}) : std::nullopt;
}

} // namespace onnxinfer::ops
