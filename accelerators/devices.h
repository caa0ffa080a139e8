// From the user's choice of device to the accelerator that serves it.
#pragma once

#include "accelerators/npu/settings.h"
#include "engine/runtime/accelerator.h"

namespace onnxinfer {

/// As the settings' choices.
enum class Device : uint8_t { Cpu, Gpu, Npu, Auto };
enum class Precision : uint8_t { Fp32, Fp16, Reduced, Auto };

struct DeviceRequest {
    Device device = Device::Auto;
    Precision precision = Precision::Auto;
    /// Its deviceIndex is Vulkan's too.
    npu::Request vendor;

    bool usesVendorRuntime() const;
    /// "gpu" or "npu", if it is not the CPU. Throws for an unknown provider.
    std::string_view kind() const;
};

/// To plan, a vendor's runtime is not needed.
enum class DeviceUse : uint8_t { Run, Plan };

/// Null for the CPU. Vulkan's for Device::Auto is a candidate, which may yet prove slower than the
/// CPU. Throws DeviceFailure if the device cannot be opened.
std::shared_ptr<const Accelerator> openDevice(const DeviceRequest &request, DeviceUse use);

} // namespace onnxinfer
