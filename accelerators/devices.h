// From the user's choice of device to the accelerator that serves it.
#pragma once

#include "engine/runtime/accelerator.h"

namespace onnxinfer {

enum class Device : uint8_t { Auto, Cpu, Gpu, Npu };
enum class Precision : uint8_t { Auto, Fp32, Fp16 };

/// The values of the properties and flags, in the order of the enumerations.
constexpr const char *kDeviceNames[] = {"auto", "cpu", "gpu", "npu"};
constexpr const char *kPrecisionNames[] = {"auto", "fp32", "fp16"};

struct DeviceRequest {
    Device device = Device::Auto;
    /// -1 is the likeliest to be fastest.
    int index = -1;
    Precision precision = Precision::Auto;
};

/// Null for the CPU. For Device::Auto it is a candidate, which may yet prove slower than the CPU.
/// Throws DeviceFailure if the device cannot be opened.
std::shared_ptr<const Accelerator> openDevice(const DeviceRequest &request);

} // namespace onnxinfer
