#include "gst/library/metas/scaler_borders.h"

#include "gst/core/video.h"

#include <algorithm>
#include <vector>

namespace onnxinfer::gst {

std::optional<ScalerBorders> bordersFor(const GstVideoInfo &from, const GstVideoInfo &to)
{
    // The picture's width over its height, in the pixels of `to`.
    const uint64_t across = uint64_t(from.width) * from.par_n * to.par_d;
    const uint64_t down = uint64_t(from.height) * from.par_d * to.par_n;
    if (across == 0 || down == 0)
        return std::nullopt;
    const auto height =
        int(std::min<uint64_t>(gst_util_uint64_scale(to.width, down, across), to.height));
    const auto width =
        int(std::min<uint64_t>(gst_util_uint64_scale(to.height, across, down), to.width));
    if (width == to.width && height == to.height)
        return std::nullopt;
    return ScalerBorders{to, {(to.width - width) / 2, (to.height - height) / 2, width, height}};
}

bool hasBorders(GstBuffer *frame, const ScalerBorders &borders)
{
    constexpr int kRowsSampled = 8;
    constexpr int kStudioBlack = 16;
    const auto &[info, inner] = borders;
    const GstVideoFormatInfo *format = info.finfo;
    MappedFrame mapped(info, frame, GST_MAP_READ);

    // Unpacked, a pixel is AYUV or ARGB, of bytes or of words. Some formats write whole groups.
    const bool words = gst_video_format_get_info(format->unpack_format)->bits > 8;
    std::vector<uint16_t> row(4 * size_t(info.width + 16));
    const auto level = [&](int x, int component) -> int {
        const size_t index = 4 * size_t(x) + component;
        return words ? row[index] >> 8 : reinterpret_cast<const uint8_t *>(row.data())[index];
    };
    const bool rgb = GST_VIDEO_INFO_IS_RGB(&info);

    int64_t outside = 0, black = 0;
    for (int i = 0; i < kRowsSampled; ++i) {
        const int y = i * (info.height - 1) / (kRowsSampled - 1);
        format->unpack_func(format, GST_VIDEO_PACK_FLAG_NONE, row.data(), mapped.get()->data,
                            mapped.get()->info.stride, 0, y, info.width);
        for (int x = 0; x < info.width; ++x) {
            if (x >= inner.x && x < inner.x + inner.width && y >= inner.y &&
                y < inner.y + inner.height)
                continue;
            ++outside;
            black +=
                rgb ? level(x, 1) + level(x, 2) + level(x, 3) == 0 : level(x, 1) <= kStudioBlack;
        }
    }
    // An overlay may have drawn on them.
    return 4 * black >= 3 * outside;
}

} // namespace onnxinfer::gst
