// Frames of noise in any format, and GStreamer's own reading of them.
#pragma once

#include "gst/core/video.h"
#include "tests/elements/inference/pipeline.h"

#include <random>

namespace onnxinfer::gst {

inline BufferPtr noiseFrame(const GstVideoInfo &info)
{
    std::mt19937 random(7);
    std::vector<std::byte> bytes(info.size);
    std::ranges::generate(bytes, [&] { return std::byte(random()); });
    return bufferOf(bytes);
}

/// In rows that are longer than the caps say.
inline BufferPtr paddedNoise(GstVideoInfo info)
{
    GstVideoAlignment padding{.padding_top = 2, .padding_left = 4, .padding_right = 9};
    gst_video_info_align(&info, &padding);
    BufferPtr frame = noiseFrame(info);
    gst_buffer_add_video_meta_full(frame.get(), GST_VIDEO_FRAME_FLAG_NONE, info.finfo->format,
                                   info.width, info.height, info.finfo->n_planes, info.offset,
                                   info.stride);
    return frame;
}

/// The matrix and the range are left for the test to state.
struct UnpackedFrame {
    UnpackedFrame(const GstVideoInfo &info, GstBuffer *buffer)
        : words(size_t(info.width) * info.height * 4)
    {
        MappedFrame mapped(info, buffer, GST_MAP_READ);
        const GstVideoFrame &stored = *mapped.get();
        const int depth = int(info.finfo->depth[0]);
        std::vector<uint8_t> bytes(size_t(info.width) * 4);
        for (int y = 0; y < info.height; ++y) {
            uint16_t *row = &words[y * bytes.size()];
            info.finfo->unpack_func(info.finfo, GST_VIDEO_PACK_FLAG_TRUNCATE_RANGE,
                                    depth > 8 ? static_cast<void *>(row) : bytes.data(),
                                    const_cast<void **>(stored.data), stored.info.stride, 0, y,
                                    info.width);
            if (depth == 8)
                std::ranges::transform(bytes, row, [](uint8_t value) { return value << 8; });
        }

        frame = {.width = info.width,
                 .height = info.height,
                 .model = GST_VIDEO_INFO_IS_YUV(&info)   ? vision::ColorModel::Yuv
                          : GST_VIDEO_INFO_IS_RGB(&info) ? vision::ColorModel::Rgb
                                                         : vision::ColorModel::Gray,
                 .depth = depth,
                 .shift = 16 - depth};
        for (int c = 0; c < 3; ++c) {
            const auto *first = reinterpret_cast<const uint8_t *>(&words[c + 1]);
            frame.components[c] = {first + (depth == 8 ? 1 : 0), ptrdiff_t{info.width} * 8, 8};
        }
    }

    /// Four for each pixel, alpha first.
    std::vector<uint16_t> words;
    vision::Frame frame;
};

} // namespace onnxinfer::gst
