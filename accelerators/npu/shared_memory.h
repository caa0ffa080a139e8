// Memory that the worker can map too.
#pragma once

#include "accelerators/npu/descriptor.h"
#include "engine/base/memory_quota.h"
#include "engine/runtime/memory_domain.h"

#include <algorithm>

namespace onnxinfer::npu {

/// A dma-buf where the system has a heap of them, else a memfd. Neither can be shrunk under us.
/// It counts against the quota that is in force.
class SharedMemory {
public:
    /// Throws DeviceFailure.
    explicit SharedMemory(size_t size);
    ~SharedMemory();
    SharedMemory(const SharedMemory &) = delete;
    SharedMemory &operator=(const SharedMemory &) = delete;

    int descriptor() const { return file_.get(); }
    std::span<std::byte> bytes() const { return bytes_; }

private:
    Charge charge_;
    Descriptor file_;
    std::span<std::byte> bytes_;
};

/// Where a tensor lies in shared memory.
struct SharedBytes final : DeviceBytes {
    SharedBytes(std::shared_ptr<const SharedMemory> memory, size_t offset)
        : memory(std::move(memory)), offset(offset)
    {
    }

    void read(std::span<std::byte> destination) const override
    {
        std::ranges::copy(memory->bytes().subspan(offset, destination.size()), destination.begin());
    }

    std::shared_ptr<const SharedMemory> memory;
    size_t offset;
};

constexpr const char *kTensorFeature = "memory:SharedTensor";

/// The one that all workers have in common.
Domain sharedDomain();

} // namespace onnxinfer::npu
