// Checking, padding and joining the operands of layers.
#pragma once

#include "engine/onnx/node_context.h"

namespace onnxinfer::importer {

/// An input that must have `rank` axes. `role` is what the message calls it.
inline Expression operandOfRank(const NodeContext &node, size_t index, std::string_view role,
                                int rank)
{
    const Expression x = node.operand(index);
    require(x.rank() == rank, "its {} must have {} axes, but is {}", role, rank,
            toString(x.shape()));
    return x;
}

inline Expression operandOfShape(const NodeContext &node, size_t index, std::string_view role,
                                 const Shape &shape)
{
    const Expression x = node.operand(index);
    require(x.shape() == shape, "its {} must be {}, but is {}", role, toString(shape),
            toString(x.shape()));
    return x;
}

/// The same, with zeros like the first input's where the node leaves it out.
inline Expression operandOrZeros(const NodeContext &node, size_t index, std::string_view role,
                                 const Shape &shape)
{
    return node.hasInput(index) ? operandOfShape(node, index, role, shape)
                                : node.operand().number(0).broadcast(shape);
}

inline Expression joinedAlong(GraphBuilder &graph, int axis, const std::vector<Expression> &parts)
{
    std::vector<NodeId> ids(parts.size());
    std::ranges::transform(parts, ids.begin(), &Expression::id);
    return {graph, graph.concat(std::move(ids), axis)};
}

inline Expression paddedAlong(GraphBuilder &graph, Expression x, int axis, int64_t before,
                              int64_t after, double fill = 0)
{
    if (before == 0 && after == 0)
        return x;
    ops::Pad pad{Shape(x.rank()), Shape(x.rank())};
    pad.before[axis] = before;
    pad.after[axis] = after;
    return {graph, graph.add(std::move(pad), {x.id(), x.number(fill).id()})};
}

/// Cuts an axis to `length`, or fills it up with zeros.
inline Expression withLength(GraphBuilder &graph, Expression x, int axis, int64_t length)
{
    const int64_t present = x.shape()[axis];
    return length <= present ? x.slice(axis, 0, length)
                             : paddedAlong(graph, x, axis, 0, length - present);
}

/// `values`, which has one axis, shaped to broadcast along `axis` of a tensor of `rank` axes.
inline Expression laidAlong(Expression values, int axis, int rank)
{
    Shape shape(rank, 1);
    shape[axis] = values.count();
    return values.reshape(std::move(shape));
}

/// The type that the elements of `type` are interpolated in.
inline DataType interpolatedAs(DataType type)
{
    return type == DataType::Float32 || sizeOf(type) <= 2 ? DataType::Float32 : DataType::Float64;
}

} // namespace onnxinfer::importer
