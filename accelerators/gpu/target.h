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
/// Each length is 8 or 16.
struct MatrixUnit {
    int rows;
    int columns;
    int depth;
    int subgroupSize;
};

/// The float16 terms that an invocation loads at once.
constexpr int kOctet = 8;

/// A function of a small number: the sum of a weight for each bit that is set. Each weight takes
/// four bits here, from the lowest.
using BitWeights = uint32_t;

/// What an invocation, or lane, holds of one operand: runs of terms, each in one line. A sum may
/// take its terms in any order, so a run has neighbours from one octet, whatever the driver deals.
struct Fragment {
    int runs = 1;
    /// A run's line and octet are the sums of these.
    BitWeights lineOfLane = 0;
    BitWeights lineOfRun = 0;
    BitWeights octetOfLane = 0;
    BitWeights octetOfRun = 0;
    /// And these give the index in the matrix of each term of a run.
    BitWeights elementOfRun = 0;
    BitWeights elementOfTerm = 0;
};

struct Fragments {
    MatrixUnit unit;
    /// The terms in a run. It takes kOctet / run products to use up the octets.
    int run;
    Fragment source;
    Fragment weights;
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
    std::optional<Fragments> matrices;
    /// Whether shaders may compute in float16.
    bool hasHalfArithmetic = false;
    /// Whether packHalf2x16() rounds as IEEE 754 does by default, which spares shaders doing so.
    bool packsToNearest = false;
    /// Whether compiling takes so long that a step is better off with a pipeline that others share.
    bool sharesPipelines = false;
};

} // namespace onnxinfer::gpu
