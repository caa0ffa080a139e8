#include "gst/protocol/frame_copy.h"

#include "gst/library/metas/results_meta.h"

#include <algorithm>

namespace onnxinfer::gst {
namespace {

/// A view of part of a mapped frame. Its corner moves back to the nearest chroma sample's.
GstVideoFrame cropped(GstVideoFrame frame, const vision::Rect &rect)
{
    const GstVideoFormatInfo *format = frame.info.finfo;
    const int x = GST_ROUND_DOWN_N(rect.x, 1 << format->w_sub[1]);
    const int y = GST_ROUND_DOWN_N(rect.y, 1 << format->h_sub[1]);
    const GstVideoFrame whole = frame;
    for (unsigned c = 0; c < format->n_components; ++c) {
        const unsigned plane = format->plane[c];
        frame.data[plane] = static_cast<uint8_t *>(whole.data[plane]) +
                            ptrdiff_t{y >> format->h_sub[c]} * whole.info.stride[plane] +
                            ptrdiff_t{x >> format->w_sub[c]} * format->pixel_stride[c];
    }
    frame.info.width = rect.width;
    frame.info.height = rect.height;
    return frame;
}

} // namespace

bool needsVideoMeta(const GstVideoInfo &info, GstBuffer *frame)
{
    const GstVideoMeta *meta = gst_buffer_get_video_meta(frame);
    return meta && !(std::equal(meta->offset, meta->offset + meta->n_planes, info.offset) &&
                     std::equal(meta->stride, meta->stride + meta->n_planes, info.stride));
}

bool needsCropMeta(const GstVideoInfo &info, GstBuffer *frame)
{
    const vision::Rect picture = frameWindow(info, frame).picture;
    return picture.x != 0 || picture.y != 0;
}

BufferPtr plainCopy(const GstVideoInfo &info, GstBuffer *frame, BufferPool &pool)
{
    const auto [picture, visible] = frameWindow(info, frame);
    BufferPtr copy = pool.acquire(info.size);
    {
        MappedFrame from(info, frame, GST_MAP_READ);
        MappedFrame to(info, copy.get(), GST_MAP_WRITE);
        const GstVideoFrame part = cropped(*from.get(), picture);
        gst_video_frame_copy(to.get(), &part);
    }
    // This leaves out the metas that describe memory, such as the video meta.
    gst_buffer_copy_into(copy.get(), frame, GST_BUFFER_COPY_METADATA, 0, -1);
    if (GstVideoCropMeta *crop = gst_buffer_get_video_crop_meta(copy.get());
        crop && picture == visible)
        gst_buffer_remove_meta(copy.get(), &crop->meta);
    if (auto results = readResults(frame, picture))
        writeResults(copy.get(), std::move(*results), {0, 0, picture.width, picture.height});
    return copy;
}

} // namespace onnxinfer::gst
