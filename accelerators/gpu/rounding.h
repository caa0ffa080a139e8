// How a driver turns float32 into float16, which Vulkan leaves open.
#pragma once

#include <memory>

namespace onnxinfer::gpu {

class Context;

/// Tries every float16 and every tie between two. False is always safe.
bool packsToNearest(const std::shared_ptr<Context> &context);

} // namespace onnxinfer::gpu
