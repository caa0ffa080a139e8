// Describes lavapipe as other hardware. It lies below validation, which so enforces its limits.
#include "tests/vulkan/controls.h"
#include "tests/vulkan/layer.h"

#include <algorithm>
#include <cstdio>
#include <set>
#include <vector>

namespace onnxinfer::test {
namespace {

Layer &poseLayer();

Pose poseOf(VkPhysicalDevice hardware)
{
    uint32_t count = 1;
    VkPhysicalDevice first = VK_NULL_HANDLE;
    LAYER_NEXT(poseLayer(), vkEnumeratePhysicalDevices, hardware)
    (poseLayer().instanceOf(hardware), &count, &first);
    return hardware == first ? gpuControls().pose : gpuControls().otherPose;
}

/// As Mesa's V3DV has them, where lavapipe's own are not lower.
void holdToPi5(VkPhysicalDeviceLimits &limits)
{
    limits.maxComputeSharedMemorySize = 16384;
    limits.maxComputeWorkGroupInvocations = 256;
    std::ranges::fill(limits.maxComputeWorkGroupSize, 256);
    std::ranges::fill(limits.maxComputeWorkGroupCount, 65535);
    limits.maxPerStageDescriptorStorageBuffers = 8;
    limits.maxPushConstantsSize = 128;
    limits.minStorageBufferOffsetAlignment = 32;
    limits.nonCoherentAtomSize = 256;
}

void describe(VkPhysicalDevice hardware, VkPhysicalDeviceProperties &properties)
{
    const auto become = [&](VkPhysicalDeviceType type, const char *name) {
        properties.deviceType = type;
        properties.deviceID = uint32_t(poseOf(hardware));
        std::snprintf(properties.deviceName, sizeof(properties.deviceName), "%s", name);
    };
    switch (poseOf(hardware)) {
    case Pose::Own: break;
    case Pose::Integrated:
        become(VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU, "Posed integrated GPU");
        break;
    case Pose::Discrete:
        become(VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU, "Posed discrete GPU");
        // The most that Vulkan allows.
        properties.limits.minStorageBufferOffsetAlignment = 256;
        break;
    case Pose::Pi5:
        become(VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU, "Posed Raspberry Pi 5");
        holdToPi5(properties.limits);
        break;
    }
    if (const uint32_t range = gpuControls().storageRange)
        properties.limits.maxStorageBufferRange = range;
    if (const uint32_t count = gpuControls().workgroups)
        properties.limits.maxComputeWorkGroupCount[0] = count;
}

void holdToPi5(VkPhysicalDeviceFeatures &features)
{
    features.shaderFloat64 = features.shaderInt64 = features.shaderInt16 = VK_FALSE;
}

void holdExtensionsToPi5(void *chain)
{
    constexpr VkSubgroupFeatureFlags arithmetic =
        VK_SUBGROUP_FEATURE_ARITHMETIC_BIT | VK_SUBGROUP_FEATURE_CLUSTERED_BIT;
    const auto dropSmallArithmetic = [](auto *features) {
        features->shaderFloat16 = features->shaderInt8 = VK_FALSE;
    };
    for (; chain; chain = static_cast<VkBaseOutStructure *>(chain)->pNext) {
        switch (static_cast<VkBaseOutStructure *>(chain)->sType) {
        case VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_PROPERTIES:
            static_cast<VkPhysicalDeviceSubgroupProperties *>(chain)->supportedOperations &=
                ~arithmetic;
            break;
        case VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_PROPERTIES:
            static_cast<VkPhysicalDeviceVulkan11Properties *>(chain)->subgroupSupportedOperations &=
                ~arithmetic;
            break;
        case VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_FLOAT16_INT8_FEATURES:
            dropSmallArithmetic(static_cast<VkPhysicalDeviceShaderFloat16Int8Features *>(chain));
            break;
        case VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES:
            dropSmallArithmetic(static_cast<VkPhysicalDeviceVulkan12Features *>(chain));
            break;
        default: break;
        }
    }
}

void getProperties(VkPhysicalDevice hardware, VkPhysicalDeviceProperties *properties)
{
    LAYER_NEXT(poseLayer(), vkGetPhysicalDeviceProperties, hardware)(hardware, properties);
    describe(hardware, *properties);
}

void getProperties2(VkPhysicalDevice hardware, VkPhysicalDeviceProperties2 *properties)
{
    LAYER_NEXT(poseLayer(), vkGetPhysicalDeviceProperties2, hardware)(hardware, properties);
    describe(hardware, properties->properties);
    if (poseOf(hardware) == Pose::Pi5)
        holdExtensionsToPi5(properties->pNext);
}

void getFeatures(VkPhysicalDevice hardware, VkPhysicalDeviceFeatures *features)
{
    LAYER_NEXT(poseLayer(), vkGetPhysicalDeviceFeatures, hardware)(hardware, features);
    if (poseOf(hardware) == Pose::Pi5)
        holdToPi5(*features);
}

void getFeatures2(VkPhysicalDevice hardware, VkPhysicalDeviceFeatures2 *features)
{
    LAYER_NEXT(poseLayer(), vkGetPhysicalDeviceFeatures2, hardware)(hardware, features);
    if (poseOf(hardware) == Pose::Pi5) {
        holdToPi5(features->features);
        holdExtensionsToPi5(features->pNext);
    }
}

/// V3DV's one type of memory is local, visible and coherent, but not cached.
void holdToPi5(VkPhysicalDeviceMemoryProperties &memory)
{
    for (VkMemoryType &type : memory.memoryTypes)
        type.propertyFlags &= ~VkMemoryPropertyFlags{VK_MEMORY_PROPERTY_HOST_CACHED_BIT};
}

void getMemory(VkPhysicalDevice hardware, VkPhysicalDeviceMemoryProperties *memory)
{
    LAYER_NEXT(poseLayer(), vkGetPhysicalDeviceMemoryProperties, hardware)(hardware, memory);
    if (poseOf(hardware) == Pose::Pi5)
        holdToPi5(*memory);
}

void getMemory2(VkPhysicalDevice hardware, VkPhysicalDeviceMemoryProperties2 *memory)
{
    LAYER_NEXT(poseLayer(), vkGetPhysicalDeviceMemoryProperties2, hardware)(hardware, memory);
    if (poseOf(hardware) == Pose::Pi5)
        holdToPi5(memory->memoryProperties);
}

VkResult listExtensions(VkPhysicalDevice hardware, const char *layer, uint32_t *count,
                        VkExtensionProperties *items)
{
    const auto list = LAYER_NEXT(poseLayer(), vkEnumerateDeviceExtensionProperties, hardware);
    const bool isPi5 = poseOf(hardware) == Pose::Pi5;
    std::vector<VkExtensionProperties> all = extensionsOf(list, hardware, layer);
    std::erase_if(all, [&](const VkExtensionProperties &extension) {
        const std::string_view name = extension.extensionName;
        // Only some versions of lavapipe import dma-bufs, so that is left to a layer of its own.
        return name == VK_EXT_EXTERNAL_MEMORY_DMA_BUF_EXTENSION_NAME ||
               (isPi5 && (name == VK_EXT_EXTERNAL_MEMORY_HOST_EXTENSION_NAME ||
                          name == VK_KHR_PUSH_DESCRIPTOR_EXTENSION_NAME ||
                          name == "VK_KHR_cooperative_matrix"));
    });
    return answerWith(all, count, items);
}

/// Lavapipe has one queue. A discrete GPU has more, which validation takes to run in any order, and
/// which all lead to that one.
constexpr uint32_t kPosedQueues = 4;

struct PosedQueue {
    const void *family; // The loader keeps its table here.
    VkQueue real;
};

struct PosedQueues {
    std::mutex mutex; // Guards what follows, and the real queues.
    std::map<std::pair<VkDevice, uint32_t>, PosedQueue> all;
    std::set<VkDevice> devices;
};

PosedQueues &posedQueues()
{
    static PosedQueues &queues = *new PosedQueues;
    return queues;
}

bool posesQueues(VkPhysicalDevice hardware)
{
    VkPhysicalDeviceProperties properties;
    LAYER_NEXT(poseLayer(), vkGetPhysicalDeviceProperties, hardware)(hardware, &properties);
    return properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU &&
           poseOf(hardware) == Pose::Discrete;
}

void listFamilies(VkPhysicalDevice hardware, uint32_t *count, VkQueueFamilyProperties *families)
{
    LAYER_NEXT(poseLayer(), vkGetPhysicalDeviceQueueFamilyProperties, hardware)
    (hardware, count, families);
    if (families && posesQueues(hardware))
        families[0].queueCount = kPosedQueues;
}

VkResult openWithOneQueue(VkPhysicalDevice hardware, const VkDeviceCreateInfo *given,
                          const VkAllocationCallbacks *allocator, VkDevice *device)
{
    VkDeviceCreateInfo info = *given;
    VkDeviceQueueCreateInfo queue = given->pQueueCreateInfos[0];
    const bool poses = posesQueues(hardware);
    if (poses) {
        queue.queueCount = 1;
        info.pQueueCreateInfos = &queue;
    }
    if (const VkResult result = poseLayer().createDevice(hardware, &info, allocator, device))
        return result;
    const std::scoped_lock lock(posedQueues().mutex);
    // An earlier device may have had this address.
    std::erase_if(posedQueues().all,
                  [&](const auto &entry) { return entry.first.first == *device; });
    if (poses)
        posedQueues().devices.insert(*device);
    else
        posedQueues().devices.erase(*device);
    return VK_SUCCESS;
}

void getQueue(VkDevice device, uint32_t family, uint32_t index, VkQueue *queue)
{
    const std::scoped_lock lock(posedQueues().mutex);
    const bool isPosed = index > 0 && posedQueues().devices.contains(device);
    LAYER_NEXT(poseLayer(), vkGetDeviceQueue, device)(device, family, isPosed ? 0 : index, queue);
    if (isPosed)
        *queue = reinterpret_cast<VkQueue>(
            &(posedQueues().all[{device, index}] = {Layer::familyOf(device), *queue}));
}

VkResult submitToRealQueue(VkQueue queue, uint32_t count, const VkSubmitInfo *work, VkFence fence)
{
    const auto submit = LAYER_NEXT(poseLayer(), vkQueueSubmit, queue);
    const std::scoped_lock lock(posedQueues().mutex);
    for (const auto &[name, posed] : posedQueues().all) {
        if (static_cast<const void *>(&posed) == queue) {
            ++gpuControls().submissionsToOtherQueues;
            return submit(posed.real, count, work, fence);
        }
    }
    return submit(queue, count, work, fence);
}

Layer &poseLayer()
{
    static Layer &layer = *new Layer(withChainHooks<poseLayer>({
        LAYER_HOOK(vkCreateDevice, openWithOneQueue),
        LAYER_HOOK(vkGetDeviceQueue, getQueue),
        LAYER_HOOK(vkGetPhysicalDeviceQueueFamilyProperties, listFamilies),
        LAYER_HOOK(vkQueueSubmit, submitToRealQueue),
        LAYER_HOOK(vkEnumerateDeviceExtensionProperties, listExtensions),
        LAYER_HOOK(vkEnumeratePhysicalDevices, nullptr),
        LAYER_HOOK(vkGetPhysicalDeviceFeatures, getFeatures),
        LAYER_HOOK(vkGetPhysicalDeviceFeatures2, getFeatures2),
        LAYER_HOOK(vkGetPhysicalDeviceMemoryProperties, getMemory),
        LAYER_HOOK(vkGetPhysicalDeviceMemoryProperties2, getMemory2),
        LAYER_HOOK(vkGetPhysicalDeviceProperties, getProperties),
        LAYER_HOOK(vkGetPhysicalDeviceProperties2, getProperties2),
    }));
    return layer;
}

} // namespace

extern "C" [[gnu::visibility("default")]] VkResult
negotiatePoseLayer(VkNegotiateLayerInterface *interface)
{
    return negotiate(poseLayer(), *interface);
}

} // namespace onnxinfer::test
