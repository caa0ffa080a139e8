// Injects failures, and collects the validation layer's messages. It lies above validation, which
// would otherwise take the work of a lost device for still running.
#include "tests/vulkan/controls.h"
#include "tests/vulkan/layer.h"

#include <algorithm>
#include <cstdio>
#include <dlfcn.h>
#include <set>
#include <string>
#include <thread>
#include <vector>

namespace onnxinfer::test {
namespace {

Layer &faultLayer();

struct FaultState {
    std::mutex mutex; // Guards what follows.
    std::map<VkInstance, VkDebugUtilsMessengerEXT> messengers;
    std::set<const void *> lostDevices;
    std::map<VkDeviceMemory, std::byte *> mappings;
    std::map<VkBuffer, std::pair<VkDeviceMemory, VkDeviceSize>> bindings;
    /// Where the copy of GpuControls::watchedFloats ends, and in which buffer.
    float *watchedEnd = nullptr;
    VkBuffer watchedBuffer = VK_NULL_HANDLE;
};

FaultState &faultState()
{
    static FaultState &state = *new FaultState;
    return state;
}

bool isLost(const void *handle)
{
    const std::scoped_lock lock(faultState().mutex);
    return faultState().lostDevices.contains(Layer::familyOf(handle));
}

/// Counts an event, and says whether it is the first to fail or a later one.
bool fails(std::atomic<uint64_t> &count, uint64_t first)
{
    return ++count >= first && first != 0;
}

VkBool32 keepMessage(VkDebugUtilsMessageSeverityFlagBitsEXT, VkDebugUtilsMessageTypeFlagsEXT,
                     const VkDebugUtilsMessengerCallbackDataEXT *data, void *)
{
    // The loader remarks on how the tests have set it up.
    if (data->pMessageIdName && std::string_view(data->pMessageIdName) == "Loader Message")
        return VK_FALSE;
    // A loader asks the device, too, for each function that is newer than itself.
    if (std::string_view(data->pMessage).find("trying to grab vkGetPhysicalDevice") !=
        std::string_view::npos)
        return VK_FALSE;
    const std::string line = std::string(data->pMessage) + '\n';
    std::fputs(line.c_str(), stderr);
    auto &messages = gpuControls().messages;
    const size_t start = gpuControls().messageBytes.fetch_add(line.size());
    if (start < messages.size())
        line.copy(&messages[start], messages.size() - start);
    return VK_FALSE;
}

/// Once they are unloaded, LeakSanitizer takes their globals for leaks, and cannot name them.
void keepLibrariesLoaded()
{
    for (const char *library : {"libvulkan_lvp.so", "libVkLayer_khronos_validation.so"})
        dlopen(library, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
}

VkResult createListeningInstance(const VkInstanceCreateInfo *given,
                                 const VkAllocationCallbacks *allocator, VkInstance *instance)
{
    keepLibrariesLoaded();
    VkDebugUtilsMessengerCreateInfoEXT listener{
        .sType = VK_STRUCTURE_TYPE_DEBUG_UTILS_MESSENGER_CREATE_INFO_EXT,
        .pNext = given->pNext,
        .messageSeverity = VK_DEBUG_UTILS_MESSAGE_SEVERITY_WARNING_BIT_EXT |
                           VK_DEBUG_UTILS_MESSAGE_SEVERITY_ERROR_BIT_EXT,
        .messageType = VK_DEBUG_UTILS_MESSAGE_TYPE_GENERAL_BIT_EXT |
                       VK_DEBUG_UTILS_MESSAGE_TYPE_VALIDATION_BIT_EXT |
                       VK_DEBUG_UTILS_MESSAGE_TYPE_PERFORMANCE_BIT_EXT,
        .pfnUserCallback = keepMessage};
    std::vector extensions(given->ppEnabledExtensionNames,
                           given->ppEnabledExtensionNames + given->enabledExtensionCount);
    extensions.push_back(VK_EXT_DEBUG_UTILS_EXTENSION_NAME);
    // This listener hears the instance's beginning and end, and the next one its life.
    VkInstanceCreateInfo info = *given;
    info.pNext = &listener;
    info.enabledExtensionCount = extensions.size();
    info.ppEnabledExtensionNames = extensions.data();
    if (const VkResult result = faultLayer().createInstance(&info, allocator, instance))
        return result;

    listener.pNext = nullptr;
    const std::scoped_lock lock(faultState().mutex);
    return LAYER_NEXT(faultLayer(), vkCreateDebugUtilsMessengerEXT, *instance)(
        *instance, &listener, nullptr, &faultState().messengers[*instance]);
}

void destroyInstance(VkInstance instance, const VkAllocationCallbacks *allocator)
{
    const std::scoped_lock lock(faultState().mutex);
    LAYER_NEXT(faultLayer(), vkDestroyDebugUtilsMessengerEXT, instance)
    (instance, faultState().messengers.extract(instance).mapped(), nullptr);
    LAYER_NEXT(faultLayer(), vkDestroyInstance, instance)(instance, allocator);
}

VkResult openDevice(VkPhysicalDevice hardware, const VkDeviceCreateInfo *info,
                    const VkAllocationCallbacks *allocator, VkDevice *device)
{
    if (gpuControls().refusesDevices)
        return VK_ERROR_INITIALIZATION_FAILED;
    if (const VkResult result = faultLayer().createDevice(hardware, info, allocator, device))
        return result;
    ++gpuControls().devices;
    // An earlier device may have had this address.
    const std::scoped_lock lock(faultState().mutex);
    faultState().lostDevices.erase(Layer::familyOf(*device));
    return VK_SUCCESS;
}

bool isOutOfMemory()
{
    return fails(gpuControls().allocations, gpuControls().fullAtAllocation);
}

#define ALLOCATION_HOOK(name)                                                                      \
    LAYER_HOOK(name, [](VkDevice device, auto... others) {                                         \
        return isOutOfMemory() ? VK_ERROR_OUT_OF_DEVICE_MEMORY                                     \
                               : LAYER_NEXT(faultLayer(), name, device)(device, others...);        \
    })

VkResult createPipelineCache(VkDevice device, const VkPipelineCacheCreateInfo *info,
                             const VkAllocationCallbacks *allocator, VkPipelineCache *cache)
{
    if (isOutOfMemory())
        return VK_ERROR_OUT_OF_DEVICE_MEMORY;
    gpuControls().cacheBytes = info->initialDataSize;
    return LAYER_NEXT(faultLayer(), vkCreatePipelineCache, device)(device, info, allocator, cache);
}

VkResult createPipeline(VkDevice device, VkPipelineCache cache, uint32_t count,
                        const VkComputePipelineCreateInfo *given,
                        const VkAllocationCallbacks *allocator, VkPipeline *pipelines)
{
    const auto create = LAYER_NEXT(faultLayer(), vkCreateComputePipelines, device);
    const uint32_t compiled = gpuControls().largestCompiledGroup;
    const uint32_t sound = gpuControls().largestSoundGroup;
    const uint32_t unsound = gpuControls().unsoundConstant;
    if (isOutOfMemory())
        return VK_ERROR_OUT_OF_DEVICE_MEMORY;
    gpuControls().cachedPipelines += cache != VK_NULL_HANDLE ? count : 0;
    if (compiled == 0 && sound == 0 && unsound == 0)
        return create(device, cache, count, given, allocator, pipelines);

    // The workgroup's size is the first constant, and the four after it count the pixels.
    VkSpecializationInfo values = *given->stage.pSpecializationInfo;
    const auto *words = static_cast<const uint32_t *>(values.pData);
    std::vector constants(words, words + values.mapEntryCount);
    if (compiled != 0 && constants[0] > compiled)
        return VK_ERROR_UNKNOWN;
    if ((sound != 0 && constants[0] > sound) ||
        (unsound != 0 && std::ranges::count(constants, unsound) > 0))
        std::fill_n(&constants[1], 4, 1);
    values.pData = constants.data();
    VkComputePipelineCreateInfo info = *given;
    info.stage.pSpecializationInfo = &values;
    return create(device, cache, 1, &info, allocator, pipelines);
}

VkResult readPipelineCache(VkDevice device, VkPipelineCache cache, size_t *size, void *data)
{
    if (data || gpuControls().claimedCacheBytes == 0)
        return LAYER_NEXT(faultLayer(), vkGetPipelineCacheData, device)(device, cache, size, data);
    *size = gpuControls().claimedCacheBytes;
    return VK_SUCCESS;
}

VkResult noteMapping(VkDevice device, VkDeviceMemory memory, VkDeviceSize offset, VkDeviceSize size,
                     VkMemoryMapFlags flags, void **data)
{
    if (const VkResult result = LAYER_NEXT(faultLayer(), vkMapMemory,
                                           device)(device, memory, offset, size, flags, data))
        return result;
    const std::scoped_lock lock(faultState().mutex);
    faultState().mappings[memory] = static_cast<std::byte *>(*data) - offset;
    return VK_SUCCESS;
}

void forgetMapping(VkDevice device, VkDeviceMemory memory)
{
    const std::scoped_lock lock(faultState().mutex);
    faultState().mappings.erase(memory);
    LAYER_NEXT(faultLayer(), vkUnmapMemory, device)(device, memory);
}

VkResult noteBinding(VkDevice device, VkBuffer buffer, VkDeviceMemory memory, VkDeviceSize offset)
{
    const std::scoped_lock lock(faultState().mutex);
    faultState().bindings[buffer] = {memory, offset};
    return LAYER_NEXT(faultLayer(), vkBindBufferMemory, device)(device, buffer, memory, offset);
}

void forgetBinding(VkDevice device, VkBuffer buffer, const VkAllocationCallbacks *allocator)
{
    const std::scoped_lock lock(faultState().mutex);
    faultState().bindings.erase(buffer);
    if (buffer == faultState().watchedBuffer)
        faultState().watchedEnd = nullptr;
    LAYER_NEXT(faultLayer(), vkDestroyBuffer, device)(device, buffer, allocator);
}

void watchCopy(VkCommandBuffer commands, VkBuffer from, VkBuffer to, uint32_t count,
               const VkBufferCopy *regions)
{
    LAYER_NEXT(faultLayer(), vkCmdCopyBuffer, commands)(commands, from, to, count, regions);
    if (regions->size != gpuControls().watchedFloats * sizeof(float))
        return;
    FaultState &state = faultState();
    const std::scoped_lock lock(state.mutex);
    if (const auto [memory, offset] = state.bindings[to]; state.mappings.contains(memory)) {
        state.watchedBuffer = to;
        state.watchedEnd = reinterpret_cast<float *>(state.mappings[memory] + offset +
                                                     regions->dstOffset + regions->size);
    }
}

void spoilWatchedCopy()
{
    const std::scoped_lock lock(faultState().mutex);
    if (float *end = faultState().watchedEnd)
        std::sort(end - gpuControls().sortedFloats, end);
}

void dispatch(VkCommandBuffer commands, uint32_t x, uint32_t y, uint32_t z)
{
    if (!gpuControls().skipsShaders)
        LAYER_NEXT(faultLayer(), vkCmdDispatch, commands)(commands, x, y, z);
}

void countHandOvers(VkCommandBuffer commands, VkPipelineStageFlags before,
                    VkPipelineStageFlags after, VkDependencyFlags flags, uint32_t memoryCount,
                    const VkMemoryBarrier *memories, uint32_t bufferCount,
                    const VkBufferMemoryBarrier *buffers, uint32_t imageCount,
                    const VkImageMemoryBarrier *images)
{
    for (const VkBufferMemoryBarrier &barrier : std::span(buffers, bufferCount)) {
        if (barrier.srcQueueFamilyIndex == VK_QUEUE_FAMILY_FOREIGN_EXT ||
            barrier.dstQueueFamilyIndex == VK_QUEUE_FAMILY_FOREIGN_EXT)
            ++gpuControls().foreignHandOvers;
    }
    LAYER_NEXT(faultLayer(), vkCmdPipelineBarrier, commands)
    (commands, before, after, flags, memoryCount, memories, bufferCount, buffers, imageCount,
     images);
}

VkResult submit(VkQueue queue, uint32_t count, const VkSubmitInfo *work, VkFence fence)
{
    if (isLost(queue))
        return VK_ERROR_DEVICE_LOST;
    if (!fails(gpuControls().submissions, gpuControls().lostAtSubmission))
        return LAYER_NEXT(faultLayer(), vkQueueSubmit, queue)(queue, count, work, fence);

    // The work is dropped, so that whoever overlooks the loss reads wrong results.
    const std::scoped_lock lock(faultState().mutex);
    faultState().lostDevices.insert(Layer::familyOf(queue));
    return LAYER_NEXT(faultLayer(), vkQueueSubmit, queue)(queue, 0, nullptr, fence);
}

VkResult waitForFences(VkDevice device, uint32_t count, const VkFence *fences, VkBool32 all,
                       uint64_t timeout)
{
    const auto wait = LAYER_NEXT(faultLayer(), vkWaitForFences, device);
    if (isLost(device)) {
        // The caller may now free what the work uses.
        wait(device, count, fences, VK_TRUE, UINT64_MAX);
        return VK_ERROR_DEVICE_LOST;
    }
    if (gpuControls().stalls && timeout != UINT64_MAX) {
        ++gpuControls().stalledWaits;
        std::this_thread::sleep_for(std::chrono::nanoseconds(timeout));
        return VK_TIMEOUT;
    }
    const VkResult result = wait(device, count, fences, all, timeout);
    if (result == VK_SUCCESS) {
        ++gpuControls().finishedWaits;
        spoilWatchedCopy();
    }
    return result;
}

Layer &faultLayer()
{
    static Layer &layer = *new Layer(withChainHooks<faultLayer>({
        ALLOCATION_HOOK(vkAllocateCommandBuffers),
        ALLOCATION_HOOK(vkAllocateDescriptorSets),
        ALLOCATION_HOOK(vkAllocateMemory),
        ALLOCATION_HOOK(vkCreateBuffer),
        ALLOCATION_HOOK(vkCreateCommandPool),
        ALLOCATION_HOOK(vkCreateDescriptorPool),
        ALLOCATION_HOOK(vkCreateDescriptorSetLayout),
        ALLOCATION_HOOK(vkCreateFence),
        ALLOCATION_HOOK(vkCreatePipelineLayout),
        ALLOCATION_HOOK(vkCreateQueryPool),
        ALLOCATION_HOOK(vkCreateShaderModule),
        LAYER_HOOK(vkBindBufferMemory, noteBinding),
        LAYER_HOOK(vkCmdCopyBuffer, watchCopy),
        LAYER_HOOK(vkCmdDispatch, dispatch),
        LAYER_HOOK(vkCmdPipelineBarrier, countHandOvers),
        LAYER_HOOK(vkCreateComputePipelines, createPipeline),
        LAYER_HOOK(vkCreateDebugUtilsMessengerEXT, nullptr),
        LAYER_HOOK(vkCreateDevice, openDevice),
        LAYER_HOOK(vkCreateInstance, createListeningInstance),
        LAYER_HOOK(vkCreatePipelineCache, createPipelineCache),
        LAYER_HOOK(vkDestroyBuffer, forgetBinding),
        LAYER_HOOK(vkDestroyDebugUtilsMessengerEXT, nullptr),
        LAYER_HOOK(vkDestroyInstance, destroyInstance),
        LAYER_HOOK(vkGetPipelineCacheData, readPipelineCache),
        LAYER_HOOK(vkMapMemory, noteMapping),
        LAYER_HOOK(vkQueueSubmit, submit),
        LAYER_HOOK(vkUnmapMemory, forgetMapping),
        LAYER_HOOK(vkWaitForFences, waitForFences),
    }));
    return layer;
}

} // namespace

extern "C" [[gnu::visibility("default")]] VkResult
negotiateFaultLayer(VkNegotiateLayerInterface *interface)
{
    return negotiate(faultLayer(), *interface);
}

} // namespace onnxinfer::test
