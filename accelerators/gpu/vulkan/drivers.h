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
    /// Of the model and its driver, for the names of cached files.
    std::string identity() const;
    bool isSoftware() const { return properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU; }
    bool has(std::string_view extension) const;
    bool hasHalfArithmetic() const;
};

/// Vulkan's two calls, for the count and then for the items.
template <typename Item, typename List>
std::vector<Item> enumerate(const List &list, const Item &blank = {})
{
    uint32_t count = 0;
    list(&count, nullptr);
    std::vector<Item> items(count, blank);
    list(&count, items.data());
    items.resize(std::min<size_t>(count, items.size()));
    return items;
}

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
