#include "engine/vision/geometry.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace onnxinfer::vision {

Box clip(const Box &box, const Rect &region)
{
    const float left = std::max(box.x, float(region.x));
    const float top = std::max(box.y, float(region.y));
    return {left, top, std::min(box.x + box.w, float(region.x + region.width)) - left,
            std::min(box.y + box.h, float(region.y + region.height)) - top};
}

Orientation combined(Orientation first, Orientation second)
{
    // What each makes of the point (1, 2), with y downwards.
    using Pair = std::pair<int, int>;
    constexpr std::array<Pair, 8> images = {
        {{1, 2}, {-2, 1}, {-1, -2}, {2, -1}, {-1, 2}, {1, -2}, {2, 1}, {-2, -1}}};
    const Pair before = images[size_t(first)];
    const auto pick = [&](int axis) {
        return (std::abs(axis) == 1 ? before.first : before.second) * (axis < 0 ? -1 : 1);
    };
    const auto [across, down] = images[size_t(second)];
    return Orientation(std::ranges::find(images, Pair{pick(across), pick(down)}) - images.begin());
}

Orientation inverse(Orientation orientation)
{
    // Four times any of them changes nothing.
    return combined(combined(orientation, orientation), orientation);
}

float overlapOf(const Box &a, const Box &b)
{
    const float width = std::min(a.x + a.w, b.x + b.w) - std::max(a.x, b.x);
    const float height = std::min(a.y + a.h, b.y + b.h) - std::max(a.y, b.y);
    return width > 0 && height > 0 ? width * height / (a.w * a.h + b.w * b.h - width * height) : 0;
}

bool swapsAxes(Orientation orientation)
{
    return orientation == Orientation::Rotate90 || orientation == Orientation::Rotate270 ||
           orientation == Orientation::FlipMainDiagonal ||
           orientation == Orientation::FlipAntiDiagonal;
}

Point Affine::operator()(Point point) const
{
    return {xx * point.x + xy * point.y + x0, yx * point.x + yy * point.y + y0};
}

Box Affine::operator()(const Box &box) const
{
    const Point corner = (*this)(Point{box.x, box.y});
    const Point across{xx * box.w, yx * box.w};
    const Point down{xy * box.h, yy * box.h};
    return {corner.x + std::min(across.x, 0.0f) + std::min(down.x, 0.0f),
            corner.y + std::min(across.y, 0.0f) + std::min(down.y, 0.0f),
            std::abs(across.x) + std::abs(down.x), std::abs(across.y) + std::abs(down.y)};
}

Affine Affine::inverse() const
{
    const float area = xx * yy - xy * yx;
    return Affine{yy / area, -xy / area, 0, -yx / area, xx / area, 0}(Affine{.x0 = -x0, .y0 = -y0});
}

} // namespace onnxinfer::vision
