// Recognising a constant that is one number.
#pragma once

#include "engine/graph/graph.h"

#include <optional>

namespace onnxinfer {

/// The value of a float32 constant of one element.
inline std::optional<float> soleFloatOf(const Node &node)
{
    const Tensor *value = node.constant();
    if (!value || value->count() != 1 || value->element() != DataType::Float32)
        return std::nullopt;
    return value->values<float>()[0];
}

} // namespace onnxinfer
