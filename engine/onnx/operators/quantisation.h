// What the quantised operators and ONNX Runtime's own have in common. Integers are computed as
// float32.
#pragma once

#include "engine/onnx/operators/operators.h"

namespace onnxinfer::importer {

inline Expression floatOperand(const NodeContext &node, size_t index)
{
    return node.operand(index).cast(DataType::Float32);
}

inline std::optional<Expression> optionalOperand(const NodeContext &node, size_t index)
{
    return node.hasInput(index) ? std::optional(node.operand(index)) : std::nullopt;
}

/// An input that must be one number, as float32.
Expression singleOperand(const NodeContext &node, size_t index);

/// Scales or zero points as float32, shaped to broadcast against `data`. They are one number, one
/// for each position on `axis`, or have such a shape already.
Expression spreadAlong(Expression values, const Shape &data, int64_t axis);

/// The input `data` less its optional zero point.
Expression withoutZeroPoint(const NodeContext &node, size_t data, size_t zeroPoint, int64_t axis);

/// Of the inputs from `first`: the data, its scale and its optional zero point.
Expression dequantised(const NodeContext &node, size_t first, int64_t axis = 1);

/// Rounds x / scale, adds the optional input `zeroPoint`, and saturates to its type or else `type`.
Expression quantised(const NodeContext &node, Expression x, Expression scale, size_t zeroPoint,
                     DataType type, int64_t axis = 1);

/// The node's attributes applied by another operator to other inputs.
Expression computeAs(std::string_view type, const NodeContext &node,
                     const std::vector<Expression> &inputs);

/// From [N, spatial..., C] to [N, C, spatial...] and back, if the node says `channels_last`.
Expression fromStatedLayout(const NodeContext &node, Expression x);
Expression toStatedLayout(const NodeContext &node, Expression y);

} // namespace onnxinfer::importer
