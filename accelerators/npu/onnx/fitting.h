// Rewriting a partition into the forms that a provider takes.
#pragma once

#include "accelerators/npu/profile.h"
#include "engine/graph/graph.h"

namespace onnxinfer::npu {

/// The side of the largest window, where a profile has onlySmallPools.
constexpr int64_t kSmallPool = 3;

/// A convolution, pool or sampling with its channels on axis 1, as ONNX has them, and nothing fused
/// into it. It is only ever written, never run.
struct ChannelsFirst {
    Op op;
    TensorType type;
    /// A Conv's weights and bias, still channels last.
    std::vector<Tensor> constants;

    std::string_view name() const { return op.name(); }
    TensorType infer(TypeList /*inputs*/) const { return type; }
    static void evaluate(TensorList /*inputs*/, const Tensor & /*output*/) { assert(false); }
};

/// Each node of the result is one ONNX operator or a few. Throws Unfit.
Graph fit(const Graph &partition, const Profile &profile);

} // namespace onnxinfer::npu
