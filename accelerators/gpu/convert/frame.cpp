#include "accelerators/gpu/convert/frame.h"

#include <algorithm>

namespace onnxinfer::gpu {
namespace {

/// A copy from an image begins at a whole word and a whole texel, of 1 to 8 bytes.
constexpr size_t kPlaneAlignment = 48;
/// An image of odd width lacks the chroma of a packed row's last pixel.
constexpr size_t kPlaneSlack = 4;

constexpr VkAccessFlags kAnyAccess = VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT;

/// The owner's work may be in any stage, while Commands knows only of its own.
void fenceOff(const Context &context, const Commands &commands,
              std::span<const VkImageMemoryBarrier> images = {})
{
    const VkMemoryBarrier memory{VK_STRUCTURE_TYPE_MEMORY_BARRIER, nullptr,
                                 VK_ACCESS_MEMORY_WRITE_BIT, kAnyAccess};
    context.api().vkCmdPipelineBarrier(commands.handle(), VK_PIPELINE_STAGE_ALL_COMMANDS_BIT,
                                       VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, 0, 1, &memory, 0,
                                       nullptr, uint32_t(images.size()), images.data());
}

/// Into the layout for copying, once for each image, since several planes may share one.
std::vector<VkImageMemoryBarrier> transitionsOf(const Frame &frame)
{
    std::vector<VkImageMemoryBarrier> transitions;
    for (const Plane &plane : frame.planes) {
        const auto *from = std::get_if<Plane::InImage>(&plane.place);
        if (!from || std::ranges::count(transitions, from->image, &VkImageMemoryBarrier::image) > 0)
            continue;
        transitions.push_back({.sType = VK_STRUCTURE_TYPE_IMAGE_MEMORY_BARRIER,
                               .srcAccessMask = VK_ACCESS_MEMORY_WRITE_BIT,
                               .dstAccessMask = kAnyAccess,
                               .oldLayout = from->layout,
                               .newLayout = VK_IMAGE_LAYOUT_TRANSFER_SRC_OPTIMAL,
                               .srcQueueFamilyIndex = VK_QUEUE_FAMILY_IGNORED,
                               .dstQueueFamilyIndex = VK_QUEUE_FAMILY_IGNORED,
                               .image = from->image,
                               .subresourceRange = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 1, 0, 1}});
    }
    return transitions;
}

void copyPlane(const Context &context, const Plane &plane, const Range &to, Commands &commands)
{
    if (const auto *plain = std::get_if<Plane::InBuffer>(&plane.place))
        return commands.copy({plain->buffer, plain->offset, plane.size}, to);
    if (const auto *imported = std::get_if<Plane::InDmaBuf>(&plane.place))
        return imported->buffer->copy(imported->offset, to, commands);
    const auto &from = std::get<Plane::InImage>(plane.place);
    const VkBufferImageCopy region{.bufferOffset = to.offset,
                                   .imageSubresource = {from.aspect, 0, 0, 1},
                                   .imageExtent = from.extent};
    context.api().vkCmdCopyImageToBuffer(
        commands.handle(), from.image, VK_IMAGE_LAYOUT_TRANSFER_SRC_OPTIMAL, to.buffer, 1, &region);
}

} // namespace

bool Frame::isReference() const
{
    return std::ranges::any_of(planes, [](const Plane &plane) {
        const auto *image = std::get_if<Plane::InImage>(&plane.place);
        return image && image->isReference;
    });
}

size_t Frame::offsetOf(size_t plane) const
{
    size_t blocks = 0;
    for (size_t i = 0; i < plane; ++i)
        blocks += (planes[i].size + kPlaneSlack - 1) / kPlaneAlignment + 1;
    return blocks * kPlaneAlignment;
}

void gatherFromHost(const Frame &frame, const Buffer &to)
{
    for (size_t i = 0; i < frame.planes.size(); ++i) {
        const Plane &plane = frame.planes[i];
        std::copy_n(std::get<const std::byte *>(plane.place), plane.size,
                    to.mapped() + frame.offsetOf(i));
    }
    to.flush();
}

void gatherOnDevice(const Frame &frame, const Buffer &to, Commands &commands)
{
    const Context &context = *to.context();
    std::vector<VkImageMemoryBarrier> transitions = transitionsOf(frame);
    fenceOff(context, commands, transitions);
    for (size_t i = 0; i < frame.planes.size(); ++i) {
        const Plane &plane = frame.planes[i];
        copyPlane(context, plane, to.range(frame.offsetOf(i), plane.size), commands);
    }
    for (VkImageMemoryBarrier &transition : transitions)
        std::swap(transition.oldLayout, transition.newLayout);
    fenceOff(context, commands, transitions);
}

std::unique_ptr<Buffer> download(const std::shared_ptr<Context> &context, const Frame &frame)
{
    auto pixels = std::make_unique<Buffer>(context, frame.gatheredSize(), Buffer::Use::Download);
    runOnce(context, kQueueOfFrames,
            [&](Commands &commands) { gatherOnDevice(frame, *pixels, commands); });
    pixels->invalidate();
    ++context->downloads;
    return pixels;
}

} // namespace onnxinfer::gpu
