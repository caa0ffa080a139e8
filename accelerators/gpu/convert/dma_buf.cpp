#include "accelerators/gpu/convert/dma_buf.h"

#include <bit>
#include <fcntl.h>
#include <unistd.h>

namespace onnxinfer::gpu {
namespace {

constexpr auto kDmaBufHandle = VK_EXTERNAL_MEMORY_HANDLE_TYPE_DMA_BUF_BIT_EXT;

} // namespace

std::shared_ptr<const DmaBuf> DmaBuf::import(const std::shared_ptr<Context> &context, int fd,
                                             size_t size)
{
    DmaBuf imported(context);
    if (!context->queues().importsDmaBuf || !imported.create(size) || !imported.bind(fd))
        return nullptr;
    return std::make_shared<const DmaBuf>(std::move(imported));
}

bool DmaBuf::create(size_t size)
{
    const VolkDeviceTable &api = context_->api();
    const VkExternalMemoryBufferCreateInfo external{
        .sType = VK_STRUCTURE_TYPE_EXTERNAL_MEMORY_BUFFER_CREATE_INFO,
        .handleTypes = kDmaBufHandle};
    const VkBufferCreateInfo info{.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                                  .pNext = &external,
                                  .size = size,
                                  .usage = VK_BUFFER_USAGE_TRANSFER_SRC_BIT};
    VkBuffer buffer = VK_NULL_HANDLE;
    if (api.vkCreateBuffer(context_->device(), &info, nullptr, &buffer) != VK_SUCCESS)
        return false;
    buffer_ = {context_->device(), buffer, api.vkDestroyBuffer};
    return true;
}

bool DmaBuf::bind(int fd)
{
    const VolkDeviceTable &api = context_->api();
    VkDevice device = context_->device();
    VkMemoryRequirements needs{};
    api.vkGetBufferMemoryRequirements(device, buffer_.get(), &needs);
    VkMemoryFdPropertiesKHR offered{.sType = VK_STRUCTURE_TYPE_MEMORY_FD_PROPERTIES_KHR};
    if (api.vkGetMemoryFdPropertiesKHR(device, kDmaBufHandle, fd, &offered) != VK_SUCCESS)
        return false;
    const uint32_t types = needs.memoryTypeBits & offered.memoryTypeBits;
    if (types == 0 || lseek(fd, 0, SEEK_END) < off_t(needs.size))
        return false;

    // Some drivers import nothing else, and all allow it.
    const VkMemoryDedicatedAllocateInfo dedicated{
        .sType = VK_STRUCTURE_TYPE_MEMORY_DEDICATED_ALLOCATE_INFO, .buffer = buffer_.get()};
    const VkImportMemoryFdInfoKHR source{VK_STRUCTURE_TYPE_IMPORT_MEMORY_FD_INFO_KHR, &dedicated,
                                         kDmaBufHandle, fcntl(fd, F_DUPFD_CLOEXEC, 0)};
    if (source.fd < 0)
        return false;
    const VkMemoryAllocateInfo info{VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, &source, needs.size,
                                    uint32_t(std::countr_zero(types))};
    VkDeviceMemory memory = VK_NULL_HANDLE;
    // The driver owns the duplicate only if this succeeds.
    if (api.vkAllocateMemory(device, &info, nullptr, &memory) != VK_SUCCESS) {
        close(source.fd);
        return false;
    }
    memory_ = {device, memory, api.vkFreeMemory};
    return api.vkBindBufferMemory(device, buffer_.get(), memory, 0) == VK_SUCCESS;
}

void DmaBuf::copy(size_t offset, const Range &to, Commands &commands) const
{
    const auto handOver = [&](uint32_t giver, uint32_t taker) {
        const VkBufferMemoryBarrier barrier{.sType = VK_STRUCTURE_TYPE_BUFFER_MEMORY_BARRIER,
                                            .dstAccessMask = VK_ACCESS_TRANSFER_READ_BIT,
                                            .srcQueueFamilyIndex = giver,
                                            .dstQueueFamilyIndex = taker,
                                            .buffer = buffer_.get(),
                                            .size = VK_WHOLE_SIZE};
        context_->api().vkCmdPipelineBarrier(commands.handle(), VK_PIPELINE_STAGE_TRANSFER_BIT,
                                             VK_PIPELINE_STAGE_TRANSFER_BIT, 0, 0, nullptr, 1,
                                             &barrier, 0, nullptr);
    };
    // A camera or a decoder is another device. "External" covers only this driver's own queues, and
    // is the nearest that some drivers have.
    const uint32_t writer = context_->hardware().has(VK_EXT_QUEUE_FAMILY_FOREIGN_EXTENSION_NAME)
                                ? VK_QUEUE_FAMILY_FOREIGN_EXT
                                : VK_QUEUE_FAMILY_EXTERNAL;
    handOver(writer, context_->queues().family);
    commands.copy({buffer_.get(), offset, to.range}, to);
    handOver(context_->queues().family, writer);
}

} // namespace onnxinfer::gpu
