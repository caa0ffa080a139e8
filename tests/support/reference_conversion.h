// Frame -> tensor in the plainest way: convert, turn, resize, pad and normalise, one after another.
// It shares no code with the converter that it judges.
#pragma once

#include "engine/vision/converter.h"

#include <algorithm>
#include <cmath>
#include <vector>

namespace onnxinfer::test {

/// Red, green and blue in 0..255.
using Color = std::array<double, 3>;

struct Picture {
    int width = 0;
    int height = 0;
    std::vector<Color> pixels;

    /// The picture whose pixel (x, y) is `colorAt(x, y)`.
    static Picture of(int width, int height, const auto &colorAt)
    {
        Picture picture{width, height};
        for (int y = 0; y < height; ++y) {
            for (int x = 0; x < width; ++x)
                picture.pixels.push_back(colorAt(x, y));
        }
        return picture;
    }

    /// The edges go on for ever.
    Color at(int x, int y) const
    {
        return pixels[std::clamp(y, 0, height - 1) * width + std::clamp(x, 0, width - 1)];
    }
};

inline Color referenceColor(const vision::Frame &frame, int x, int y)
{
    const int largest = (1 << frame.depth) - 1;
    const auto sample = [&](int index) {
        const vision::Component &component = frame.components[index];
        const uint8_t *at = component.data + (y >> component.subsampleY) * component.rowStride +
                            (x >> component.subsampleX) * component.sampleStride;
        if (frame.depth == 8)
            return int{at[0]};
        const int word = frame.bigEndian ? at[0] << 8 | at[1] : at[1] << 8 | at[0];
        return word >> frame.shift & largest;
    };
    const double step = 1 << (frame.depth - 8);
    const auto level = [&](int index) {
        return frame.fullRange ? sample(index) * 255.0 / largest
                               : (sample(index) / step - 16) * 255 / 219;
    };
    const auto difference = [&](int index) {
        return (sample(index) - 128 * step) * 255 / (frame.fullRange ? largest : 224 * step);
    };

    Color color{level(0), level(0), level(0)};
    if (frame.model == vision::ColorModel::Rgb) {
        color = {level(0), level(1), level(2)};
    } else if (frame.model == vision::ColorModel::Yuv) {
        const double kr = frame.kr;
        const double kb = frame.kb;
        const double red = level(0) + 2 * (1 - kr) * difference(2);
        const double blue = level(0) + 2 * (1 - kb) * difference(1);
        color = {red, (level(0) - kr * red - kb * blue) / (1 - kr - kb), blue};
    }
    for (double &value : color)
        value = std::clamp(value, 0.0, 255.0);
    return color;
}

inline Picture upright(const Picture &stored, vision::Orientation orientation)
{
    const auto mirror = [](const Picture &in) {
        return Picture::of(in.width, in.height,
                           [&](int x, int y) { return in.at(in.width - 1 - x, y); });
    };
    const auto clockwise = [](const Picture &in) {
        return Picture::of(in.height, in.width,
                           [&](int x, int y) { return in.at(y, in.height - 1 - x); });
    };
    using enum vision::Orientation;
    switch (orientation) {
    case Identity: break;
    case Rotate90: return clockwise(stored);
    case Rotate180: return clockwise(clockwise(stored));
    case Rotate270: return clockwise(clockwise(clockwise(stored)));
    case FlipHorizontal: return mirror(stored);
    case FlipVertical: return mirror(clockwise(clockwise(stored)));
    case FlipMainDiagonal: return mirror(clockwise(stored));
    case FlipAntiDiagonal: return clockwise(mirror(stored));
    }
    return stored;
}

/// Pixel (x, y) of `picture` resized to `width` x `height`.
inline Color bilinear(const Picture &picture, int width, int height, int x, int y)
{
    const double u = (x + 0.5) * picture.width / width - 0.5;
    const double v = (y + 0.5) * picture.height / height - 0.5;
    const int left = int(std::floor(u));
    const int top = int(std::floor(v));
    Color color{};
    for (int c = 0; c < 3; ++c) {
        const auto along = [&](int row) {
            return std::lerp(picture.at(left, row)[c], picture.at(left + 1, row)[c], u - left);
        };
        color[c] = std::lerp(along(top), along(top + 1), v - top);
    }
    return color;
}

/// Where a picture of this display size goes in the tensor. A cropped one overhangs it.
inline vision::Rect fitted(double width, double height, vision::Fit fit,
                           const vision::ImageFormat &format)
{
    if (fit == vision::Fit::Stretch)
        return {0, 0, format.width, format.height};
    const double across = format.width / width;
    const double down = format.height / height;
    const double zoom = fit == vision::Fit::Crop ? std::max(across, down) : std::min(across, down);
    const int w = std::max(1, int(std::lround(width * zoom)));
    const int h = std::max(1, int(std::lround(height * zoom)));
    if (fit == vision::Fit::LetterboxTopLeft)
        return {0, 0, w, h};
    return {(format.width - w) / 2, (format.height - h) / 2, w, h};
}

/// What vision::Converter::convert() should write, before it becomes the format's element type.
inline std::vector<float> referenceConversion(const vision::Frame &frame,
                                              const vision::Rect &region,
                                              vision::Orientation orientation,
                                              const vision::Preprocessing &preprocessing,
                                              const vision::ImageFormat &format)
{
    const Picture stored = Picture::of(region.width, region.height, [&](int x, int y) {
        return referenceColor(frame, region.x + x, region.y + y);
    });
    const Picture picture = upright(stored, orientation);
    const bool turned = vision::swapsAxes(orientation);
    const vision::Rect place =
        fitted(picture.width * (turned ? 1 : frame.pixelAspect),
               picture.height * (turned ? frame.pixelAspect : 1), preprocessing.fit, format);

    const auto pixel = [&](int x, int y, int channel) -> double {
        if (x < 0 || y < 0 || x >= place.width || y >= place.height)
            return preprocessing.padValue;
        const Color color = bilinear(picture, place.width, place.height, x, y);
        double value =
            color[preprocessing.order == vision::ColorOrder::Bgr ? 2 - channel : channel];
        if (preprocessing.order == vision::ColorOrder::Gray || format.channels == 1)
            value = 0.299 * color[0] + 0.587 * color[1] + 0.114 * color[2];
        return frame.depth == 8 ? std::round(value) : value;
    };

    const int area = format.width * format.height;
    std::vector<float> values(area * format.channels);
    for (int c = 0; c < format.channels; ++c) {
        for (int i = 0; i < area; ++i) {
            const double value = pixel(i % format.width - place.x, i / format.width - place.y, c);
            values[format.interleaved ? i * format.channels + c : c * area + i] = float(
                (value * preprocessing.scale - preprocessing.mean[c]) / preprocessing.deviation[c]);
        }
    }
    return values;
}

} // namespace onnxinfer::test
