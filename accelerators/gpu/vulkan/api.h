// Vulkan, loaded at run time so that the plugin works without it.
#pragma once

#include <string_view>
#include <volk.h>

namespace onnxinfer::gpu {

/// Every shader has at most these storage buffers, in set 0, and these words of push constants.
constexpr uint32_t kBindings = 6;
constexpr uint32_t kParameters = 32;

/// Throws DeviceFailure for an error. `action` completes "cannot ...".
void check(VkResult result, std::string_view action);

} // namespace onnxinfer::gpu
