// From a partition to plain, conservative ONNX: fixed shapes, opset 13, and channels first.
#pragma once

#include "accelerators/npu/onnx/emitter.h"

namespace onnxinfer::npu {

/// Why the provider does not take a node. It is found by writing that node alone.
std::optional<std::string> refusal(const Graph &graph, const Node &node, const Profile &profile);

Written translate(const Graph &partition, const Profile &profile);

/// "partition-0123456789ab", from the steps and shapes alone: folded weights may differ in their
/// last bit between the machine that exports and the one that runs.
std::string exportName(const Graph &partition);

} // namespace onnxinfer::npu
