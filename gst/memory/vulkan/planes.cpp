#include "gst/memory/vulkan/planes.h"

namespace onnxinfer::gst {
namespace {

/// From a plane's start to the end of its last colour sample; 0 for a plane of alpha.
size_t colorBytes(const GstVideoInfo &info, unsigned plane)
{
    const GstVideoFormatInfo &format = *info.finfo;
    size_t bytes = 0;
    for (unsigned c = 0; c < colorComponents(format); ++c) {
        if (format.plane[c] != plane)
            continue;
        const size_t lastSample =
            componentOffset(format, c) +
            size_t(GST_VIDEO_INFO_COMP_HEIGHT(&info, c) - 1) * info.stride[plane] +
            size_t(GST_VIDEO_INFO_COMP_WIDTH(&info, c) - 1) * format.pixel_stride[c];
        bytes = std::max(bytes, lastSample + (format.depth[c] > 8 ? 2 : 1));
    }
    return bytes;
}

} // namespace

gpu::Frame Planes::toFrame() const
{
    gpu::Frame frame{.format = frameFormat(info), .planes = planes, .owner = owner};
    for (unsigned c = 0; c < colorComponents(*info.finfo); ++c)
        frame.starts[c] = {info.finfo->plane[c], componentOffset(*info.finfo, c)};
    return frame;
}

std::optional<Planes> mappedPlanes(const GstVideoFrame &mapped)
{
    Planes found{mapped.info};
    for (unsigned plane = 0; plane < GST_VIDEO_FRAME_N_PLANES(&mapped); ++plane) {
        if (mapped.info.stride[plane] < 0)
            return std::nullopt;
        found.planes.push_back(
            {static_cast<const std::byte *>(mapped.data[plane]), colorBytes(mapped.info, plane)});
    }
    return found;
}

std::optional<PlaneBytes> findPlane(const GstVideoInfo &stored, GstBuffer *frame, unsigned plane)
{
    guint index = 0;
    guint count = 0;
    gsize skip = 0;
    if (stored.stride[plane] <= 0 ||
        !gst_buffer_find_memory(frame, stored.offset[plane], 1, &index, &count, &skip))
        return std::nullopt;
    GstMemory *memory = gst_buffer_peek_memory(frame, index);
    // The last row need not have its padding.
    const size_t size =
        std::min(memory->size - skip,
                 size_t(GST_VIDEO_INFO_COMP_HEIGHT(&stored, firstComponent(stored, plane))) *
                     stored.stride[plane]);
    if (size < colorBytes(stored, plane))
        return std::nullopt;
    return PlaneBytes{memory, memory->offset + skip, size};
}

unsigned firstComponent(const GstVideoInfo &info, unsigned plane)
{
    return std::ranges::find(info.finfo->plane, plane) - info.finfo->plane;
}

std::shared_ptr<const void> holdMemories(GstBuffer *frame)
{
    auto memories = std::make_shared<std::vector<MiniObjectPtr<GstMemory>>>();
    for (guint i = 0; i < gst_buffer_n_memory(frame); ++i)
        memories->push_back(ref(gst_buffer_peek_memory(frame, i)));
    return memories;
}

} // namespace onnxinfer::gst
