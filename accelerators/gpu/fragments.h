// How a driver deals the elements of cooperative matrices to a subgroup's invocations.
//
// Vulkan leaves that open, and offers loads of evenly spaced rows, which a convolution's are not.
// Gathering them in shared memory first took twice as long on an H100. So the deal is observed,
// and each invocation then loads its own elements.
#pragma once

#include "accelerators/gpu/target.h"

#include <memory>
#include <vector>

namespace onnxinfer::gpu {

class Context;

/// For each invocation, the elements that it holds. Each is numbered line * depth + term, where a
/// line is a row of the source or a column of the weights.
using Deal = std::vector<std::vector<int>>;

/// Nothing unless every bit of an element's number is a bit of its invocation's or of its index.
std::optional<Fragments> fragmentsOf(const MatrixUnit &unit, const Deal &source,
                                     const Deal &weights);

/// Nothing if the device has no matrices that a shader can fill.
std::optional<Fragments> observeFragments(const std::shared_ptr<Context> &context);

} // namespace onnxinfer::gpu
