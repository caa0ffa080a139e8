#include "gst/core/unpacking.h"

#include "gst/core/frame_sharing.h"

#include <algorithm>
#include <cstring>

namespace onnxinfer::gst {
namespace {

/// `info` in another format, laid out as GStreamer would.
GstVideoInfo inFormat(const GstVideoInfo &info, GstVideoFormat format)
{
    GstVideoInfo other;
    require(gst_video_info_set_interlaced_format(&other, format, info.interlace_mode, info.width,
                                                 info.height),
            "a frame of {}x{} is too large", info.width, info.height);
    other.colorimetry = info.colorimetry;
    other.chroma_site = info.chroma_site;
    return other;
}

/// gst_video_frame_map() refuses a meta that leaves its format to the caps.
BufferPtr withFormatInMeta(GstBuffer *frame, GstVideoFormat format)
{
    const GstVideoMeta *meta = gst_buffer_get_video_meta(frame);
    if (!meta || !isOfDrmFormat(*meta))
        return ref(frame);
    BufferPtr shared = shareFrame(frame);
    gst_buffer_get_video_meta(shared.get())->format = format;
    return shared;
}

/// How a plane of bytes is cut up.
struct Tiling {
    GstVideoTileMode order = GST_VIDEO_TILE_MODE_LINEAR;
    int across = 0;
    int down = 0;
    /// Of one tile: the bytes in a row, the rows, and the bytes to the next tile.
    int width = 0;
    int height = 0;
    size_t size = 0;
};

Tiling tilesOf(const GstVideoInfo &stored, unsigned plane)
{
    const GstVideoTileInfo &tile = stored.finfo->tile_info[plane];
    return {stored.finfo->tile_mode,
            GST_VIDEO_TILE_X_TILES(stored.stride[plane]),
            GST_VIDEO_TILE_Y_TILES(stored.stride[plane]),
            int(tile.stride),
            int(tile.height),
            tile.size};
}

/// Each column has its luma and then its chroma, and the stride counts the rows of both.
Tiling columnsOf(const GstVideoInfo &stored, unsigned plane)
{
    constexpr int kColumnBytes = 128;
    const int rows = stored.stride[0];
    require(stored.offset[1] >= stored.offset[0] + size_t{kColumnBytes} * stored.height &&
                stored.offset[1] < stored.offset[0] + size_t{kColumnBytes} * std::max(rows, 0),
            "a frame in Broadcom's columns needs a video meta whose stride is their height");
    return {.across = (stored.width - 1) / kColumnBytes + 1,
            .down = 1,
            .width = kColumnBytes,
            .height = GST_VIDEO_INFO_COMP_HEIGHT(&stored, plane),
            .size = size_t{kColumnBytes} * rows};
}

void copyTile(const std::byte *tile, const Tiling &tiling, int bytes, int rows, std::byte *to,
              int stride)
{
    constexpr int kNarrowest = 4;
    for (int y = 0; y < rows; ++y, tile += tiling.width, to += stride) {
        // A call would take longer than so few bytes.
        if (bytes == kNarrowest)
            std::memcpy(to, tile, kNarrowest);
        else
            std::memcpy(to, tile, bytes);
    }
}

void untilePlane(std::span<const std::byte> tiles, const Tiling &tiling, GstVideoFrame &plain,
                 unsigned plane)
{
    const int bytes =
        GST_VIDEO_FRAME_COMP_WIDTH(&plain, plane) * GST_VIDEO_FRAME_COMP_PSTRIDE(&plain, plane);
    const int rows = GST_VIDEO_FRAME_COMP_HEIGHT(&plain, plane);
    const int stride = GST_VIDEO_FRAME_PLANE_STRIDE(&plain, plane);
    auto *const corner = static_cast<std::byte *>(plain.data[plane]);
    const auto requireEnough = [&](bool isEnough) {
        require(isEnough, "a buffer has too few tiles for plane {} of a {}x{} frame", plane,
                plain.info.width, plain.info.height);
    };
    requireEnough(int64_t{tiling.across} * tiling.width >= bytes &&
                  int64_t{tiling.down} * tiling.height >= rows);
    for (int y = 0, down = 0; y < rows; y += tiling.height, ++down) {
        const int tileRows = std::min(tiling.height, rows - y);
        for (int x = 0, across = 0; x < bytes; x += tiling.width, ++across) {
            const size_t start = tiling.size * gst_video_tile_get_index(tiling.order, across, down,
                                                                        tiling.across, tiling.down);
            requireEnough(start + size_t(tileRows) * tiling.width <= tiles.size());
            copyTile(&tiles[start], tiling, std::min(tiling.width, bytes - x), tileRows,
                     corner + ptrdiff_t{y} * stride + x, stride);
        }
    }
}

/// Tiles of NV12, several times as fast as GStreamer's converter.
void untile(const GstVideoInfo &stored, bool isInColumns, GstBuffer *frame, GstVideoFrame &plain)
{
    for (unsigned plane = 0; plane < GST_VIDEO_FRAME_N_PLANES(&plain); ++plane) {
        const Tiling tiling = isInColumns ? columnsOf(stored, plane) : tilesOf(stored, plane);
        guint index = 0;
        guint count = 0;
        gsize skip = 0;
        require(gst_buffer_find_memory(frame, stored.offset[plane], 1, &index, &count, &skip),
                "plane {} begins outside its buffer", plane);
        const MappedBuffer memory(frame, GST_MAP_READ, index);
        untilePlane(memory.bytes().subspan(skip), tiling, plain, plane);
    }
}

void moveSamples(const GstVideoFrame &from, GstVideoFrame &plain)
{
    GstStructure *options = gst_structure_new(
        "options", GST_VIDEO_CONVERTER_OPT_CHROMA_MODE, GST_TYPE_VIDEO_CHROMA_MODE,
        GST_VIDEO_CHROMA_MODE_NONE, GST_VIDEO_CONVERTER_OPT_DITHER_METHOD,
        GST_TYPE_VIDEO_DITHER_METHOD, GST_VIDEO_DITHER_NONE, nullptr);
    const Handle<GstVideoConverter, gst_video_converter_free> converter(
        gst_video_converter_new(&from.info, &plain.info, options));
    require(converter != nullptr, "GStreamer cannot unpack {}", from.info.finfo->name);
    gst_video_converter_frame(converter.get(), &from, &plain);
}

void convert(const GstVideoInfo &stored, GstBuffer *frame, GstVideoFrame &plain)
{
    MappedFrame mapped(stored, frame, GST_MAP_READ);
    GstVideoFrame from = *mapped.get();
    if (!g_str_has_prefix(stored.finfo->name, "MT2110") || from.info.width % 16 == 0)
        return moveSamples(from, plain);

    // GStreamer, as of 1.28, leaves out a row's last tile of these unless it is wanted whole.
    from.info.width = GST_ROUND_UP_16(from.info.width);
    const GstVideoInfo wide = inFormat(from.info, GST_VIDEO_FRAME_FORMAT(&plain));
    const BufferPtr room(gst_buffer_new_allocate(nullptr, wide.size, nullptr));
    MappedFrame mappedRoom(wide, room.get(), GST_MAP_READWRITE);
    GstVideoFrame whole = *mappedRoom.get();
    moveSamples(from, whole);
    whole.info.width = plain.info.width;
    gst_video_frame_copy(&plain, &whole);
}

} // namespace

BufferPtr unpacked(const GstVideoInfo &info, const StoredFormat *stored, GstBuffer *frame)
{
    if (!stored)
        return ref(frame);
    BufferPtr source = withFormatInMeta(frame, stored->format);
    if (!stored->needsUnpacking())
        return source;

    const GstVideoInfo from = storedInfo(inFormat(info, stored->format), source.get());
    GstVideoInfo to = inFormat(from, stored->plain);
    // A meta may claim any size, but no format takes four times the bytes once it is plain.
    require(to.size / 4 <= gst_buffer_get_size(frame),
            "a buffer has {} bytes, too few for a {}x{} {} frame; correct the source's caps",
            gst_buffer_get_size(frame), from.width, from.height, from.finfo->name);
    BufferPtr plain(gst_buffer_new_allocate(nullptr, to.size, nullptr));
    // This leaves out the metas that describe memory.
    gst_buffer_copy_into(plain.get(), frame, GST_BUFFER_COPY_METADATA, 0, -1);
    gst_buffer_add_video_meta_full(plain.get(), GST_VIDEO_FRAME_FLAG_NONE, stored->plain, to.width,
                                   to.height, to.finfo->n_planes, to.offset, to.stride);
    MappedFrame mapped(to, plain.get(), GST_MAP_WRITE);
    if (stored->plain == GST_VIDEO_FORMAT_NV12 &&
        (stored->isInColumns || GST_VIDEO_FORMAT_INFO_IS_TILED(from.finfo)))
        untile(from, stored->isInColumns, source.get(), *mapped.get());
    else
        convert(from, source.get(), *mapped.get());
    return plain;
}

} // namespace onnxinfer::gst
