#include "accelerators/gpu/vulkan/api.h"

#include "engine/base/device_bytes.h"

#include <fmt/core.h>

namespace onnxinfer::gpu {
namespace {

std::string causeOf(VkResult result)
{
    switch (result) {
    case VK_ERROR_OUT_OF_HOST_MEMORY: return "the system is out of memory";
    case VK_ERROR_OUT_OF_DEVICE_MEMORY: return "the GPU is out of memory";
    case VK_ERROR_DEVICE_LOST: return "the GPU was lost, as after a reset of its driver";
    case VK_ERROR_INITIALIZATION_FAILED: return "the driver did not start";
    case VK_ERROR_INCOMPATIBLE_DRIVER:
        return "no Vulkan driver is installed, such as mesa-vulkan-drivers or the GPU maker's own";
    default: return fmt::format("Vulkan gave the error {}", int(result));
    }
}

} // namespace

void check(VkResult result, std::string_view action)
{
    if (result < VK_SUCCESS)
        throw DeviceFailure(fmt::format("cannot {}: {}", action, causeOf(result)));
}

} // namespace onnxinfer::gpu
