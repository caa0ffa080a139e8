// What the operators with a sliding window share.
#pragma once

#include "engine/onnx/node_context.h"
#include "engine/ops/conv.h"

namespace onnxinfer::importer {

NodeId toChannelsLast(GraphBuilder &graph, NodeId x);
NodeId toChannelsFirst(GraphBuilder &graph, NodeId x);

/// `input` is channels last.
ops::Window readWindow(const NodeContext &node, const Shape &input, const Shape &kernel);

/// int64 [places..., kernel...]: where on `axis` of the padded input each tap of each window lies.
Expression tapPositions(GraphBuilder &graph, const ops::Window &window, const Shape &places,
                        int axis);

/// Replaces `axis` with two: the places that `window` takes on it, and the taps at each.
Expression unfolded(GraphBuilder &graph, Expression x, int axis, const ops::WindowAxis &window);

/// All channels last.
struct Convolution {
    ops::Conv op;
    Expression weights;
    Expression bias;
};

/// The weights are the node's second input.
Convolution readConvolution(const NodeContext &node, Expression x, size_t biasIndex);
/// In a form that has a tuned kernel, where there is one.
Expression convolved(GraphBuilder &graph, const Convolution &convolution, Expression x);

} // namespace onnxinfer::importer
