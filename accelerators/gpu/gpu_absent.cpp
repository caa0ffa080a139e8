// Stands in for gpu.cpp in a build without Vulkan.
#include "accelerators/gpu/gpu.h"

namespace onnxinfer::gpu {

std::shared_ptr<const Accelerator> createAccelerator(const Options & /*options*/)
{
    throw DeviceFailure("this build has no GPU accelerator; build it with -Dgpu=enabled");
}

Domain openDomain()
{
    return createAccelerator()->domain();
}

std::vector<std::pair<std::string, std::string>> detailsOf(const Accelerator & /*accelerator*/)
{
    return {};
}

bool isRealGpu(int /*index*/)
{
    return false;
}

} // namespace onnxinfer::gpu
