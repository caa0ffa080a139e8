// The Vulkan devices of this machine.
#pragma once

#include "accelerators/gpu/vulkan/api.h"

#include <memory>
#include <string>
#include <vector>

namespace onnxinfer::gpu {

struct Hardware {
    VkPhysicalDevice handle = VK_NULL_HANDLE;
    VkPhysicalDeviceProperties properties{};
    std::vector<VkQueueFamilyProperties> queueFamilies;
    std::vector<std::string> extensions;

    /// Only while Drivers exist.
    static Hardware of(VkPhysicalDevice handle);

    std::string name() const { return properties.deviceName; }
    bool isSoftware() const { return properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU; }
    bool has(std::string_view extension) const;
};

/// A Vulkan instance. Failures are DeviceFailures.
class Drivers {
public:
    /// The process's one, which lasts while anyone holds it.
    static std::shared_ptr<const Drivers> shared();

    Drivers();
    ~Drivers();
    Drivers(const Drivers &) = delete;
    Drivers &operator=(const Drivers &) = delete;

    VkInstance instance() const { return instance_; }
    /// By its number in `vulkaninfo`, or the likeliest to be fastest for -1.
    Hardware choose(int index) const;

private:
    VkInstance instance_ = VK_NULL_HANDLE;
};

} // namespace onnxinfer::gpu
