#include "accelerators/gpu/vulkan/matrix_unit.h"

#include <algorithm>

namespace onnxinfer::gpu {
namespace {

bool hasMatrixFeatures(const Hardware &hardware)
{
    if (!std::ranges::all_of(kMatrixExtensions, [&](auto name) { return hardware.has(name); }))
        return false;
    MatrixFeatures offered;
    VkPhysicalDeviceFeatures2 features{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2,
                                       offered.chain()};
    vkGetPhysicalDeviceFeatures2(hardware.handle, &features);
    return offered.matrices.cooperativeMatrix && hardware.hasHalfArithmetic() &&
           offered.memory.vulkanMemoryModel && offered.subgroups.computeFullSubgroups;
}

int subgroupSizeOf(const Hardware &hardware)
{
    VkPhysicalDeviceSubgroupProperties subgroups{
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_PROPERTIES};
    VkPhysicalDeviceProperties2 properties{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2,
                                           &subgroups};
    vkGetPhysicalDeviceProperties2(hardware.handle, &properties);
    return int(subgroups.subgroupSize);
}

/// 0 for one that the shader cannot use.
uint32_t productsIn(const VkCooperativeMatrixPropertiesKHR &form)
{
    const auto isUsual = [](uint32_t length) { return length == 8 || length == 16; };
    const bool suits =
        form.scope == VK_SCOPE_SUBGROUP_KHR && form.AType == VK_COMPONENT_TYPE_FLOAT16_KHR &&
        form.BType == VK_COMPONENT_TYPE_FLOAT16_KHR &&
        form.CType == VK_COMPONENT_TYPE_FLOAT32_KHR &&
        form.ResultType == VK_COMPONENT_TYPE_FLOAT32_KHR && !form.saturatingAccumulation &&
        isUsual(form.MSize) && isUsual(form.NSize) && isUsual(form.KSize);
    return suits ? form.MSize * form.NSize * form.KSize : 0;
}

} // namespace

void *MatrixFeatures::chain()
{
    matrices.pNext = &memory;
    memory.pNext = &subgroups;
    return &matrices;
}

std::optional<MatrixUnit> findMatrixUnit(const Drivers &drivers, const Hardware &hardware)
{
    // A loader that is older than the extension makes this entry point anew for each instance.
    const auto list = reinterpret_cast<PFN_vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR>(
        vkGetInstanceProcAddr(drivers.instance(),
                              "vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR"));
    if (!list || !hasMatrixFeatures(hardware))
        return std::nullopt;
    const auto forms = enumerate(
        [&](uint32_t *count, auto items) {
            check(list(hardware.handle, count, items), "list the GPU's matrices");
        },
        VkCooperativeMatrixPropertiesKHR{VK_STRUCTURE_TYPE_COOPERATIVE_MATRIX_PROPERTIES_KHR});
    const auto largest = std::ranges::max_element(forms, {}, productsIn);
    if (largest == forms.end() || productsIn(*largest) == 0)
        return std::nullopt;
    return MatrixUnit{int(largest->MSize), int(largest->NSize), int(largest->KSize),
                      subgroupSizeOf(hardware)};
}

} // namespace onnxinfer::gpu
