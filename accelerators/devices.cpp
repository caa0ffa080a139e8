#include "accelerators/devices.h"

#include "accelerators/gpu/gpu.h"

namespace onnxinfer {

std::shared_ptr<const Accelerator> openDevice(const DeviceRequest &request)
{
    if (request.device == Device::Npu)
        throw DeviceFailure("this build has no NPU accelerator");
    if (request.device == Device::Cpu ||
        (request.device == Device::Auto && !gpu::isRealGpu(request.index)))
        return nullptr;
    return gpu::createAccelerator({request.index, request.precision == Precision::Fp16});
}

} // namespace onnxinfer
