// Recognising the forms that Relu and Clip take in a graph.
#pragma once

#include "engine/ops/builder.h"

#include <cmath>

namespace onnxinfer::ops {

struct Bounds {
    float lowest;
    float highest;
};

/// What a float32 node clamps its first input to, if that is all that it does.
inline std::optional<Bounds> boundsOf(const GraphBuilder &graph, NodeId id)
{
    const Node &node = graph[id];
    if (node.type.element != DataType::Float32)
        return std::nullopt;
    if (const auto *op = node.as<Unary>();
        op && op->kind == Unary::Kind::Clamp && op->alpha <= op->beta)
        return Bounds{op->alpha, op->beta};

    const auto *op = node.as<Binary>();
    if (!op || (op->kind != Binary::Kind::Min && op->kind != Binary::Kind::Max))
        return std::nullopt;
    const auto limit =
        graph[node.inputs[1]].type.count() == 1 ? graph.value(node.inputs[1]) : std::nullopt;
    const float number = limit ? limit->values<float>()[0] : NAN;
    if (std::isnan(number))
        return std::nullopt;
    return op->kind == Binary::Kind::Min ? Bounds{-INFINITY, number} : Bounds{number, INFINITY};
}

} // namespace onnxinfer::ops
