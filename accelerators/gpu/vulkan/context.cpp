#include "accelerators/gpu/vulkan/context.h"

#include "accelerators/gpu/vulkan/matrix_unit.h"
#include "accelerators/gpu/vulkan/pipelines.h"
#include "engine/base/memory_quota.h"

#include <algorithm>
#include <map>
#include <vk_mem_alloc.h>

namespace onnxinfer::gpu {
namespace {

constexpr std::array kDmaBufExtensions{VK_KHR_EXTERNAL_MEMORY_FD_EXTENSION_NAME,
                                       VK_EXT_EXTERNAL_MEMORY_DMA_BUF_EXTENSION_NAME};

/// One frame leaves much of a large GPU idle, and all of it while tensors cross the bus.
constexpr uint32_t kMostQueues = 4;

/// A family that only computes has queues that run side by side, and keeps off the display's.
uint32_t familyFor(const Hardware &hardware)
{
    const auto merit = [](const VkQueueFamilyProperties &family) {
        return std::pair((family.queueFlags & VK_QUEUE_COMPUTE_BIT) != 0,
                         (family.queueFlags & VK_QUEUE_GRAPHICS_BIT) == 0);
    };
    return uint32_t(std::ranges::max_element(hardware.queueFamilies, {}, merit) -
                    hardware.queueFamilies.begin());
}

Queues createQueues(const Drivers &drivers, const Hardware &hardware)
{
    Queues queues{
        .instance = drivers.instance(),
        .hardware = hardware.handle,
        .family = familyFor(hardware),
        .importsDmaBuf = std::ranges::all_of(kDmaBufExtensions,
                                             [&](const char *name) { return hardware.has(name); }),
        .hasHalfArithmetic = hardware.hasHalfArithmetic(),
        .matrixUnit = findMatrixUnit(drivers, hardware),
    };
    std::vector<const char *> extensions;
    if (queues.importsDmaBuf)
        extensions.assign(kDmaBufExtensions.begin(), kDmaBufExtensions.end());
    if (queues.importsDmaBuf && hardware.has(VK_EXT_QUEUE_FAMILY_FOREIGN_EXTENSION_NAME))
        extensions.push_back(VK_EXT_QUEUE_FAMILY_FOREIGN_EXTENSION_NAME);
    if (queues.hasHalfArithmetic)
        extensions.push_back(VK_KHR_SHADER_FLOAT16_INT8_EXTENSION_NAME);
    if (queues.matrixUnit)
        extensions.insert(extensions.end(), kMatrixExtensions.begin(), kMatrixExtensions.end());
    MatrixFeatures matrices;
    const VkPhysicalDeviceShaderFloat16Int8Features halves{
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_FLOAT16_INT8_FEATURES,
        .pNext = queues.matrixUnit ? matrices.chain() : nullptr,
        .shaderFloat16 = VK_TRUE};

    const uint32_t count = std::min(kMostQueues, hardware.queueFamilies[queues.family].queueCount);
    const std::vector<float> priorities(count, 1);
    const VkDeviceQueueCreateInfo queueInfo{.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                            .queueFamilyIndex = queues.family,
                                            .queueCount = count,
                                            .pQueuePriorities = priorities.data()};
    const VkDeviceCreateInfo info{.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                                  .pNext = queues.hasHalfArithmetic ? &halves : nullptr,
                                  .queueCreateInfoCount = 1,
                                  .pQueueCreateInfos = &queueInfo,
                                  .enabledExtensionCount = uint32_t(extensions.size()),
                                  .ppEnabledExtensionNames = extensions.data()};
    check(vkCreateDevice(hardware.handle, &info, nullptr, &queues.device),
          "open " + hardware.name());

    VolkDeviceTable api{};
    volkLoadDeviceTable(&api, queues.device);
    queues.owner = {queues.device,
                    [destroy = api.vkDestroyDevice](VkDevice device) { destroy(device, nullptr); }};
    for (uint32_t i = 0; i < count; ++i)
        api.vkGetDeviceQueue(queues.device, queues.family, i, &queues.handles.emplace_back());
    return queues;
}

std::shared_ptr<VmaAllocator_T> createAllocator(const Queues &queues)
{
    const VmaVulkanFunctions functions{vkGetInstanceProcAddr, vkGetDeviceProcAddr};
    const VmaAllocatorCreateInfo info{.physicalDevice = queues.hardware,
                                      .device = queues.device,
                                      // The usual 256 MiB would be much of a small board's memory.
                                      .preferredLargeHeapBlockSize = mebibytes(64),
                                      .pVulkanFunctions = &functions,
                                      .instance = queues.instance};
    VmaAllocator allocator = nullptr;
    check(vmaCreateAllocator(&info, &allocator), "set up the GPU's memory");
    return {allocator, vmaDestroyAllocator};
}

/// The context that is known by `key`, unless it is gone or lost.
std::shared_ptr<Context> sharedContext(const void *key,
                                       const std::function<std::shared_ptr<Context>()> &create)
{
    static std::mutex mutex;
    static std::map<const void *, std::weak_ptr<Context>> known;
    const std::scoped_lock lock(mutex);
    std::erase_if(known, [](const auto &entry) { return entry.second.expired(); });
    auto context = known[key].lock();
    if (!context || context->isLost())
        known[key] = context = create();
    return context;
}

} // namespace

std::shared_ptr<Context> Context::open(int index)
{
    const auto drivers = Drivers::shared();
    const Hardware hardware = drivers->choose(index);
    return sharedContext(hardware.handle, [&] {
        return std::make_shared<Context>(drivers, createQueues(*drivers, hardware));
    });
}

std::shared_ptr<Context> Context::borrow(Queues queues)
{
    return sharedContext(queues.handles.at(0), [&] {
        return std::make_shared<Context>(Drivers::shared(), std::move(queues));
    });
}

Context::Context(std::shared_ptr<const Drivers> drivers, Queues queues)
    : drivers_(std::move(drivers)), queues_(std::move(queues)),
      hardware_(Hardware::of(queues_.hardware)), allocator_(createAllocator(queues_)),
      unfinished_(queues_.handles.size())
{
    volkLoadDeviceTable(&api_, queues_.device);
    pipelines_ = std::make_unique<Pipelines>(*this);
}

Context::~Context() = default;

void Context::check(VkResult result, std::string_view action)
{
    if (result == VK_ERROR_DEVICE_LOST)
        lost_ = true;
    gpu::check(result, action);
}

size_t Context::idlestQueue() const
{
    const auto load = [](const std::atomic<int> &count) { return count.load(); };
    return std::ranges::min_element(unfinished_, {}, load) - unfinished_.begin();
}

void Context::submit(size_t queue, const VkSubmitInfo &work, VkFence fence)
{
    VkResult result = VK_ERROR_DEVICE_LOST;
    if (!lost_) {
        const std::scoped_lock lock(queueMutex_);
        if (queues_.setLocked)
            queues_.setLocked(true);
        result = api_.vkQueueSubmit(queues_.handles[queue], 1, &work, fence);
        if (queues_.setLocked)
            queues_.setLocked(false);
    }
    check(result, "give work to the GPU");
    ++unfinished_[queue];
}

} // namespace onnxinfer::gpu
