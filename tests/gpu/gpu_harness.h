// Running models on lavapipe, and seeing where they really ran.
#pragma once

#include "accelerators/gpu/gpu.h"
#include "tests/engine/harness.h"
#include "tests/vulkan/support.h"

namespace onnxinfer::test {

/// For Options::chooseMethod: by lot, from --gtest_random_seed.
size_t anyMethod(const gpu::Step &step);

/// The GPU as gpuControls() now describe it, and then the CPU. No earlier one may be left. Unless
/// the options choose, each step has its first method.
Accelerators gpuThenCpu(const gpu::Options &options = {});
/// The same, but the GPU takes all that it can, however little that is worth the copies, and with
/// anyMethod(). For one thread.
Accelerators eagerGpuThenCpu();
/// Refuses to plan a model that has a node for the CPU.
Accelerators gpuOnly(const gpu::Options &options = {});

/// How many runs have brought results back from the first of them.
uint64_t runsOn(const Accelerators &accelerators);

/// The devices of the partitions, in order: "gpu cpu gpu".
std::string devicesOf(const Plan &plan);
/// Why nodes are not on the GPU, a line for each.
std::string reasonsOf(const Plan &plan);

using Attributes = std::vector<ModelBuilder::Attribute>;
/// A model whose one node reads the inputs and then the constants.
ModelBuilder oneNode(const std::string &type, const std::vector<TensorType> &inputs,
                     const Tensors &constants = {}, const Attributes &attributes = {},
                     DataType result = DataType::Float32);
/// Of queries, keys and values with these types, as MatMul takes them.
ModelBuilder attention(TypeList inputs);
/// Random, in -1..1, as the model declares them.
Tensors inputsFor(const OnnxModel &model);
/// One run on the GPU alone must match the plain graph on the reference kernels.
void expectRightOnGpu(const ModelBuilder &builder);
void expectRightOnGpu(const ModelBuilder &builder, TensorList inputs, Tolerance tolerance);

std::ostream &operator<<(std::ostream &stream, Pose pose);

} // namespace onnxinfer::test
