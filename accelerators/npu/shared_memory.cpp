#include "accelerators/npu/shared_memory.h"

#include "engine/base/tensor.h"

#include <fcntl.h>
#include <linux/dma-heap.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

namespace onnxinfer::npu {
namespace {

Descriptor fromHeap(size_t size)
{
    const Descriptor heap(open("/dev/dma_heap/system", O_RDONLY | O_CLOEXEC));
    dma_heap_allocation_data request{.len = size, .fd_flags = O_RDWR | O_CLOEXEC};
    return Descriptor(
        heap && ioctl(heap.get(), DMA_HEAP_IOCTL_ALLOC, &request) == 0 ? int(request.fd) : -1);
}

Descriptor sealedFile(size_t size)
{
    Descriptor file(memfd_create("onnxinfer-tensors", MFD_CLOEXEC | MFD_ALLOW_SEALING));
    requireSystem(file && ftruncate(file.get(), off_t(size)) == 0 &&
                      fcntl(file.get(), F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) ==
                          0,
                  "allocate shared memory");
    return file;
}

} // namespace

SharedMemory::SharedMemory(size_t size) : charge_(size), file_(fromHeap(size + kTensorSlack))
{
    if (!file_)
        file_ = sealedFile(size + kTensorSlack);
    void *start =
        mmap(nullptr, size + kTensorSlack, PROT_READ | PROT_WRITE, MAP_SHARED, file_.get(), 0);
    requireSystem(start != MAP_FAILED, "map shared memory");
    bytes_ = {static_cast<std::byte *>(start), size};
}

SharedMemory::~SharedMemory()
{
    munmap(bytes_.data(), bytes_.size() + kTensorSlack);
}

namespace {

/// Memory returns when the last of its other holders lets go, so that a worker has few to map, and
/// maps each once.
class SharedPool final : public TensorAllocator {
public:
    DeviceTensors allocate(size_t size, const std::function<void(std::byte *)> &fill) override
    {
        const auto memory = acquire(size);
        if (!memory)
            return {};
        fill(memory->bytes().data());
        return [memory](size_t offset) { return std::make_shared<SharedBytes>(memory, offset); };
    }

private:
    /// Each holds a file descriptor, and a queue may hold any number of buffers.
    static constexpr size_t kMostSharedMemories = 32;

    std::shared_ptr<const SharedMemory> acquire(size_t size)
    {
        if (size > capacity_) {
            // The number of crops creeps up.
            capacity_ = std::max(size, capacity_ + capacity_ / 2);
            memories_.clear();
        }
        for (const auto &memory : memories_) {
            if (memory.use_count() == 1) {
                std::atomic_thread_fence(std::memory_order_acquire);
                return memory;
            }
        }
        if (memories_.size() == kMostSharedMemories)
            return nullptr;
        try {
            return memories_.emplace_back(std::make_shared<const SharedMemory>(capacity_));
        } catch (const DeviceFailure &) {
            return nullptr;
        }
    }

    std::vector<std::shared_ptr<const SharedMemory>> memories_;
    size_t capacity_ = 0;
};

class SharedDomain final : public MemoryDomain {
    const char *capsFeature() const override { return kTensorFeature; }
    std::unique_ptr<TensorAllocator> createAllocator() const override
    {
        return std::make_unique<SharedPool>();
    }
};

} // namespace

Domain sharedDomain()
{
    static const Domain domain = std::make_shared<SharedDomain>();
    return domain;
}

} // namespace onnxinfer::npu
