// Frame -> tensor in the plainest way: convert, turn, resize, pad and normalise, one after another.
// It shares no code with the converter that it judges. Its antialiasing was held against Pillow's.
#pragma once

#include "engine/vision/convert/converter.h"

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

/// Along one axis: `length` of a picture's pixels from `origin` become `resized` of the tensor's
/// from `offset`.
struct Scaling {
    double origin = 0;
    double length = 0;
    int offset = 0;
    int resized = 0;

    double centreOf(int pixel) const { return origin + (pixel - offset + 0.5) * length / resized; }
    bool shows(int pixel, int side) const { return centreOf(pixel) > 0 && centreOf(pixel) < side; }
};

inline Color bilinear(const Picture &picture, double x, double y)
{
    const double u = x - 0.5;
    const double v = y - 0.5;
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

/// Keys's cubic with a = -0.5.
inline double cubic(double t)
{
    if (t < 1)
        return 1.5 * t * t * t - 2.5 * t * t + 1;
    return t < 2 ? -0.5 * t * t * t + 2.5 * t * t - 4 * t + 2 : 0;
}

/// One of Pillow's two passes. Each row of `picture` becomes a column of `count` pixels.
inline Picture filteredAndTransposed(const Picture &picture, const Scaling &scaling, int count,
                                     vision::Resize resize, bool rounds)
{
    const double spread = std::max(scaling.length / scaling.resized, 1.0);
    return Picture::of(picture.height, count, [&](int row, int pixel) {
        const double centre = std::clamp<double>(scaling.centreOf(pixel), 0, picture.width);
        const int end = std::min(int(centre + 2 * spread) + 1, picture.width);
        Color color{};
        double total = 0;
        for (int x = std::max(int(centre - 2 * spread), 0); x < end; ++x) {
            const double t = std::abs(x + 0.5 - centre) / spread;
            const double weight =
                resize == vision::Resize::BicubicAntialias ? cubic(t) : std::max(1 - t, 0.0);
            for (int c = 0; c < 3; ++c)
                color[c] += weight * picture.pixels[row * picture.width + x][c];
            total += weight;
        }
        for (double &value : color)
            value = std::clamp(rounds ? std::round(value / total) : value / total, 0.0, 255.0);
        return color;
    });
}

/// Where a picture of this display size goes in the tensor. A cropped one overhangs it.
inline vision::Rect fitted(double width, double height, const vision::Preprocessing &steps,
                           const ImageFormat &format)
{
    if (steps.fit == vision::Fit::Stretch)
        return {0, 0, format.width, format.height};
    const bool crops = steps.fit == vision::Fit::Crop;
    const double fraction = crops ? steps.cropFraction : 1;
    const double across = int(format.width / fraction + 1e-3) / width;
    const double down = int(format.height / fraction + 1e-3) / height;
    const double zoom = crops ? std::max(across, down) : std::min(across, down);
    const bool truncates = crops && (fraction < 1 || steps.resize != vision::Resize::Bilinear);
    const int w = std::max(1, int(width * zoom + (truncates ? 1e-6 : 0.5)));
    const int h = std::max(1, int(height * zoom + (truncates ? 1e-6 : 0.5)));
    if (steps.fit == vision::Fit::LetterboxTopLeft)
        return {0, 0, w, h};
    return {(format.width - w) / 2, (format.height - h) / 2, w, h};
}

/// Where `region` lies in `bounds` once they are upright.
inline vision::Rect uprightPlace(const vision::Rect &region, const vision::Rect &bounds,
                                 vision::Orientation orientation)
{
    // The gaps on either side of it, as a picture that can be turned.
    const double left = region.x - bounds.x;
    const double top = region.y - bounds.y;
    const double right = bounds.width - region.width - left;
    const double bottom = bounds.height - region.height - top;
    const Picture gaps =
        upright({3, 3, {{}, {top}, {}, {left}, {}, {right}, {}, {bottom}, {}}}, orientation);
    const bool turned = vision::swapsAxes(orientation);
    return {int(gaps.at(0, 1)[0]), int(gaps.at(1, 0)[0]), turned ? region.height : region.width,
            turned ? region.width : region.height};
}

/// What vision::Converter::convert() should write, before it becomes the format's element type.
inline std::vector<float>
referenceConversion(const vision::Frame &frame, const vision::Rect &region,
                    vision::Orientation orientation, const vision::Preprocessing &preprocessing,
                    const ImageFormat &format, const vision::Margin &margin = {})
{
    const vision::Rect bounds = margin.factor == 1 ? region : margin.bounds;
    const Picture stored = Picture::of(bounds.width, bounds.height, [&](int x, int y) {
        const auto [red, green, blue] = referenceColor(frame, bounds.x + x, bounds.y + y);
        const double luma = 0.299 * red + 0.587 * green + 0.114 * blue;
        if (preprocessing.order == vision::ColorOrder::Gray || format.channels == 1)
            return Color{luma, luma, luma};
        return preprocessing.order == vision::ColorOrder::Bgr ? Color{blue, green, red}
                                                              : Color{red, green, blue};
    });
    const Picture picture = upright(stored, orientation);
    const vision::Rect box = uprightPlace(region, bounds, orientation);
    const bool turned = vision::swapsAxes(orientation);
    const vision::Rect place =
        fitted(box.width * (turned ? 1 : frame.pixelAspect),
               box.height * (turned ? frame.pixelAspect : 1), preprocessing, format);
    const double width = box.width * double(margin.factor);
    const double height = box.height * double(margin.factor);
    const Scaling across{box.x + (box.width - width) / 2, width, place.x, place.width};
    const Scaling down{box.y + (box.height - height) / 2, height, place.y, place.height};

    const bool rounds = frame.depth == 8;
    const auto pass = [&](const Picture &from, const Scaling &scaling, int count) {
        return filteredAndTransposed(from, scaling, count, preprocessing.resize, rounds);
    };
    const Picture resized =
        preprocessing.resize == vision::Resize::Bilinear
            ? Picture::of(format.width, format.height,
                          [&](int x, int y) {
                              return bilinear(picture, across.centreOf(x), down.centreOf(y));
                          })
            : pass(pass(picture, across, format.width), down, format.height);

    const int area = format.width * format.height;
    std::vector<float> values(area * format.channels);
    for (int i = 0; i < area; ++i) {
        const bool isShown = across.shows(i % format.width, picture.width) &&
                             down.shows(i / format.width, picture.height);
        for (int c = 0; c < format.channels; ++c) {
            const double level = resized.pixels[i][c];
            const double value = !isShown ? preprocessing.padValue
                                 : rounds ? std::round(level)
                                          : level;
            values[format.interleaved ? i * format.channels + c : c * area + i] = float(
                (value * preprocessing.scale - preprocessing.mean[c]) / preprocessing.deviation[c]);
        }
    }
    return values;
}

} // namespace onnxinfer::test
