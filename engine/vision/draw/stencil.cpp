#include "engine/vision/draw/stencil.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace onnxinfer::drawing {
namespace {

constexpr uint8_t kMaskOpacity = 110;
/// In pixels. Further out, floats are too coarse to say where a line crosses the canvas.
constexpr float kFarthestStroke = 1e6f;

bool drawable(const Stroke &stroke)
{
    return std::ranges::all_of(std::array{stroke.from.x, stroke.from.y, stroke.to.x, stroke.to.y},
                               [](float value) { return std::abs(value) < kFarthestStroke; });
}

/// The pixels from `first` to before `last` that lie within `margin` of the span from `a` to `b`.
std::pair<int, int> pixelsNear(float a, float b, float margin, int first, int last)
{
    return {std::clamp(int(std::floor(std::min(a, b) - margin)), first, last),
            std::clamp(int(std::ceil(std::max(a, b) + margin)), first, last)};
}

void addStroke(Stencil &stencil, const Stroke &stroke, const Pen &pen)
{
    const vision::Rect &area = stencil.area;
    const vision::Point from = stroke.from;
    const float dx = stroke.to.x - from.x;
    const float dy = stroke.to.y - from.y;
    const float length = std::hypot(dx, dy);
    const vision::Point unit =
        length > 0 ? vision::Point{dx / length, dy / length} : vision::Point{};
    const float reach = pen.width / 2 + 0.5f;
    const auto xAt = [&](float y, float whenLevel) {
        return from.x + dx * (dy != 0 ? std::clamp((y - from.y) / dy, 0.0f, 1.0f) : whenLevel);
    };

    const auto [top, bottom] = pixelsNear(from.y, stroke.to.y, reach, area.y, area.y + area.height);
    for (int y = top; y < bottom; ++y) {
        const float centreY = float(y) + 0.5f;
        const auto [left, right] = pixelsNear(xAt(centreY - reach, 0), xAt(centreY + reach, 1),
                                              reach, area.x, area.x + area.width);
        for (int x = left; x < right; ++x) {
            const vision::Point offset{float(x) + 0.5f - from.x, centreY - from.y};
            const float along = std::clamp(offset.x * unit.x + offset.y * unit.y, 0.0f, length);
            if (pen.dash > 0 && int(along / pen.dash) % 2 != 0)
                continue;
            const float asideX = offset.x - along * unit.x;
            const float asideY = offset.y - along * unit.y;
            const float cover =
                std::clamp(reach - std::sqrt(asideX * asideX + asideY * asideY), 0.0f, 1.0f);
            uint8_t &pixel = stencil.pixels[size_t(y - area.y) * area.width + x - area.x];
            pixel = std::max(pixel, uint8_t(255 * cover));
        }
    }
}

} // namespace

Stencil stencilOf(std::span<const Stroke> strokes, const Pen &pen, int width, int height)
{
    int left = width, top = height, right = 0, bottom = 0;
    for (const Stroke &stroke : strokes) {
        if (!drawable(stroke))
            continue;
        const auto across = pixelsNear(stroke.from.x, stroke.to.x, pen.width, 0, width);
        const auto down = pixelsNear(stroke.from.y, stroke.to.y, pen.width, 0, height);
        left = std::min(left, across.first);
        right = std::max(right, across.second);
        top = std::min(top, down.first);
        bottom = std::max(bottom, down.second);
    }
    if (left >= right || top >= bottom)
        return {};

    Stencil stencil{{left, top, right - left, bottom - top},
                    std::vector<uint8_t>(size_t(right - left) * (bottom - top))};
    for (const Stroke &stroke : strokes) {
        if (drawable(stroke))
            addStroke(stencil, stroke, pen);
    }
    return stencil;
}

Stencil stencilOf(const vision::Mask &mask, int width, int height)
{
    const vision::Bitmap bitmap = rasterise(mask, width, height);
    Stencil stencil = bitmap;
    const int columns = bitmap.area.width;
    for (int y = 1; y < bitmap.area.height - 1; ++y) {
        const uint8_t *row = &bitmap.pixels[size_t(y) * columns];
        uint8_t *out = &stencil.pixels[size_t(y) * columns];
        for (int x = 1; x < columns - 1; ++x) {
            const uint8_t surrounded =
                row[x - 1] & row[x + 1] & row[x - columns] & row[x + columns];
            out[x] = row[x] & (kMaskOpacity | ~surrounded);
        }
    }
    return stencil;
}

} // namespace onnxinfer::drawing
