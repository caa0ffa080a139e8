// Operators that only pick among their inputs' elements.
#pragma once

#include "engine/graph/graph.h"
#include "engine/ops/movement.h"
#include "engine/ops/pool.h"
#include "engine/ops/resize.h"

namespace onnxinfer::ops {

/// Whether each element of the result is one of the inputs', so that a function which keeps the
/// order of numbers may as well come before the node as after it.
inline bool picksElements(const Node &node)
{
    if (const auto *pool = node.as<Pool>())
        return pool->kind == Pool::Kind::Max && pool->alwaysMeetsInput();
    if (const auto *resize = node.as<Resize>())
        return !resize->interpolates();
    return node.as<Reshape>() || node.as<Transpose>() || node.as<Slice>() || node.as<Concat>();
}

} // namespace onnxinfer::ops
