// What the kernels need to know of a GPU.
#pragma once

#include <cstdint>
#include <optional>

namespace onnxinfer::gpu {

/// Vulkan promises workgroups of this size, with this much shared memory. Every step has a method
/// that asks for no more, nor for subgroups or any optional feature.
constexpr int kLargestGroup = 128;
constexpr int kSharedBytes = 16384;
constexpr int kUsualGroup = 64;
/// Mesa 22's lavapipe silently ends an invocation's loops after 65,535 trips in all. Long before
/// that, a kernel would also be too serial for any GPU.
constexpr int64_t kMostTrips = 30000;
/// The axes that a shader indexes.
constexpr int kShaderAxes = 6;

/// The product of float16 matrices, summed in float32, that a subgroup computes in one instruction.
/// Each length is a multiple of eight.
struct MatrixUnit {
    int rows;
    int columns;
    int depth;
    int subgroupSize;
};

struct Target {
    /// The most bytes that a shader can reach in one binding.
    int64_t largestBlock;
    /// Whether convolutions read float16.
    bool storesHalves;
    /// With fewer invocations, part of the GPU idles.
    int64_t busyInvocations;
    /// What an invocation's registers surely hold of a product: pixels by vectors of filters.
    int64_t tilePixels;
    int64_t tileVectors;
    /// What a workgroup may have here.
    int largestGroup = kLargestGroup;
    int64_t sharedBytes = kSharedBytes;
    std::optional<MatrixUnit> matrixUnit;
};

} // namespace onnxinfer::gpu
