// Stands in for a driver that imports dma-bufs, since a real one takes hardware or udmabuf. It maps
// the descriptor and gives lavapipe the pointer. Validation lies above it, and so judges the
// import.
#include "tests/vulkan/layer.h"

#include <algorithm>
#include <sys/mman.h>
#include <unistd.h>
#include <vector>

namespace onnxinfer::test {
namespace {

constexpr auto kDmaBuf = VK_EXTERNAL_MEMORY_HANDLE_TYPE_DMA_BUF_BIT_EXT;
constexpr auto kHostPointer = VK_EXTERNAL_MEMORY_HANDLE_TYPE_HOST_ALLOCATION_BIT_EXT;
constexpr std::string_view kDmaBufExtension = VK_EXT_EXTERNAL_MEMORY_DMA_BUF_EXTENSION_NAME;

Layer &dmaBufLayer();

struct Mappings {
    std::mutex mutex; // Guards `ofMemory`.
    std::map<VkDeviceMemory, std::pair<void *, size_t>> ofMemory;
};

Mappings &mappings()
{
    static Mappings &all = *new Mappings;
    return all;
}

template <typename Info>
const Info *findInChain(const void *chain, VkStructureType type)
{
    const auto *link = static_cast<const VkBaseInStructure *>(chain);
    while (link && link->sType != type)
        link = link->pNext;
    return reinterpret_cast<const Info *>(link);
}

VkResult listWithDmaBuf(VkPhysicalDevice hardware, const char *layer, uint32_t *count,
                        VkExtensionProperties *items)
{
    const auto list = LAYER_NEXT(dmaBufLayer(), vkEnumerateDeviceExtensionProperties, hardware);
    std::vector<VkExtensionProperties> all = extensionsOf(list, hardware, layer);
    all.push_back({VK_EXT_EXTERNAL_MEMORY_DMA_BUF_EXTENSION_NAME, 1});
    all.push_back({VK_EXT_QUEUE_FAMILY_FOREIGN_EXTENSION_NAME, 1});
    return answerWith(all, count, items);
}

void describeImport(VkPhysicalDevice /*hardware*/, const VkPhysicalDeviceExternalBufferInfo *info,
                    VkExternalBufferProperties *properties)
{
    properties->externalMemoryProperties = {};
    if (info->handleType == kDmaBuf)
        properties->externalMemoryProperties = {VK_EXTERNAL_MEMORY_FEATURE_IMPORTABLE_BIT, 0,
                                                kDmaBuf};
}

VkResult openWithHostPointers(VkPhysicalDevice hardware, const VkDeviceCreateInfo *given,
                              const VkAllocationCallbacks *allocator, VkDevice *device)
{
    std::vector names(given->ppEnabledExtensionNames,
                      given->ppEnabledExtensionNames + given->enabledExtensionCount);
    std::ranges::replace(names, kDmaBufExtension, +VK_EXT_EXTERNAL_MEMORY_HOST_EXTENSION_NAME);
    std::erase(names, std::string_view(VK_EXT_QUEUE_FAMILY_FOREIGN_EXTENSION_NAME));
    VkDeviceCreateInfo info = *given;
    info.enabledExtensionCount = uint32_t(names.size());
    info.ppEnabledExtensionNames = names.data();
    return dmaBufLayer().createDevice(hardware, &info, allocator, device);
}

VkResult describeDescriptor(VkDevice /*device*/, VkExternalMemoryHandleTypeFlagBits /*type*/,
                            int /*fd*/, VkMemoryFdPropertiesKHR *properties)
{
    properties->memoryTypeBits = 1;
    return VK_SUCCESS;
}

/// It refuses a file that does not end with a page.
VkResult allocateOrImport(VkDevice device, const VkMemoryAllocateInfo *given,
                          const VkAllocationCallbacks *allocator, VkDeviceMemory *memory)
{
    const auto allocate = LAYER_NEXT(dmaBufLayer(), vkAllocateMemory, device);
    const auto *source = findInChain<VkImportMemoryFdInfoKHR>(
        given->pNext, VK_STRUCTURE_TYPE_IMPORT_MEMORY_FD_INFO_KHR);
    if (!source || source->handleType != kDmaBuf)
        return allocate(device, given, allocator, memory);

    const auto size = size_t(lseek(source->fd, 0, SEEK_END));
    if (size % getpagesize() != 0)
        return VK_ERROR_INVALID_EXTERNAL_HANDLE;
    void *bytes = mmap(nullptr, size, PROT_READ, MAP_SHARED, source->fd, 0);
    close(source->fd);
    const VkImportMemoryHostPointerInfoEXT pointer{
        VK_STRUCTURE_TYPE_IMPORT_MEMORY_HOST_POINTER_INFO_EXT, nullptr, kHostPointer, bytes};
    const VkMemoryAllocateInfo info{given->sType, &pointer, size, given->memoryTypeIndex};
    const VkResult result = allocate(device, &info, allocator, memory);
    const std::scoped_lock lock(mappings().mutex);
    mappings().ofMemory[*memory] = {bytes, size};
    return result;
}

void freeAndUnmap(VkDevice device, VkDeviceMemory memory, const VkAllocationCallbacks *allocator)
{
    const std::scoped_lock lock(mappings().mutex);
    LAYER_NEXT(dmaBufLayer(), vkFreeMemory, device)(device, memory, allocator);
    if (const auto mapping = mappings().ofMemory.extract(memory))
        munmap(mapping.mapped().first, mapping.mapped().second);
}

Layer &dmaBufLayer()
{
    static Layer &layer = *new Layer(withChainHooks<dmaBufLayer>({
        LAYER_HOOK(vkAllocateMemory, allocateOrImport),
        LAYER_HOOK(vkCreateDevice, openWithHostPointers),
        LAYER_HOOK(vkEnumerateDeviceExtensionProperties, listWithDmaBuf),
        LAYER_HOOK(vkFreeMemory, freeAndUnmap),
        LAYER_HOOK(vkGetMemoryFdPropertiesKHR, describeDescriptor),
        LAYER_HOOK(vkGetPhysicalDeviceExternalBufferProperties, describeImport),
    }));
    return layer;
}

} // namespace

extern "C" [[gnu::visibility("default")]] VkResult
negotiateDmaBufLayer(VkNegotiateLayerInterface *interface)
{
    return negotiate(dmaBufLayer(), *interface);
}

} // namespace onnxinfer::test
