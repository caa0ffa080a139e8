#include "gst/core/video.h"

#include <algorithm>

namespace onnxinfer::gst {
namespace {

vision::Rect clip(const GstVideoCropMeta &crop, int width, int height)
{
    const auto limit = [](int64_t value, int most) { return int(std::min<int64_t>(value, most)); };
    const int x = limit(crop.x, width);
    const int y = limit(crop.y, height);
    return {x, y, limit(crop.width, width - x), limit(crop.height, height - y)};
}

void requireMetaMatches(const GstVideoInfo &info, const GstVideoMeta &meta)
{
    require((meta.format == info.finfo->format || isOfDrmFormat(meta)) &&
                int(meta.width) >= info.width && int(meta.height) >= info.height,
            "a buffer's video meta says {}x{} {}, but the caps say {}x{} {}", meta.width,
            meta.height, gst_video_format_to_string(meta.format), info.width, info.height,
            info.finfo->name);
}

void requirePlaneInside(bool isInside, unsigned plane, size_t size)
{
    require(isInside, "a buffer's video meta puts plane {} outside the buffer's {} bytes", plane,
            size);
}

/// Only GStreamer knows how these are read, so each must have as much as it would give them.
void requirePackedPlanesFit(const GstVideoFormatInfo &format, const GstVideoMeta &meta, size_t size)
{
    GstVideoInfo least;
    require(gst_video_info_set_format(&least, format.format, meta.width, meta.height),
            "a buffer's video meta says {}x{}, which is too large", meta.width, meta.height);
    for (unsigned plane = 0; plane < format.n_planes; ++plane) {
        const int64_t stride = meta.stride[plane];
        const int64_t own = least.stride[plane];
        const int64_t rows = GST_VIDEO_FORMAT_INFO_SCALE_HEIGHT(&format, plane, int(meta.height));
        // Its own rows are padded to four bytes.
        int64_t bytes = (rows - 1) * stride + own - 3;
        bool isLargeEnough = stride > 0;
        if (GST_VIDEO_FORMAT_INFO_IS_TILED(&format)) {
            bytes = GST_VIDEO_TILE_X_TILES(stride) * GST_VIDEO_TILE_Y_TILES(stride) *
                    GST_VIDEO_FORMAT_INFO_TILE_SIZE(&format, plane);
            isLargeEnough = GST_VIDEO_TILE_X_TILES(stride) >= GST_VIDEO_TILE_X_TILES(own) &&
                            GST_VIDEO_TILE_Y_TILES(stride) >= GST_VIDEO_TILE_Y_TILES(own);
        }
        requirePlaneInside(isLargeEnough && meta.offset[plane] <= size &&
                               size_t(bytes) <= size - meta.offset[plane],
                           plane, size);
    }
}

void requireWovenFields(const GstStructure &fields)
{
    const char *mode = gst_structure_get_string(&fields, "interlace-mode");
    require(g_strcmp0(mode, "alternate") != 0 && g_strcmp0(mode, "fields") != 0,
            "the video's fields come apart, as interlace-mode={}; put deinterlace after its source",
            mode ? mode : "");
}

/// Mixed video says of each frame whether it is interlaced, and any may say which field is first.
void followInterlacing(GstVideoInfo &info, GstBuffer *frame)
{
    if (info.interlace_mode == GST_VIDEO_INTERLACE_MODE_MIXED) {
        info.interlace_mode = GST_BUFFER_FLAG_IS_SET(frame, GST_VIDEO_BUFFER_FLAG_INTERLACED)
                                  ? GST_VIDEO_INTERLACE_MODE_INTERLEAVED
                                  : GST_VIDEO_INTERLACE_MODE_PROGRESSIVE;
    }
    if (GST_BUFFER_FLAG_IS_SET(frame, GST_VIDEO_BUFFER_FLAG_TFF))
        GST_VIDEO_INFO_FIELD_ORDER(&info) = GST_VIDEO_FIELD_ORDER_TOP_FIELD_FIRST;
}

vision::Scan scanOf(const GstVideoInfo &info)
{
    if (info.interlace_mode != GST_VIDEO_INTERLACE_MODE_INTERLEAVED)
        return vision::Scan::Progressive;
    return GST_VIDEO_INFO_FIELD_ORDER(&info) == GST_VIDEO_FIELD_ORDER_TOP_FIELD_FIRST
               ? vision::Scan::EvenRowsFirst
               : vision::Scan::OddRowsFirst;
}

vision::Transfer transferOf(const GstVideoColorimetry &colors)
{
    switch (colors.transfer) {
    case GST_VIDEO_TRANSFER_SMPTE2084: return vision::Transfer::Pq;
    case GST_VIDEO_TRANSFER_ARIB_STD_B67: return vision::Transfer::Hlg;
    default: return vision::Transfer::Standard;
    }
}

vision::Gamut gamutOf(const GstVideoColorimetry &colors)
{
    const bool isHdr = transferOf(colors) != vision::Transfer::Standard;
    switch (colors.primaries) {
    case GST_VIDEO_COLOR_PRIMARIES_BT2020: return vision::Gamut::Bt2020;
    case GST_VIDEO_COLOR_PRIMARIES_SMPTEEG432: return vision::Gamut::DisplayP3;
    case GST_VIDEO_COLOR_PRIMARIES_UNKNOWN:
        return isHdr ? vision::Gamut::Bt2020 : vision::Gamut::Bt709;
    default: return vision::Gamut::Bt709;
    }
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
    if (!isPlain(*format))
        return requirePackedPlanesFit(*format, *meta, size);
    for (unsigned c = 0; c < colorComponents(*format); ++c) {
        const unsigned plane = format->plane[c];
        const int64_t columns = GST_VIDEO_FORMAT_INFO_SCALE_WIDTH(format, c, int(meta->width));
        const int64_t rows = GST_VIDEO_FORMAT_INFO_SCALE_HEIGHT(format, c, int(meta->height));
        const int64_t firstRow = int64_t(meta->offset[plane]) + componentOffset(*format, c);
        const int64_t lastRow = firstRow + (rows - 1) * meta->stride[plane];
        const int64_t rowBytes =
            (columns - 1) * format->pixel_stride[c] + (format->depth[c] > 8 ? 2 : 1);
        requirePlaneInside(std::min(firstRow, lastRow) >= 0 &&
                               std::max(firstRow, lastRow) + rowBytes <= int64_t(size),
                           plane, size);
    }
}

} // namespace

unsigned componentOffset(const GstVideoFormatInfo &format, unsigned c)
{
    // GStreamer's table counts in samples for P010, P012 and P016, and in bytes elsewhere.
    return format.depth[c] > 8 && format.poffset[c] == 1 ? 2 : format.poffset[c];
}

GstVideoInfo parseVideoCaps(const GstCaps *caps)
{
    const bool isFixed = gst_caps_is_fixed(caps);
    if (isFixed)
        requireWovenFields(*gst_caps_get_structure(caps, 0));
    const CapsPtr plain = isFixed && storedFormatOf(caps) ? plainFormsOf(caps) : nullptr;
    GstVideoInfo info;
    if (!isFixed || !gst_video_info_from_caps(&info, plain ? plain.get() : caps) ||
        info.width <= 0 || info.height <= 0 || !isPlain(*info.finfo))
        fail("these caps do not describe raw video that can be read: {}", toString(caps));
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

bool isOfDrmFormat(const GstVideoMeta &meta)
{
    // By name, since GStreamer has it only from 1.24.
    static const GstVideoFormat kDmaDrmFormat = gst_video_format_from_string("DMA_DRM");
    return kDmaDrmFormat != GST_VIDEO_FORMAT_UNKNOWN && meta.format == kDmaDrmFormat;
}

GstVideoInfo storedInfo(GstVideoInfo info, GstBuffer *frame)
{
    followInterlacing(info, frame);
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
    require(gst_video_frame_map(&frame_, &info, buffer, flags),
            "cannot map a {} frame's memory; if a hardware decoder gave it, set "
            "GST_PLUGIN_FEATURE_RANK=NAME:NONE to decode another way",
            info.finfo->name);
    followInterlacing(frame_.info, buffer);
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
        .transfer = transferOf(info.colorimetry),
        .gamut = gamutOf(info.colorimetry),
        .scan = scanOf(info),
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
