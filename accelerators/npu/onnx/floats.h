// Which nodes a provider would compute in floats, which some chips lack.
#pragma once

#include "engine/graph/graph.h"

namespace onnxinfer::npu {

/// Whether `node`, which is one of the graph's own, would be written as anything but operators
/// between DequantizeLinear and QuantizeLinear. The pairs themselves need no floats.
bool needsFloats(const Graph &graph, const Node &node);
/// Whether any of its nodes does.
bool needsFloats(const Graph &graph);

/// Whether a chip without floats could run any of its layers.
bool hasLayerOnIntegers(const Graph &graph);

} // namespace onnxinfer::npu
