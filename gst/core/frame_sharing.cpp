#include "gst/core/frame_sharing.h"

#include <gst/video/video.h>

namespace onnxinfer::gst {
namespace {

bool isShareable(GstMemory *memory)
{
    if (!gst_memory_lock(memory, GST_LOCK_FLAG_EXCLUSIVE))
        return false;
    gst_memory_unlock(memory, GST_LOCK_FLAG_EXCLUSIVE);
    return true;
}

/// Keeps a frame from its pool, and one of its memories mapped.
struct Loan {
    ~Loan()
    {
        if (map.memory)
            gst_memory_unmap(map.memory, &map);
    }

    BufferPtr frame;
    GstMapInfo map{};
};

/// Null if `memory` cannot be mapped.
GstMemory *readOnlyView(GstBuffer *frame, GstMemory *memory)
{
    auto loan = std::make_unique<Loan>(ref(frame));
    if (!gst_memory_map(memory, &loan->map, GST_MAP_READ))
        return nullptr;
    const GstMapInfo map = loan->map;
    return gst_memory_new_wrapped(GST_MEMORY_FLAG_READONLY, map.data, map.size, 0, map.size,
                                  loan.release(),
                                  [](void *data) noexcept { delete static_cast<Loan *>(data); });
}

} // namespace

BufferPtr shareFrame(GstBuffer *frame)
{
    const guint count = gst_buffer_n_memory(frame);
    bool needsViews = false;
    for (guint i = 0; i < count; ++i)
        needsViews = needsViews || !isShareable(gst_buffer_peek_memory(frame, i));
    if (!needsViews)
        return BufferPtr(gst_buffer_copy(frame));

    BufferPtr shared(gst_buffer_new());
    for (guint i = 0; i < count; ++i) {
        GstMemory *view = readOnlyView(frame, gst_buffer_peek_memory(frame, i));
        if (!view)
            return BufferPtr(gst_buffer_copy(frame));
        gst_buffer_append_memory(shared.get(), view);
    }
    // This leaves out the metas that describe memory, of which one still holds.
    gst_buffer_copy_into(shared.get(), frame, GST_BUFFER_COPY_METADATA, 0, -1);
    if (GstVideoMeta *layout = gst_buffer_get_video_meta(frame)) {
        gst_buffer_add_video_meta_full(shared.get(), layout->flags, layout->format, layout->width,
                                       layout->height, layout->n_planes, layout->offset,
                                       layout->stride)
            ->alignment = layout->alignment;
    }
    return shared;
}

} // namespace onnxinfer::gst
