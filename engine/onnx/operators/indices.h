// What the operators that take indices have in common.
#pragma once

#include "engine/onnx/node_context.h"
#include "engine/ops/selection.h"

namespace onnxinfer::importer {

/// An input that holds indices, as int64.
inline Expression indexOperand(const NodeContext &node, size_t index)
{
    const Expression indices = node.operand(index);
    require(!isFloat(indices.element()), "its indices must be integers, but are {}",
            toString(indices.element()));
    return indices.cast(DataType::Int64);
}

/// The value of an input that is one whole number.
inline int64_t knownInteger(const NodeContext &node, size_t index, std::string_view meaning)
{
    require(node.operand(index).count() == 1, "its {} must be one number, but has the shape {}",
            meaning, toString(node.operand(index).shape()));
    return node.knownInput(index).toVector<int64_t>()[0];
}

/// `x` as [outer, length of the axis, inner].
inline Expression aroundAxis(Expression x, int axis)
{
    const auto [outer, length, inner] = splitAt(x.shape(), axis);
    return x.reshape({outer, length, inner});
}

/// 0, 1, ... along one axis of `shape`, with length 1 on the others.
inline Expression positionsAlong(GraphBuilder &graph, const Shape &shape, int axis)
{
    Shape lengths(shape.size(), 1);
    lengths[axis] = shape[axis];
    return countTo(graph, shape[axis]).reshape(lengths);
}

/// The part of `data` that element-wise `indices` along `axis` can reach.
inline Expression reachedBy(Expression indices, Expression data, int axis)
{
    const Shape whole = data.shape();
    Shape part = indices.shape();
    if (part.size() == whole.size())
        part[axis] = whole[axis];
    require(std::ranges::equal(part, whole, std::less_equal()),
            "its indices {} do not fit its data {}", toString(indices.shape()), toString(whole));
    for (int other = 0; other < data.rank(); ++other)
        data = data.slice(other, 0, part[other]);
    return data;
}

} // namespace onnxinfer::importer
