#include "accelerators/gpu/vulkan/buffer.h"

#include "accelerators/gpu/vulkan/commands.h"

#include <fmt/core.h>

#include <algorithm>
#include <vk_mem_alloc.h>

namespace onnxinfer::gpu {
namespace {

VmaAllocationCreateInfo placementFor(Buffer::Use use)
{
    if (use == Buffer::Use::Device)
        return {.usage = VMA_MEMORY_USAGE_AUTO_PREFER_DEVICE};
    if (use == Buffer::Use::Upload)
        return {.flags = VMA_ALLOCATION_CREATE_HOST_ACCESS_SEQUENTIAL_WRITE_BIT |
                         VMA_ALLOCATION_CREATE_MAPPED_BIT,
                .usage = VMA_MEMORY_USAGE_AUTO_PREFER_HOST};
    // Left to choose, VMA before 3.1 insists on cached memory, which a Raspberry Pi lacks.
    return {.flags = VMA_ALLOCATION_CREATE_MAPPED_BIT,
            .requiredFlags = VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT,
            .preferredFlags = VK_MEMORY_PROPERTY_HOST_CACHED_BIT};
}

void copyAndWait(const Buffer &subject, const Range &from, const Range &to)
{
    runOnce(subject.context(), subject.queue(),
            [&](Commands &commands) { commands.copy(from, to); });
}

} // namespace

Buffer::Buffer(std::shared_ptr<Context> context, size_t size, Use use)
    : context_(std::move(context)), size_(std::max<size_t>(size, 1)), charge_(size_)
{
    const VkBufferCreateInfo info{.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                                  .size = size_,
                                  .usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT |
                                           VK_BUFFER_USAGE_TRANSFER_SRC_BIT |
                                           VK_BUFFER_USAGE_TRANSFER_DST_BIT};
    const VmaAllocationCreateInfo placement = placementFor(use);
    VmaAllocationInfo allocated{};
    context_->check(vmaCreateBuffer(context_->allocator(), &info, &placement, &buffer_,
                                    &allocation_, &allocated),
                    fmt::format("allocate {} MiB", inMebibytes(size_)));
    mapped_ = static_cast<std::byte *>(allocated.pMappedData);
}

Buffer::~Buffer()
{
    vmaDestroyBuffer(context_->allocator(), buffer_, allocation_);
}

void Buffer::flush() const
{
    context_->check(vmaFlushAllocation(context_->allocator(), allocation_, 0, VK_WHOLE_SIZE),
                    "write the GPU's memory");
}

void Buffer::invalidate() const
{
    context_->check(vmaInvalidateAllocation(context_->allocator(), allocation_, 0, VK_WHOLE_SIZE),
                    "read the GPU's memory");
}

void Buffer::write(size_t offset, std::span<const std::byte> bytes) const
{
    if (bytes.empty())
        return;
    const Buffer staging(context_, bytes.size(), Use::Upload);
    std::ranges::copy(bytes, staging.mapped());
    staging.flush();
    copyAndWait(*this, staging.whole(), range(offset, bytes.size()));
}

void Buffer::read(size_t offset, std::span<std::byte> bytes) const
{
    if (bytes.empty())
        return;
    const Buffer staging(context_, bytes.size(), Use::Download);
    copyAndWait(*this, range(offset, bytes.size()), staging.whole());
    staging.invalidate();
    std::copy_n(staging.mapped(), bytes.size(), bytes.data());
}

} // namespace onnxinfer::gpu
