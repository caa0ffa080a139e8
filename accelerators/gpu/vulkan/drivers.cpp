#include "accelerators/gpu/vulkan/drivers.h"

#include "engine/base/device_bytes.h"

#include <fmt/format.h>

#include <algorithm>
#include <mutex>

namespace onnxinfer::gpu {
namespace {

bool isUsable(const Hardware &hardware)
{
    return hardware.properties.apiVersion >= VK_API_VERSION_1_1 &&
           hardware.properties.limits.maxPerStageDescriptorStorageBuffers >= kBindings &&
           std::ranges::any_of(hardware.queueFamilies, [](const VkQueueFamilyProperties &family) {
               return (family.queueFlags & VK_QUEUE_COMPUTE_BIT) != 0;
           });
}

int promise(const Hardware &hardware)
{
    if (!isUsable(hardware))
        return 0;
    switch (hardware.properties.deviceType) {
    case VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU: return 4;
    case VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU: return 3;
    case VK_PHYSICAL_DEVICE_TYPE_CPU: return 1;
    default: return 2;
    }
}

} // namespace

Hardware Hardware::of(VkPhysicalDevice handle)
{
    Hardware hardware{handle};
    vkGetPhysicalDeviceProperties(handle, &hardware.properties);
    hardware.queueFamilies = enumerate<VkQueueFamilyProperties>([&](uint32_t *count, auto items) {
        vkGetPhysicalDeviceQueueFamilyProperties(handle, count, items);
    });
    for (const auto &extension : enumerate<VkExtensionProperties>([&](uint32_t *count, auto items) {
             check(vkEnumerateDeviceExtensionProperties(handle, nullptr, count, items),
                   "list the GPU's extensions");
         }))
        hardware.extensions.emplace_back(extension.extensionName);
    return hardware;
}

std::string Hardware::identity() const
{
    return fmt::format("{:x}-{:x}-{:x}-{:02x}", properties.vendorID, properties.deviceID,
                       properties.driverVersion, fmt::join(properties.pipelineCacheUUID, ""));
}

bool Hardware::hasHalfArithmetic() const
{
    if (!has(VK_KHR_SHADER_FLOAT16_INT8_EXTENSION_NAME))
        return false;
    VkPhysicalDeviceShaderFloat16Int8Features small{
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_FLOAT16_INT8_FEATURES};
    VkPhysicalDeviceFeatures2 all{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2, &small};
    vkGetPhysicalDeviceFeatures2(handle, &all);
    return small.shaderFloat16;
}

bool Hardware::has(std::string_view extension) const
{
    return std::ranges::count(extensions, extension) > 0;
}

std::shared_ptr<const Drivers> Drivers::shared()
{
    static std::mutex mutex;
    static std::weak_ptr<const Drivers> known;
    const std::scoped_lock lock(mutex);
    auto drivers = known.lock();
    if (!drivers)
        known = drivers = std::make_shared<const Drivers>();
    return drivers;
}

Drivers::Drivers()
{
    if (!vkGetInstanceProcAddr && volkInitialize() != VK_SUCCESS)
        throw DeviceFailure("Vulkan is not installed; it takes libvulkan1, and a driver such as "
                            "mesa-vulkan-drivers or the GPU maker's own");
    const VkApplicationInfo application{.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                        .pEngineName = "onnxinfer",
                                        .apiVersion = VK_API_VERSION_1_1};
    const VkInstanceCreateInfo info{.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                                    .pApplicationInfo = &application};
    check(vkCreateInstance(&info, nullptr, &instance_), "start Vulkan");
    // These are the loader's own entry points, which serve any instance.
    if (!vkDestroyInstance)
        volkLoadInstanceOnly(instance_);
}

Drivers::~Drivers()
{
    vkDestroyInstance(instance_, nullptr);
}

Hardware Drivers::choose(int index) const
{
    std::vector<Hardware> all;
    std::string names;
    for (VkPhysicalDevice handle : enumerate<VkPhysicalDevice>([&](uint32_t *count, auto items) {
             check(vkEnumeratePhysicalDevices(instance_, count, items), "list the GPUs");
         })) {
        all.push_back(Hardware::of(handle));
        names += fmt::format("{}{} for {}", names.empty() ? "" : ", ", all.size() - 1,
                             all.back().name());
    }
    if (all.empty())
        throw DeviceFailure("Vulkan's drivers find no device; check with vulkaninfo");
    if (index >= std::ssize(all))
        throw DeviceFailure(fmt::format("there is no GPU {}; device-index is {}", index, names));

    const Hardware &chosen = index < 0 ? *std::ranges::max_element(all, {}, promise) : all[index];
    if (!isUsable(chosen))
        throw DeviceFailure(fmt::format("{} lacks Vulkan 1.1, or compute shaders with {} buffers",
                                        chosen.name(), kBindings));
    return chosen;
}

} // namespace onnxinfer::gpu
