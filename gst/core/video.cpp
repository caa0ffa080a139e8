#include "gst/core/video.h"

#include <algorithm>
#include <vector>

namespace onnxinfer::gst {
namespace {

/// Whether every colour sample is a byte or a 16-bit word of its own, at a regular stride.
bool isReadable(const GstVideoFormatInfo &format)
{
    constexpr unsigned irregular =
        GST_VIDEO_FORMAT_FLAG_COMPLEX | GST_VIDEO_FORMAT_FLAG_PALETTE | GST_VIDEO_FORMAT_FLAG_TILED;
    // GStreamer's table has the wrong byte order for v216, and U and V swapped for VYUY.
    if (format.format == GST_VIDEO_FORMAT_v216 || format.format == GST_VIDEO_FORMAT_VYUY)
        return false;
    // IYU1's luma samples come in pairs, which its pixel stride of 0 stands for.
    if ((format.flags & irregular) != 0 || format.n_components == 0 || format.pixel_stride[0] == 0)
        return false;
    for (unsigned c = 0; c < colorComponents(format); ++c) {
        if (format.depth[c] != format.depth[0] || format.shift[c] != format.shift[0])
            return false;
    }
    const unsigned depth = format.depth[0];
    const bool sharesWord =
        format.n_planes == 1 && format.n_components > 1 && format.poffset[0] == format.poffset[1];
    return !sharesWord && (depth == 8 ? format.shift[0] == 0 : depth > 8 && depth <= 16);
}

vision::Rect clip(const GstVideoCropMeta &crop, int width, int height)
{
    const auto limit = [](int64_t value, int most) { return int(std::min<int64_t>(value, most)); };
    const int x = limit(crop.x, width);
    const int y = limit(crop.y, height);
    return {x, y, limit(crop.width, width - x), limit(crop.height, height - y)};
}

void requireMetaMatches(const GstVideoInfo &info, const GstVideoMeta &meta)
{
    require(meta.format == info.finfo->format && int(meta.width) >= info.width &&
                int(meta.height) >= info.height,
            "a buffer's video meta says {}x{} {}, but the caps say {}x{} {}", meta.width,
            meta.height, gst_video_format_to_string(meta.format), info.width, info.height,
            info.finfo->name);
}

/// gst_video_frame_map() trusts a GstVideoMeta, and answers other faults with a critical warning.
void requireFrameFits(const GstVideoInfo &info, GstBuffer *buffer)
{
    const size_t size = gst_buffer_get_size(buffer);
    const GstVideoMeta *meta = gst_buffer_get_video_meta(buffer);
    const GstVideoFormatInfo *format = info.finfo;
    if (!meta) {
        require(size >= info.size,
                "a buffer has {} bytes, but a {}x{} {} frame takes {}; correct the source's caps",
                size, info.width, info.height, format->name, info.size);
        return;
    }
    requireMetaMatches(info, *meta);
    if (!isReadable(*format))
        return;
    for (unsigned c = 0; c < colorComponents(*format); ++c) {
        const unsigned plane = format->plane[c];
        const int64_t columns = GST_VIDEO_FORMAT_INFO_SCALE_WIDTH(format, c, int(meta->width));
        const int64_t rows = GST_VIDEO_FORMAT_INFO_SCALE_HEIGHT(format, c, int(meta->height));
        const int64_t firstRow = int64_t(meta->offset[plane]) + componentOffset(*format, c);
        const int64_t lastRow = firstRow + (rows - 1) * meta->stride[plane];
        const int64_t rowBytes =
            (columns - 1) * format->pixel_stride[c] + (format->depth[c] > 8 ? 2 : 1);
        require(std::min(firstRow, lastRow) >= 0 &&
                    std::max(firstRow, lastRow) + rowBytes <= int64_t(size),
                "a buffer's video meta puts plane {} outside the buffer's {} bytes", plane, size);
    }
}

} // namespace

unsigned colorComponents(const GstVideoFormatInfo &format)
{
    return GST_VIDEO_FORMAT_INFO_IS_GRAY(&format) ? 1 : 3;
}

unsigned componentOffset(const GstVideoFormatInfo &format, unsigned c)
{
    // GStreamer's table counts in samples for P010, P012 and P016, and in bytes elsewhere.
    return format.depth[c] > 8 && format.poffset[c] == 1 ? 2 : format.poffset[c];
}

CapsPtr readableVideoCaps()
{
    guint count = 0;
    const GstVideoFormat *all = gst_video_formats_raw(&count);
    // A source that can give anything picks the first, which should be a cheap and common one.
    std::vector formats{GST_VIDEO_FORMAT_I420, GST_VIDEO_FORMAT_NV12};
    for (const GstVideoFormat format : std::span(all, count)) {
        if (isReadable(*gst_video_format_get_info(format)) &&
            std::ranges::count(formats, format) == 0)
            formats.push_back(format);
    }
    return CapsPtr(gst_video_make_raw_caps(formats.data(), formats.size()));
}

GstVideoInfo parseVideoCaps(const GstCaps *caps)
{
    GstVideoInfo info;
    if (!gst_caps_is_fixed(caps) || !gst_video_info_from_caps(&info, caps) || info.width <= 0 ||
        info.height <= 0)
        fail("these caps do not describe raw video: {}", toString(caps));
    return info;
}

std::optional<vision::Orientation> orientationTag(GstEvent *tagEvent)
{
    return orientationIn(tagsOf(tagEvent));
}

std::optional<vision::Orientation> orientationIn(GstTagList *tags)
{
    GstVideoOrientationMethod method{};
    if (!gst_video_orientation_from_tag(tags, &method))
        return std::nullopt;
    return static_cast<vision::Orientation>(method);
}

FrameWindow frameWindow(const GstVideoInfo &info, GstBuffer *frame)
{
    const vision::Rect whole{0, 0, info.width, info.height};
    const GstVideoCropMeta *crop = gst_buffer_get_video_crop_meta(frame);
    if (!crop)
        return {whole, whole};

    const GstVideoMeta *meta = gst_buffer_get_video_meta(frame);
    const vision::Rect visible =
        clip(*crop, meta ? int(meta->width) : info.width, meta ? int(meta->height) : info.height);
    if (visible.width == 0 || visible.height == 0)
        return {whole, whole};
    const bool capsAreCropped = visible.width == info.width && visible.height == info.height;
    return {capsAreCropped ? visible : whole, visible};
}

GstVideoInfo storedInfo(GstVideoInfo info, GstBuffer *frame)
{
    if (const GstVideoMeta *meta = gst_buffer_get_video_meta(frame)) {
        requireMetaMatches(info, *meta);
        info.width = int(meta->width);
        info.height = int(meta->height);
        std::ranges::copy(meta->offset, info.offset);
        std::ranges::copy(meta->stride, info.stride);
    }
    return info;
}

MappedFrame::MappedFrame(const GstVideoInfo &info, GstBuffer *buffer, GstMapFlags flags)
{
    requireFrameFits(info, buffer);
    // A second reference would make the buffer read-only.
    flags = static_cast<GstMapFlags>(flags | static_cast<int>(GST_VIDEO_FRAME_MAP_FLAG_NO_REF));
    require(gst_video_frame_map(&frame_, &info, buffer, flags), "cannot map a {} frame's memory",
            info.finfo->name);
}

vision::Frame MappedFrame::pixels() const
{
    const GstVideoFormatInfo &format = *frame_.info.finfo;
    vision::Frame frame = frameFormat(frame_.info);
    for (unsigned c = 0; c < colorComponents(format); ++c) {
        frame.components[c].data =
            static_cast<const uint8_t *>(frame_.data[format.plane[c]]) + componentOffset(format, c);
    }
    return frame;
}

vision::Frame frameFormat(const GstVideoInfo &info)
{
    const GstVideoFormatInfo *format = info.finfo;
    const bool yuv = GST_VIDEO_INFO_IS_YUV(&info);
    const GstVideoColorRange range = info.colorimetry.range;
    vision::Frame frame{
        .width = info.width,
        .height = info.height,
        .model = yuv                             ? vision::ColorModel::Yuv
                 : GST_VIDEO_INFO_IS_GRAY(&info) ? vision::ColorModel::Gray
                                                 : vision::ColorModel::Rgb,
        .depth = int(format->depth[0]),
        .shift = int(format->shift[0]),
        .bigEndian = format->depth[0] > 8 && !GST_VIDEO_FORMAT_INFO_IS_LE(format),
        .fullRange =
            range == GST_VIDEO_COLOR_RANGE_UNKNOWN ? !yuv : range == GST_VIDEO_COLOR_RANGE_0_255,
        .pixelAspect = info.par_n > 0 && info.par_d > 0 ? double(info.par_n) / info.par_d : 1,
    };
    for (unsigned c = 0; c < colorComponents(*format); ++c) {
        frame.components[c] = {
            .rowStride = GST_VIDEO_INFO_COMP_STRIDE(&info, c),
            .sampleStride = format->pixel_stride[c],
            .subsampleX = int(format->w_sub[c]),
            .subsampleY = int(format->h_sub[c]),
        };
    }
    if (double kr = 0, kb = 0;
        gst_video_color_matrix_get_Kr_Kb(info.colorimetry.matrix, &kr, &kb)) {
        frame.kr = float(kr);
        frame.kb = float(kb);
    }
    return frame;
}

} // namespace onnxinfer::gst
