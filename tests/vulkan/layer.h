// What any Vulkan layer needs: its place in the loader's chain of calls.
#pragma once

#include <map>
#include <mutex>
#include <span>
#include <string_view>
#include <vector>
#include <vulkan/vk_layer.h>

/// A function of this layer, which has the name and the type of Vulkan's.
#define LAYER_HOOK(name, ...) {#name, Layer::hook(static_cast<PFN_##name>(__VA_ARGS__))}
/// The function that the next layer has for a handle's instance or device.
#define LAYER_NEXT(layer, name, handle) reinterpret_cast<PFN_##name>((layer).next(handle, #name))

namespace onnxinfer::test {

class Layer {
public:
    struct Hook {
        /// If null, it is not intercepted, but can be asked of next().
        PFN_vkVoidFunction function;
        /// Validation warns of asking a device for any other.
        bool isOfDevice;
    };
    using Hooks = std::map<std::string_view, Hook>;

    template <typename Result, typename First, typename... Rest>
    static Hook hook(Result (*function)(First, Rest...))
    {
        return {reinterpret_cast<PFN_vkVoidFunction>(function),
                std::is_same_v<First, VkDevice> || std::is_same_v<First, VkQueue> ||
                    std::is_same_v<First, VkCommandBuffer>};
    }

    explicit Layer(Hooks hooks) : hooks_(std::move(hooks)) {}

    VkResult createInstance(const VkInstanceCreateInfo *info,
                            const VkAllocationCallbacks *allocator, VkInstance *instance);
    VkResult createDevice(VkPhysicalDevice hardware, const VkDeviceCreateInfo *info,
                          const VkAllocationCallbacks *allocator, VkDevice *device);
    PFN_vkVoidFunction find(VkInstance instance, const char *name);
    PFN_vkVoidFunction find(VkDevice device, const char *name);

    PFN_vkVoidFunction next(const void *handle, std::string_view name);
    VkInstance instanceOf(VkPhysicalDevice hardware);

    /// The same for a device, its queues and its command buffers, and for an instance and its
    /// hardware.
    static const void *familyOf(const void *handle)
    {
        return *static_cast<const void *const *>(handle);
    }

private:
    template <typename Object, typename Find>
    void link(Object object, Find findNext);

    struct Link {
        void *object;
        std::map<std::string_view, PFN_vkVoidFunction> next;
    };

    const Hooks hooks_;
    std::mutex mutex_; // Guards links_.
    std::map<const void *, Link> links_;
};

/// The hooks that every layer has, for the one that `Get` returns.
template <Layer &(*Get)()>
Layer::Hooks withChainHooks(Layer::Hooks hooks)
{
    constexpr auto find = [](auto object, const char *name) { return Get().find(object, name); };
    hooks.insert({
        LAYER_HOOK(vkGetInstanceProcAddr, find),
        LAYER_HOOK(vkGetDeviceProcAddr, find),
        LAYER_HOOK(vkCreateInstance, [](auto... all) { return Get().createInstance(all...); }),
        LAYER_HOOK(vkCreateDevice, [](auto... all) { return Get().createDevice(all...); }),
    });
    return hooks;
}

std::vector<VkExtensionProperties> extensionsOf(PFN_vkEnumerateDeviceExtensionProperties list,
                                                VkPhysicalDevice hardware, const char *layer);
/// Answers vkEnumerateDeviceExtensionProperties with `all`.
VkResult answerWith(std::span<const VkExtensionProperties> all, uint32_t *count,
                    VkExtensionProperties *items);

/// Answers the loader's first call.
VkResult negotiate(Layer &layer, VkNegotiateLayerInterface &interface);

} // namespace onnxinfer::test
