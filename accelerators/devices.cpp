#include "accelerators/devices.h"

#include "accelerators/cpu/cpu.h"
#include "engine/base/error.h"

namespace onnxinfer {

DeviceChoice chooseDevice(Device device, bool fallback)
{
    DeviceChoice choice{.accelerators = {cpu::createAccelerator()}};
    if (device == Device::Auto || device == Device::Cpu)
        return choice;

    const std::string reason =
        fmt::format("this build has no {} accelerator", kDeviceNames[static_cast<size_t>(device)]);
    require(fallback, "{}; choose the device cpu, or allow fallback", reason);
    choice.fallbackReason = reason;
    return choice;
}

} // namespace onnxinfer
