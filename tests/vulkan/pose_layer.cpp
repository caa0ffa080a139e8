// Describes lavapipe as other hardware. It lies below validation, which so enforces its limits.
#include "tests/vulkan/controls.h"
#include "tests/vulkan/layer.h"

#include <algorithm>
#include <cstdio>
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
                          name == VK_KHR_PUSH_DESCRIPTOR_EXTENSION_NAME));
    });
    return answerWith(all, count, items);
}

Layer &poseLayer()
{
    static Layer &layer = *new Layer(withChainHooks<poseLayer>({
        LAYER_HOOK(vkEnumerateDeviceExtensionProperties, listExtensions),
        LAYER_HOOK(vkEnumeratePhysicalDevices, nullptr),
        LAYER_HOOK(vkGetPhysicalDeviceFeatures, getFeatures),
        LAYER_HOOK(vkGetPhysicalDeviceFeatures2, getFeatures2),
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
