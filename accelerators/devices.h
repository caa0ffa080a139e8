// From the user's choice of device to the accelerators that serve it.
#pragma once

#include "engine/runtime/accelerator.h"

namespace onnxinfer {

enum class Device : uint8_t { Auto, Cpu, Gpu, Npu };

/// The values of the `device` property and flag, in the order of the enumeration.
constexpr const char *kDeviceNames[] = {"auto", "cpu", "gpu", "npu"};

struct DeviceChoice {
    Accelerators accelerators;
    /// Why the CPU stands in for the device that was asked for, if it does.
    std::optional<std::string> fallbackReason;
};

/// Throws if the device is not available and `fallback` is false.
DeviceChoice chooseDevice(Device device, bool fallback);

} // namespace onnxinfer
