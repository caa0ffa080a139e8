// Convolutions and fully connected layers with constant 8-bit weights, as ops::IntegerConv.
//
// Each gives float32, or nothing if the operands do not suit. The caller then lowers the node in
// floats, which also finds what may be wrong with it.
#pragma once

#include "engine/onnx/node_context.h"

namespace onnxinfer::importer {

struct IntegerLayer {
    QuantisedValue data;
    QuantisedValue weights;
    /// In steps of the two scales' product if it is int32, and else in real numbers.
    std::optional<NodeId> bias;
};

/// Of the inputs from `first`: the integers, their scale and their optional zero point.
QuantisedValue quantisedOperand(const NodeContext &node, size_t first, int64_t axis);

/// Channels first, with the node's attributes.
std::optional<Expression> integerConvolution(const NodeContext &node, const IntegerLayer &layer);
/// Of [..., K] and weights [K, N], with the node's attributes if it is a kind of Gemm.
std::optional<Expression> integerMatrixProduct(const NodeContext &node, const IntegerLayer &layer);

/// One of those two for a float operator, if its first two inputs come from DequantizeLinear. Its
/// third input is the bias.
std::optional<Expression> dequantisedLayer(const NodeContext &node,
                                           decltype(integerConvolution) &lower);

/// x / step, if x comes from such a layer that only `node` reads, whose scales can then take the
/// division. So a layer between DequantizeLinear and QuantizeLinear rounds as its QLinear form
/// does.
std::optional<Expression> layerInSteps(const NodeContext &node, Expression x, float step);

} // namespace onnxinfer::importer
