// What the operators with a sliding window share.
#pragma once

#include "engine/onnx/node_context.h"
#include "engine/ops/window.h"

namespace onnxinfer::importer {

NodeId toChannelsLast(GraphBuilder &graph, NodeId x);
NodeId toChannelsFirst(GraphBuilder &graph, NodeId x);

/// `input` is channels last.
ops::Window readWindow(const NodeContext &node, const Shape &input, const Shape &kernel);

} // namespace onnxinfer::importer
