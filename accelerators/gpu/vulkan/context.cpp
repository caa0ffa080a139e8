#include "accelerators/gpu/vulkan/context.h"

#include "accelerators/gpu/vulkan/pipelines.h"
#include "engine/base/budget.h"

#include <algorithm>
#include <map>
#include <vk_mem_alloc.h>

namespace onnxinfer::gpu {
namespace {

constexpr std::array kDmaBufExtensions{VK_KHR_EXTERNAL_MEMORY_FD_EXTENSION_NAME,
                                       VK_EXT_EXTERNAL_MEMORY_DMA_BUF_EXTENSION_NAME};

Queue createQueue(const Drivers &drivers, const Hardware &hardware)
{
    const auto family = std::ranges::find_if(hardware.queueFamilies, [](const auto &candidate) {
        return (candidate.queueFlags & VK_QUEUE_COMPUTE_BIT) != 0;
    });
    Queue queue{
        .instance = drivers.instance(),
        .hardware = hardware.handle,
        .family = uint32_t(family - hardware.queueFamilies.begin()),
        .importsDmaBuf = std::ranges::all_of(kDmaBufExtensions,
                                             [&](const char *name) { return hardware.has(name); }),
    };

    const float priority = 1;
    const VkDeviceQueueCreateInfo queueInfo{.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                            .queueFamilyIndex = queue.family,
                                            .queueCount = 1,
                                            .pQueuePriorities = &priority};
    const VkDeviceCreateInfo info{.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                                  .queueCreateInfoCount = 1,
                                  .pQueueCreateInfos = &queueInfo,
                                  .enabledExtensionCount =
                                      queue.importsDmaBuf ? uint32_t(kDmaBufExtensions.size()) : 0,
                                  .ppEnabledExtensionNames = kDmaBufExtensions.data()};
    check(vkCreateDevice(hardware.handle, &info, nullptr, &queue.device),
          "open " + hardware.name());

    VolkDeviceTable api{};
    volkLoadDeviceTable(&api, queue.device);
    queue.owner = {queue.device,
                   [destroy = api.vkDestroyDevice](VkDevice device) { destroy(device, nullptr); }};
    api.vkGetDeviceQueue(queue.device, queue.family, 0, &queue.handle);
    return queue;
}

std::shared_ptr<VmaAllocator_T> createAllocator(const Queue &queue)
{
    const VmaVulkanFunctions functions{vkGetInstanceProcAddr, vkGetDeviceProcAddr};
    const VmaAllocatorCreateInfo info{.physicalDevice = queue.hardware,
                                      .device = queue.device,
                                      // The usual 256 MiB would be much of a small board's memory.
                                      .preferredLargeHeapBlockSize = mebibytes(64),
                                      .pVulkanFunctions = &functions,
                                      .instance = queue.instance};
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
        return std::make_shared<Context>(drivers, createQueue(*drivers, hardware));
    });
}

std::shared_ptr<Context> Context::borrow(Queue queue)
{
    return sharedContext(queue.handle, [&] {
        return std::make_shared<Context>(Drivers::shared(), std::move(queue));
    });
}

Context::Context(std::shared_ptr<const Drivers> drivers, Queue queue)
    : drivers_(std::move(drivers)), queue_(std::move(queue)),
      hardware_(Hardware::of(queue_.hardware)), allocator_(createAllocator(queue_))
{
    volkLoadDeviceTable(&api_, queue_.device);
    pipelines_ = std::make_unique<Pipelines>(*this);
}

Context::~Context() = default;

void Context::check(VkResult result, std::string_view action)
{
    if (result == VK_ERROR_DEVICE_LOST)
        lost_ = true;
    gpu::check(result, action);
}

void Context::submit(const VkSubmitInfo &work, VkFence fence)
{
    VkResult result = VK_ERROR_DEVICE_LOST;
    if (!lost_) {
        const std::scoped_lock lock(queueMutex_);
        if (queue_.setLocked)
            queue_.setLocked(true);
        result = api_.vkQueueSubmit(queue_.handle, 1, &work, fence);
        if (queue_.setLocked)
            queue_.setLocked(false);
    }
    check(result, "give work to the GPU");
}

} // namespace onnxinfer::gpu
