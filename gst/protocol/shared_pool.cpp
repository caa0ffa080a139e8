#include "gst/protocol/shared_pool.h"

#include <atomic>

namespace onnxinfer::gst {
namespace {

/// Each holds a file descriptor, and a queue may hold any number of buffers.
constexpr size_t kMostSharedMemories = 32;

} // namespace

std::shared_ptr<const npu::SharedMemory> SharedPool::acquire(size_t size)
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
        return memories_.emplace_back(std::make_shared<const npu::SharedMemory>(capacity_));
    } catch (const DeviceFailure &) {
        return nullptr;
    }
}

} // namespace onnxinfer::gst
