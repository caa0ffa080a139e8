// What a device needs in order to run matrices.comp.
#pragma once

#include "accelerators/gpu/target.h"
#include "accelerators/gpu/vulkan/drivers.h"

#include <array>

namespace onnxinfer::gpu {

/// Besides that of float16 arithmetic.
constexpr std::array kMatrixExtensions{VK_KHR_COOPERATIVE_MATRIX_EXTENSION_NAME,
                                       VK_KHR_VULKAN_MEMORY_MODEL_EXTENSION_NAME,
                                       VK_EXT_SUBGROUP_SIZE_CONTROL_EXTENSION_NAME};

/// The features that go with those extensions, all switched on.
struct MatrixFeatures {
    VkPhysicalDeviceCooperativeMatrixFeaturesKHR matrices{
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_COOPERATIVE_MATRIX_FEATURES_KHR,
        .cooperativeMatrix = VK_TRUE};
    VkPhysicalDeviceVulkanMemoryModelFeatures memory{
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_MEMORY_MODEL_FEATURES,
        .vulkanMemoryModel = VK_TRUE};
    VkPhysicalDeviceSubgroupSizeControlFeatures subgroups{
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_SIZE_CONTROL_FEATURES,
        .computeFullSubgroups = VK_TRUE};

    /// Links them, for a pNext.
    void *chain();
};

/// The largest that the hardware has, if it has all that goes with one.
std::optional<MatrixUnit> findMatrixUnit(const Drivers &drivers, const Hardware &hardware);

} // namespace onnxinfer::gpu
