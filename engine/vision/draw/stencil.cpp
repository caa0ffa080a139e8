#include "engine/vision/draw/stencil.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <tuple>

namespace onnxinfer::drawing {
namespace {

constexpr uint8_t kMaskOpacity = 110;
/// In pixels. Further out, floats are too coarse to say where a line crosses the canvas.
constexpr float kFarthestStroke = 1e6f;
/// The most rows in one of stencilsAlong().
constexpr int kBandRows = 8;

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

float reachOf(const Pen &pen)
{
    return pen.width / 2 + 0.5f;
}

/// Those from `first` to before `last` that a stroke may touch between two heights.
std::pair<int, int> columnsNear(const Stroke &stroke, float reach, float top, float bottom,
                                int first, int last)
{
    const vision::Point from = stroke.from;
    const float dx = stroke.to.x - from.x;
    const float dy = stroke.to.y - from.y;
    const auto xAt = [&](float y, float whenLevel) {
        return from.x + dx * (dy != 0 ? std::clamp((y - from.y) / dy, 0.0f, 1.0f) : whenLevel);
    };
    return pixelsNear(xAt(top - reach, 0), xAt(bottom + reach, 1), reach, first, last);
}

/// The pixels of one band of rows that a stroke may touch.
struct StrokePart {
    int left, right, top, bottom;
    const Stroke *stroke;

    int band() const { return top / kBandRows; }
};

/// Band by band, and from the left.
std::vector<StrokePart> partsOf(std::span<const Stroke> strokes, float reach, int width, int height)
{
    std::vector<StrokePart> parts;
    for (const Stroke &stroke : strokes) {
        if (!drawable(stroke))
            continue;
        const auto [first, last] = pixelsNear(stroke.from.y, stroke.to.y, reach, 0, height);
        for (int top = first, bottom = 0; top < last; top = bottom) {
            bottom = std::min((top / kBandRows + 1) * kBandRows, last);
            const auto [left, right] =
                columnsNear(stroke, reach, float(top), float(bottom), 0, width);
            if (left < right)
                parts.push_back({left, right, top, bottom, &stroke});
        }
    }
    std::ranges::sort(parts, {},
                      [](const StrokePart &part) { return std::tuple(part.band(), part.left); });
    return parts;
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
    const float reach = reachOf(pen);
    const float peak = 255 * stroke.opacity;

    const auto [top, bottom] = pixelsNear(from.y, stroke.to.y, reach, area.y, area.y + area.height);
    for (int y = top; y < bottom; ++y) {
        const float centreY = float(y) + 0.5f;
        const auto [left, right] =
            columnsNear(stroke, reach, centreY, centreY, area.x, area.x + area.width);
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
            pixel = std::max(pixel, uint8_t(peak * cover));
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

std::vector<Stencil> stencilsAlong(std::span<const Stroke> strokes, const Pen &pen, int width,
                                   int height)
{
    const std::vector<StrokePart> parts = partsOf(strokes, reachOf(pen), width, height);
    std::vector<Stencil> stencils;
    for (auto first = parts.begin(), last = first; first != parts.end(); first = last) {
        StrokePart all = *first;
        for (; last != parts.end() && last->band() == all.band() && last->left <= all.right;
             ++last) {
            all.right = std::max(all.right, last->right);
            all.top = std::min(all.top, last->top);
            all.bottom = std::max(all.bottom, last->bottom);
        }
        const vision::Rect area{all.left, all.top, all.right - all.left, all.bottom - all.top};
        stencils.push_back({area, std::vector<uint8_t>(size_t(area.width) * area.height)});
        for (const StrokePart &part : std::span(first, last))
            addStroke(stencils.back(), *part.stroke, pen);
    }
    return stencils;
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
