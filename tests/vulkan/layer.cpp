#include "tests/vulkan/layer.h"

#include <algorithm>
#include <utility>

namespace onnxinfer::test {
namespace {

/// Takes the next layer's entry off the list that the loader has put in a creation's arguments.
template <typename Entry>
auto *takeLink(const void *extensions, VkStructureType type)
{
    auto *entry = static_cast<Entry *>(const_cast<void *>(extensions));
    while (entry->sType != type || entry->function != VK_LAYER_LINK_INFO)
        entry = static_cast<Entry *>(const_cast<void *>(entry->pNext));
    return std::exchange(entry->u.pLayerInfo, entry->u.pLayerInfo->pNext);
}

} // namespace

// All at once: later, the end of the chain answers with the functions at its start.
template <typename Object, typename Find>
void Layer::link(Object object, Find findNext)
{
    constexpr bool kIsDevice = std::is_same_v<Object, VkDevice>;
    Link link{object};
    for (const auto &[name, hook] : hooks_) {
        if (!kIsDevice || hook.isOfDevice)
            link.next[name] = findNext(object, name.data()); // NOLINT(*-stringview-*): a literal.
    }
    link.next[kIsDevice ? "vkGetDeviceProcAddr" : "vkGetInstanceProcAddr"] =
        reinterpret_cast<PFN_vkVoidFunction>(findNext);
    const std::scoped_lock lock(mutex_);
    links_[familyOf(object)] = std::move(link);
}

VkResult Layer::createInstance(const VkInstanceCreateInfo *info,
                               const VkAllocationCallbacks *allocator, VkInstance *instance)
{
    const auto findNext = takeLink<VkLayerInstanceCreateInfo>(
                              info->pNext, VK_STRUCTURE_TYPE_LOADER_INSTANCE_CREATE_INFO)
                              ->pfnNextGetInstanceProcAddr;
    const VkResult result = reinterpret_cast<PFN_vkCreateInstance>(
        findNext(VK_NULL_HANDLE, "vkCreateInstance"))(info, allocator, instance);
    if (result == VK_SUCCESS)
        link(*instance, findNext);
    return result;
}

VkResult Layer::createDevice(VkPhysicalDevice hardware, const VkDeviceCreateInfo *info,
                             const VkAllocationCallbacks *allocator, VkDevice *device)
{
    const auto findNext =
        takeLink<VkLayerDeviceCreateInfo>(info->pNext, VK_STRUCTURE_TYPE_LOADER_DEVICE_CREATE_INFO)
            ->pfnNextGetDeviceProcAddr;
    const VkResult result =
        LAYER_NEXT(*this, vkCreateDevice, hardware)(hardware, info, allocator, device);
    if (result == VK_SUCCESS)
        link(*device, findNext);
    return result;
}

PFN_vkVoidFunction Layer::find(VkInstance instance, const char *name)
{
    if (const auto hook = hooks_.find(name); hook != hooks_.end() && hook->second.function)
        return hook->second.function;
    return instance ? LAYER_NEXT(*this, vkGetInstanceProcAddr, instance)(instance, name) : nullptr;
}

PFN_vkVoidFunction Layer::find(VkDevice device, const char *name)
{
    const PFN_vkVoidFunction next = LAYER_NEXT(*this, vkGetDeviceProcAddr, device)(device, name);
    const auto hook = hooks_.find(name);
    return next && hook != hooks_.end() && hook->second.function ? hook->second.function : next;
}

PFN_vkVoidFunction Layer::next(const void *handle, std::string_view name)
{
    const std::scoped_lock lock(mutex_);
    return links_.at(familyOf(handle)).next.at(name);
}

VkInstance Layer::instanceOf(VkPhysicalDevice hardware)
{
    const std::scoped_lock lock(mutex_);
    return static_cast<VkInstance>(links_.at(familyOf(hardware)).object);
}

std::vector<VkExtensionProperties> extensionsOf(PFN_vkEnumerateDeviceExtensionProperties list,
                                                VkPhysicalDevice hardware, const char *layer)
{
    uint32_t size = 0;
    list(hardware, layer, &size, nullptr);
    std::vector<VkExtensionProperties> all(size);
    list(hardware, layer, &size, all.data());
    return all;
}

VkResult answerWith(std::span<const VkExtensionProperties> all, uint32_t *count,
                    VkExtensionProperties *items)
{
    *count = items ? std::min<size_t>(*count, all.size()) : all.size();
    if (items)
        std::copy_n(all.begin(), *count, items);
    return *count < all.size() ? VK_INCOMPLETE : VK_SUCCESS;
}

VkResult negotiate(Layer &layer, VkNegotiateLayerInterface &interface)
{
    interface.loaderLayerInterfaceVersion = 2;
    interface.pfnGetInstanceProcAddr = reinterpret_cast<PFN_vkGetInstanceProcAddr>(
        layer.find(VkInstance(), "vkGetInstanceProcAddr"));
    interface.pfnGetDeviceProcAddr =
        reinterpret_cast<PFN_vkGetDeviceProcAddr>(layer.find(VkInstance(), "vkGetDeviceProcAddr"));
    interface.pfnGetPhysicalDeviceProcAddr = nullptr;
    return VK_SUCCESS;
}

} // namespace onnxinfer::test
