#include "gst/gpu/gpu.h"

#include "accelerators/gpu/vulkan/context.h"

namespace onnxinfer::gst {

Gpu openGpu()
{
    return gpu::Context::open(-1);
}

Gpu gpuOf(const Accelerator &accelerator)
{
    return gpu::contextOf(accelerator);
}

bool canStandIn(const gpu::Context &other, const gpu::Context &own)
{
    // Handles differ between Vulkan instances.
    const auto identity = [](const gpu::Context &context) {
        const VkPhysicalDeviceProperties &properties = context.hardware().properties;
        return std::tuple{properties.vendorID, properties.deviceID, properties.driverVersion};
    };
    return !other.isLost() && identity(other) == identity(own);
}

Runner movedTo(const Runner &runner, const Accelerator &accelerator, const Gpu &device)
{
    return runner.movedTo(gpu::movedTo(accelerator, device));
}

Transfers transfersOf(const Gpu &device)
{
    return device ? Transfers{device->uploads, device->downloads} : Transfers();
}

} // namespace onnxinfer::gst
