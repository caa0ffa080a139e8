// From a partition to plain, conservative ONNX: fixed shapes, an old opset, and channels first.
#pragma once

#include "accelerators/npu/onnx/emitter.h"

namespace onnxinfer::npu {

constexpr std::string_view kExportPrefix = "partition-";

struct Verdict {
    /// Why the provider does not take a node.
    std::optional<std::string> refusal;
    /// As Written has it.
    std::string caveat;
};

/// It is found by writing that node alone.
Verdict judge(const Graph &graph, const Node &node, const Profile &profile);

Written translate(const Graph &partition, const Profile &profile);

/// Gives each value between its nodes a type and a shape, which a compiler may not work out.
void stateTypes(importer::SourceModel &model);

/// "partition-0123456789ab", from the steps and shapes alone: folded weights may differ in their
/// last bit between the machine that exports and the one that runs.
std::string exportName(const Graph &partition);

} // namespace onnxinfer::npu
