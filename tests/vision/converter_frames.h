// Frames of noise in many pixel formats, in memory that ends with their last sample.
#pragma once

#include "engine/vision/frame.h"

#include <algorithm>
#include <random>
#include <string_view>
#include <vector>

namespace onnxinfer::test {

struct PixelFormat {
    struct Samples {
        int plane = 0;
        int offset = 0;
        int stride = 1;
        int subsampleX = 0;
        int subsampleY = 0;
    };

    std::string_view name;
    vision::ColorModel model;
    std::vector<Samples> components;
    int depth = 8;
    int shift = 0;
    bool bigEndian = false;
};

inline const std::vector<PixelFormat> &pixelFormats()
{
    using enum vision::ColorModel;
    static const std::vector<PixelFormat> formats{
        {"I420", Yuv, {{0}, {1, 0, 1, 1, 1}, {2, 0, 1, 1, 1}}},
        {"NV12", Yuv, {{0}, {1, 0, 2, 1, 1}, {1, 1, 2, 1, 1}}},
        {"NV21", Yuv, {{0}, {1, 1, 2, 1, 1}, {1, 0, 2, 1, 1}}},
        {"Y42B", Yuv, {{0}, {1, 0, 1, 1}, {2, 0, 1, 1}}},
        {"Y444", Yuv, {{0}, {1}, {2}}},
        {"Y41B", Yuv, {{0}, {1, 0, 1, 2}, {2, 0, 1, 2}}},
        {"YUV9", Yuv, {{0}, {1, 0, 1, 2, 2}, {2, 0, 1, 2, 2}}},
        {"YUY2", Yuv, {{0, 0, 2}, {0, 1, 4, 1}, {0, 3, 4, 1}}},
        {"UYVY", Yuv, {{0, 1, 2}, {0, 0, 4, 1}, {0, 2, 4, 1}}},
        {"AYUV", Yuv, {{0, 1, 4}, {0, 2, 4}, {0, 3, 4}}},
        {"I420_10LE", Yuv, {{0, 0, 2}, {1, 0, 2, 1, 1}, {2, 0, 2, 1, 1}}, 10},
        {"I422_12BE", Yuv, {{0, 0, 2}, {1, 0, 2, 1}, {2, 0, 2, 1}}, 12, 0, true},
        {"P010_10LE", Yuv, {{0, 0, 2}, {1, 0, 4, 1, 1}, {1, 2, 4, 1, 1}}, 10, 6},
        {"Y210", Yuv, {{0, 0, 4}, {0, 2, 8, 1}, {0, 6, 8, 1}}, 10, 6},
        {"GRAY8", Gray, {{0}}},
        {"GRAY16_BE", Gray, {{0, 0, 2}}, 16, 0, true},
        {"RGB", Rgb, {{0, 0, 3}, {0, 1, 3}, {0, 2, 3}}},
        {"BGRx", Rgb, {{0, 2, 4}, {0, 1, 4}, {0, 0, 4}}},
        {"xRGB", Rgb, {{0, 1, 4}, {0, 2, 4}, {0, 3, 4}}},
        {"GBR", Rgb, {{2}, {0}, {1}}},
        {"ARGB64", Rgb, {{0, 2, 8}, {0, 4, 8}, {0, 6, 8}}, 16},
    };
    return formats;
}

/// Even the bits around a sample are noise. Each plane is an allocation of its own, so that
/// AddressSanitizer sees a read past it.
class NoiseFrame {
public:
    NoiseFrame(const PixelFormat &format, int width, int height, int rowPadding, bool bottomUp,
               std::mt19937 &random)
        : frame{.width = width,
                .height = height,
                .model = format.model,
                .depth = format.depth,
                .shift = format.shift,
                .bigEndian = format.bigEndian}
    {
        std::array<int, 3> rowBytes{};
        for (const PixelFormat::Samples &samples : format.components) {
            const int last = samples.offset + ((width - 1) >> samples.subsampleX) * samples.stride;
            rowBytes[samples.plane] =
                std::max(rowBytes[samples.plane], last + (format.depth > 8 ? 2 : 1));
        }
        auto component = frame.components.begin();
        for (const PixelFormat::Samples &samples : format.components) {
            const int stride = rowBytes[samples.plane] + rowPadding;
            const int lastRow = ((height - 1) >> samples.subsampleY) * stride;
            std::vector<uint8_t> &plane = planes_[samples.plane];
            if (plane.empty()) {
                plane = std::vector<uint8_t>(lastRow + rowBytes[samples.plane]);
                std::ranges::generate(plane, [&] { return uint8_t(random()); });
            }
            *component++ = {&plane[samples.offset + (bottomUp ? lastRow : 0)],
                            bottomUp ? -stride : stride, samples.stride, samples.subsampleX,
                            samples.subsampleY};
        }
    }

    NoiseFrame(const NoiseFrame &) = delete;
    NoiseFrame &operator=(const NoiseFrame &) = delete;

    vision::Frame frame;

private:
    std::array<std::vector<uint8_t>, 3> planes_;
};

} // namespace onnxinfer::test
