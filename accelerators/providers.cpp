#include "accelerators/providers.h"

#include "accelerators/cpu/cpu.h"
#include "accelerators/cpu/extensions.h"
#include "accelerators/gpu/gpu.h"
#include "accelerators/npu/npu.h"
#include "accelerators/npu/shared_memory.h"

namespace onnxinfer {
namespace {

std::shared_ptr<const Accelerator> openVulkan(const DeviceRequest &request)
{
    return gpu::createAccelerator({.index = request.deviceIndex,
                                   .storesHalves = request.precision == Precision::Fp16 ||
                                                   request.precision == Precision::Reduced});
}

std::shared_ptr<const Accelerator> openOnnxRuntime(const DeviceRequest &request)
{
    if (request.provider.empty())
        throw DeviceFailure("no provider is named for the NPU; set provider to one of " +
                            npu::providerNames("npu"));
    const auto create = request.use == DeviceUse::Run ? npu::createAccelerator : npu::createPlanner;
    return create({request.provider, request.providerOptions, request.runtimeLibrary,
                   request.deviceIndex, request.threads, request.warn});
}

std::optional<NarrowCpu> findNarrowCpu(Precision precision)
{
    struct Offer {
        Precision precision;
        cpu::Factors factors;
        std::string_view type;
    };
    // Where Arm has both, they are as quick as each other, and only bfloat16 cannot overflow.
    for (const Offer offer : {Offer{Precision::Bf16, cpu::Factors::BFloat16, "bfloat16"},
                              Offer{Precision::Fp16, cpu::Factors::Float16, "float16"}}) {
        if ((precision == offer.precision || precision == Precision::Reduced) &&
            cpu::hasInstructionsFor(offer.factors))
            return NarrowCpu{offer.type, cpu::processorName(),
                             std::bind_front(cpu::createNarrowAccelerator, offer.factors)};
    }
    return std::nullopt;
}

constexpr Provider kVulkan = {
    .name = "vulkan",
    .device = [](const DeviceRequest &) -> std::string_view { return "gpu"; },
    .open = openVulkan,
    .isWorthTrying =
        [](const DeviceRequest &request) { return gpu::isRealGpu(request.deviceIndex); },
    .capsFeature = gpu::kTensorFeature,
    .openDomain = gpu::openDomain,
};

/// Its profiles have the names.
constexpr Provider kOnnxRuntime = {
    .device = [](const DeviceRequest &request) -> std::string_view {
        return request.provider.empty() ? "npu" : npu::profileFor(request.provider).device;
    },
    .open = openOnnxRuntime,
    .isVendorRuntime = true,
    .capsFeature = npu::kTensorFeature,
    .openDomain = npu::sharedDomain,
};

} // namespace

const Providers &builtInProviders()
{
    static const Providers providers{
        cpu::createAccelerator, {kVulkan, kOnnxRuntime}, findNarrowCpu};
    return providers;
}

} // namespace onnxinfer
