#include "engine/vision/draw/canvas.h"

#include "engine/vision/draw/tint.h"

#include <algorithm>

namespace onnxinfer::drawing {
namespace {

using vision::Orientation;
using vision::Rect;

bool isOneOf(Orientation orientation, std::initializer_list<Orientation> set)
{
    return std::ranges::count(set, orientation) > 0;
}

} // namespace

unsigned Canvas::Encoding::operator()(Color color) const
{
    // NOLINTNEXTLINE(bugprone-incorrect-roundings): the value is never negative.
    return unsigned(red * float(color >> 16 & 0xff) + green * float(color >> 8 & 0xff) +
                    blue * float(color & 0xff) + offset + 0.5f);
}

Canvas::Canvas(const vision::Frame &frame, const Rect &window, Orientation orientation)
    : frame_(frame), window_(window), transposed_(swapsAxes(orientation)),
      mirroredX_(
          isOneOf(orientation, {Orientation::Rotate90, Orientation::Rotate180,
                                Orientation::FlipHorizontal, Orientation::FlipAntiDiagonal})),
      mirroredY_(isOneOf(orientation, {Orientation::Rotate270, Orientation::Rotate180,
                                       Orientation::FlipVertical, Orientation::FlipAntiDiagonal}))
{
    const auto unit = float(1 << (frame.depth - 8));
    const float peak = 256 * unit - 1;
    // BT.2408's white for graphics. HDR's peak would dazzle.
    const float white = frame.transfer == vision::Transfer::Pq    ? 0.58f
                        : frame.transfer == vision::Transfer::Hlg ? 0.75f
                                                                  : 1;
    const float gain = white * (frame.fullRange ? peak : 219 * unit) / 255;
    const float black = frame.fullRange ? 0 : 16 * unit;
    if (frame.model == vision::ColorModel::Rgb) {
        encodings_ = {{{gain, 0, 0, black}, {0, gain, 0, black}, {0, 0, gain, black}}};
        return;
    }
    // At full range, one step short of the peak: pure blue would round to just past it.
    const float chromaGain = white * (frame.fullRange ? peak - 1 : 224 * unit) / 255;
    const float kg = 1 - frame.kr - frame.kb;
    const float u = chromaGain / (2 * (1 - frame.kb));
    const float v = chromaGain / (2 * (1 - frame.kr));
    encodings_ = {{{gain * frame.kr, gain * kg, gain * frame.kb, black},
                   {-u * frame.kr, -u * kg, u * (1 - frame.kb), 128 * unit},
                   {v * (1 - frame.kr), -v * kg, -v * frame.kb, 128 * unit}}};
}

vision::Affine Canvas::fromStored() const
{
    const float signX = mirroredX_ ? -1 : 1;
    const float signY = mirroredY_ ? -1 : 1;
    vision::Affine affine = transposed_ ? vision::Affine{.xx = 0, .xy = signX, .yx = signY, .yy = 0}
                                        : vision::Affine{.xx = signX, .yy = signY};
    const vision::Point corner = affine(vision::Point{float(window_.x), float(window_.y)});
    affine.x0 = float(mirroredX_ ? width() : 0) - corner.x;
    affine.y0 = float(mirroredY_ ? height() : 0) - corner.y;
    return affine;
}

Rect Canvas::toStored(const Rect &area) const
{
    const int x = mirroredX_ ? width() - area.x - area.width : area.x;
    const int y = mirroredY_ ? height() - area.y - area.height : area.y;
    return transposed_ ? Rect{window_.x + y, window_.y + x, area.height, area.width}
                       : Rect{window_.x + x, window_.y + y, area.width, area.height};
}

auto Canvas::pixelMapping() const
{
    // Copies, because a byte store could alias any member and force it to be read again.
    return [window = window_, transposed = transposed_, lastX = mirroredX_ ? width() - 1 : -1,
            lastY = mirroredY_ ? height() - 1 : -1](int storedX, int storedY) {
        const int x = transposed ? storedY - window.y : storedX - window.x;
        const int y = transposed ? storedX - window.x : storedY - window.y;
        return std::pair{lastX < 0 ? x : lastX - x, lastY < 0 ? y : lastY - y};
    };
}

template <typename Source>
void Canvas::paint(const Rect &area, Source valueAt)
{
    const int left = std::max(area.x, 0);
    const int top = std::max(area.y, 0);
    const Rect stored = toStored({left, top, std::min(area.x + area.width, width()) - left,
                                  std::min(area.y + area.height, height()) - top});
    if (stored.width <= 0 || stored.height <= 0)
        return;

    const auto toCanvas = pixelMapping();
    const bool wide = frame_.depth > 8;
    const int shift = frame_.shift;
    const int lowByte = frame_.bigEndian ? 1 : 0;

    for (int c = 0; c < components(); ++c) {
        const vision::Component component = frame_.components[c];
        const auto source = valueAt(encodings_[c]);
        const int lastRow = (stored.y + stored.height - 1) >> component.subsampleY;
        const int lastColumn = (stored.x + stored.width - 1) >> component.subsampleX;
        for (int row = stored.y >> component.subsampleY; row <= lastRow; ++row) {
            auto *samples = const_cast<uint8_t *>(component.data) + row * component.rowStride;
            for (int column = stored.x >> component.subsampleX; column <= lastColumn; ++column) {
                const auto [x, y] = toCanvas(std::max(column << component.subsampleX, stored.x),
                                             std::max(row << component.subsampleY, stored.y));
                const unsigned value = source(x, y) << shift;
                uint8_t *sample = samples + column * component.sampleStride;
                sample[lowByte] = uint8_t(value);
                if (wide)
                    sample[1 - lowByte] = uint8_t(value >> 8);
            }
        }
    }
}

void Canvas::fill(const Rect &area, Color color)
{
    paint(area, [color](Encoding encode) {
        return [value = encode(color)](int /*x*/, int /*y*/) { return value; };
    });
}

void Canvas::draw(const Image &image, int x, int y)
{
    paint({x, y, image.width, image.height}, [&](Encoding encode) {
        return [encode, x, y, pixels = image.pixels.data(), stride = image.width](
                   int atX, int atY) { return encode(pixels[(atY - y) * stride + atX - x]); };
    });
}

void Canvas::blend(const Stencil &stencil, Color color)
{
    if (stencil.pixels.empty())
        return;
    const Rect stored = toStored(stencil.area);
    const auto indexOf = [&, toCanvas = pixelMapping()](int storedX, int storedY) {
        const auto [x, y] = toCanvas(storedX, storedY);
        return ptrdiff_t(y - stencil.area.y) * stencil.area.width + x - stencil.area.x;
    };
    const uint8_t *first = stencil.pixels.data() + indexOf(stored.x, stored.y);
    const ptrdiff_t across = indexOf(1, 0) - indexOf(0, 0);
    const ptrdiff_t down = indexOf(0, 1) - indexOf(0, 0);
    const bool wide = frame_.depth > 8;
    const int shift = frame_.shift;
    const int lowByte = frame_.bigEndian ? 1 : 0;
    const int lastX = stored.width - 1;
    const int lastY = stored.height - 1;

    for (int c = 0; c < components(); ++c) {
        const vision::Component component = frame_.components[c];
        const int subX = component.subsampleX;
        const int subY = component.subsampleY;
        const unsigned value = encodings_[c](color);
        for (int row = stored.y >> subY; row <= (stored.y + lastY) >> subY; ++row) {
            auto *samples = const_cast<uint8_t *>(component.data) + row * component.rowStride;
            // A sample of several pixels goes by its first and last, so that thin lines keep
            // their colour.
            const uint8_t *upper = first + std::max((row << subY) - stored.y, 0) * down;
            const uint8_t *lower =
                first + std::min(((row + 1) << subY) - 1 - stored.y, lastY) * down;
            for (int column = stored.x >> subX; column <= (stored.x + lastX) >> subX; ++column) {
                const unsigned cover = std::max(
                    upper[std::max((column << subX) - stored.x, 0) * across],
                    lower[std::min(((column + 1) << subX) - 1 - stored.x, lastX) * across]);
                if (cover == 0)
                    continue;
                uint8_t *sample = samples + column * component.sampleStride;
                const unsigned old =
                    (sample[lowByte] | (wide ? sample[1 - lowByte] << 8 : 0)) >> shift;
                const unsigned mixed = (value * cover + old * (255 - cover) + 127) / 255 << shift;
                sample[lowByte] = uint8_t(mixed);
                if (wide)
                    sample[1 - lowByte] = uint8_t(mixed >> 8);
            }
        }
    }
}

void Canvas::stroke(std::span<const Stroke> strokes, const Pen &pen, Color color)
{
    for (const Stencil &stencil : stencilsAlong(strokes, pen, width(), height()))
        blend(stencil, color);
}

void Canvas::tint(std::span<const vision::Point> corners, Color color, uint8_t opacity)
{
    std::vector<vision::Point> stored(corners.size());
    std::ranges::transform(corners, stored.begin(), fromStored().inverse());
    std::array<unsigned, 3> values{};
    for (int c = 0; c < components(); ++c)
        values[c] = encodings_[c](color);
    tintPolygon(frame_, window_, stored, std::span(values).first(components()), opacity);
}

} // namespace onnxinfer::drawing
