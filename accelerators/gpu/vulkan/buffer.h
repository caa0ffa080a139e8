// Memory that shaders read and write.
#pragma once

#include "accelerators/gpu/vulkan/context.h"
#include "engine/base/device_bytes.h"
#include "engine/base/memory_quota.h"

VK_DEFINE_HANDLE(VmaAllocation)

namespace onnxinfer::gpu {

/// Some bytes of a buffer.
using Range = VkDescriptorBufferInfo;

/// It counts against the quota that is in force. Its owner keeps it until the GPU is done with it.
class Buffer {
public:
    enum class Use : uint8_t {
        Device,
        Upload,   ///< The host fills it.
        Download, ///< The host reads it.
    };

    Buffer(std::shared_ptr<Context> context, size_t size, Use use = Use::Device);
    ~Buffer();
    Buffer(const Buffer &) = delete;
    Buffer &operator=(const Buffer &) = delete;

    const std::shared_ptr<Context> &context() const { return context_; }
    size_t size() const { return size_; }
    Range range(size_t offset, size_t size) const { return {buffer_, offset, size}; }
    Range whole() const { return range(0, size_); }

    /// Only for uploads and downloads. flush() follows writing, and invalidate() precedes reading.
    std::byte *mapped() const { return mapped_; }
    void flush() const;
    void invalidate() const;

    /// The queue whose work may still be writing it. Whoever submits such work and does not wait
    /// says so, and readers then follow on that queue.
    size_t queue() const { return queue_; }
    void setQueue(size_t queue) const { queue_ = queue; }

    /// For any use. These come after all work that has been submitted to that queue, and wait.
    void write(size_t offset, std::span<const std::byte> bytes) const;
    void read(size_t offset, std::span<std::byte> bytes) const;

private:
    std::shared_ptr<Context> context_;
    size_t size_;
    Charge charge_;
    VkBuffer buffer_ = VK_NULL_HANDLE;
    VmaAllocation allocation_ = nullptr;
    std::byte *mapped_ = nullptr;
    mutable std::atomic<size_t> queue_ = 0;
};

/// Where a tensor lies on a GPU.
struct BufferBytes final : DeviceBytes {
    BufferBytes(std::shared_ptr<const Buffer> buffer, size_t offset)
        : buffer(std::move(buffer)), offset(offset)
    {
    }

    void read(std::span<std::byte> destination) const override
    {
        buffer->read(offset, destination);
        ++buffer->context()->downloads;
    }

    std::shared_ptr<const Buffer> buffer;
    size_t offset;
};

} // namespace onnxinfer::gpu
