// A Vulkan device with its queues, its memory and its pipelines.
#pragma once

#include "accelerators/gpu/target.h"
#include "accelerators/gpu/vulkan/drivers.h"

#include <atomic>
#include <functional>
#include <mutex>

VK_DEFINE_HANDLE(VmaAllocator)

namespace onnxinfer::gpu {

class Pipelines;

/// Queues of one family that take compute work, and the device that they belong to.
struct Queues {
    VkInstance instance = VK_NULL_HANDLE;
    VkPhysicalDevice hardware = VK_NULL_HANDLE;
    VkDevice device = VK_NULL_HANDLE;
    std::vector<VkQueue> handles;
    uint32_t family = 0;
    /// These three say what the device was made with, and not only what the hardware has.
    bool importsDmaBuf = false;
    bool hasHalfArithmetic = false;
    std::optional<MatrixUnit> matrixUnit;
    /// Keeps the device alive.
    std::shared_ptr<void> owner;
    /// Takes and releases the lock of whoever else submits to them. May be empty.
    std::function<void(bool locked)> setLocked;
};

/// Safe to use from any thread. Failures are DeviceFailures.
class Context {
public:
    /// The process's own device on that hardware, as Drivers::choose() numbers it.
    static std::shared_ptr<Context> open(int index);
    /// Someone else's. Callers with the same queue share one.
    static std::shared_ptr<Context> borrow(Queues queues);

    Context(std::shared_ptr<const Drivers> drivers, Queues queues);
    ~Context();

    const Hardware &hardware() const { return hardware_; }
    const VkPhysicalDeviceLimits &limits() const { return hardware_.properties.limits; }
    const Queues &queues() const { return queues_; }
    VkDevice device() const { return queues_.device; }
    const VolkDeviceTable &api() const { return api_; }
    VmaAllocator allocator() const { return allocator_.get(); }
    Pipelines &pipelines() const { return *pipelines_; }

    /// As gpu::check(), and remembers a lost device.
    void check(VkResult result, std::string_view action);
    bool isLost() const { return lost_; }
    /// The number of the queue with the least unfinished work, or else the lowest.
    size_t idlestQueue() const;
    /// It counts as unfinished until finished() is called for it, unless this throws.
    void submit(size_t queue, const VkSubmitInfo &work, VkFence fence);
    void finished(size_t queue) { --unfinished_[queue]; }

    /// How often frames or tensors have gone to the device and come back. Weights do not count.
    std::atomic<uint64_t> uploads = 0;
    std::atomic<uint64_t> downloads = 0;

private:
    std::shared_ptr<const Drivers> drivers_;
    Queues queues_;
    Hardware hardware_;
    VolkDeviceTable api_{};
    std::shared_ptr<VmaAllocator_T> allocator_;
    std::unique_ptr<Pipelines> pipelines_;
    std::mutex queueMutex_;                    // Taken before the owner's lock.
    std::vector<std::atomic<int>> unfinished_; // By queue.
    std::atomic<bool> lost_ = false;
};

/// An object of a device, which must outlive it.
template <typename Object>
class Owned {
public:
    template <typename Info>
    using Create = VkResult (*)(VkDevice, const Info *, const VkAllocationCallbacks *, Object *);
    using Destroy = void (*)(VkDevice, Object, const VkAllocationCallbacks *);

    Owned() = default;
    Owned(VkDevice device, Object object, Destroy destroy)
        : device_(device), object_(object), destroy_(destroy)
    {
    }
    template <typename Info>
    Owned(Context &context, Create<Info> create, Destroy destroy, const Info &info)
        : device_(context.device())
    {
        context.check(create(device_, &info, nullptr, &object_), "set up the GPU");
        destroy_ = destroy;
    }
    Owned(Owned &&other) noexcept { swap(other); }
    Owned &operator=(Owned &&other) noexcept
    {
        swap(other);
        return *this;
    }
    ~Owned()
    {
        if (destroy_)
            destroy_(device_, object_, nullptr);
    }

    const Object &get() const { return object_; }

private:
    void swap(Owned &other) noexcept
    {
        std::swap(device_, other.device_);
        std::swap(object_, other.object_);
        std::swap(destroy_, other.destroy_);
    }

    VkDevice device_ = VK_NULL_HANDLE;
    Object object_ = VK_NULL_HANDLE;
    Destroy destroy_ = nullptr;
};

} // namespace onnxinfer::gpu
