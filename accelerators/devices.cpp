#include "accelerators/devices.h"

#include "accelerators/gpu/gpu.h"
#include "accelerators/npu/npu.h"
#include "engine/base/error.h"

namespace onnxinfer {
namespace {

constexpr std::string_view kVulkan = "vulkan";

} // namespace

bool DeviceRequest::usesVendorRuntime() const
{
    return device != Device::Cpu && !vendor.provider.empty() && vendor.provider != kVulkan;
}

std::string_view DeviceRequest::kind() const
{
    if (usesVendorRuntime())
        return npu::profileFor(vendor.provider).device;
    return device == Device::Npu && vendor.provider.empty() ? "npu" : "gpu";
}

std::shared_ptr<const Accelerator> openDevice(const DeviceRequest &request, DeviceUse use)
{
    if (request.device == Device::Cpu)
        return nullptr;
    require(request.device == Device::Auto ||
                request.kind() == (request.device == Device::Gpu ? "gpu" : "npu"),
            "the provider {} is for the device {}", request.vendor.provider, request.kind());
    if (request.usesVendorRuntime())
        return (use == DeviceUse::Run ? npu::createAccelerator
                                      : npu::createPlanner)(request.vendor);
    if (request.device == Device::Npu)
        throw DeviceFailure("no provider is named for the NPU; set provider to one of " +
                            npu::providerNames("npu"));
    const int index = request.vendor.deviceIndex;
    if (request.device == Device::Auto && !gpu::isRealGpu(index))
        return nullptr;
    return gpu::createAccelerator(
        {index, request.precision == Precision::Fp16 || request.precision == Precision::Reduced});
}

} // namespace onnxinfer
