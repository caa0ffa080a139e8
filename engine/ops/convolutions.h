// What convolutions of floats and of integers have in common.
#pragma once

#include "engine/graph/graph.h"
#include "engine/ops/conv.h"
#include "engine/ops/integer_conv.h"

namespace onnxinfer {

/// Null for any other node.
inline const ops::Window *convWindowOf(const Node &node)
{
    if (const auto *conv = node.as<ops::Conv>())
        return &conv->window;
    const auto *conv = node.as<ops::IntegerConv>();
    return conv ? &conv->window : nullptr;
}

/// Where it would be among the inputs.
inline size_t residualOperandOf(const Node &node)
{
    return node.as<ops::Conv>() ? size_t{ops::Conv::Residual} : 1;
}

} // namespace onnxinfer
