#include "engine/vision/geometry.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace onnxinfer::vision {
namespace {

using AxisPair = std::pair<int, int>;
/// What each orientation makes of the point (1, 2), with y downwards.
constexpr std::array<AxisPair, 8> kImages = {
    {{1, 2}, {-2, 1}, {-1, -2}, {2, -1}, {-1, 2}, {1, -2}, {2, 1}, {-2, -1}}};

} // namespace

Box clip(const Box &box, const Rect &region)
{
    const float left = std::max(box.x, float(region.x));
    const float top = std::max(box.y, float(region.y));
    return {left, top, std::min(box.x + box.w, float(region.x + region.width)) - left,
            std::min(box.y + box.h, float(region.y + region.height)) - top};
}

Orientation combined(Orientation first, Orientation second)
{
    const AxisPair before = kImages[size_t(first)];
    const auto pick = [&](int axis) {
        return (std::abs(axis) == 1 ? before.first : before.second) * (axis < 0 ? -1 : 1);
    };
    const auto [across, down] = kImages[size_t(second)];
    return Orientation(std::ranges::find(kImages, AxisPair{pick(across), pick(down)}) -
                       kImages.begin());
}

Orientation inverse(Orientation orientation)
{
    // Four times any of them changes nothing.
    return combined(combined(orientation, orientation), orientation);
}

Box around(const Box &a, const Box &b)
{
    const float left = std::min(a.x, b.x), top = std::min(a.y, b.y);
    return {left, top, std::max(a.x + a.w, b.x + b.w) - left, std::max(a.y + a.h, b.y + b.h) - top};
}

float sharedArea(const Box &a, const Box &b)
{
    const float width = std::min(a.x + a.w, b.x + b.w) - std::max(a.x, b.x);
    const float height = std::min(a.y + a.h, b.y + b.h) - std::max(a.y, b.y);
    return width > 0 && height > 0 ? width * height : 0;
}

float overlapOf(const Box &a, const Box &b)
{
    const float shared = sharedArea(a, b);
    return shared > 0 ? shared / (a.w * a.h + b.w * b.h - shared) : 0;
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

Affine fromUprightFractions(Orientation orientation, int width, int height)
{
    const auto [across, down] = kImages[size_t(inverse(orientation))];
    const auto factor = [](int image, int axis, int length) {
        return std::abs(image) == axis ? float(image < 0 ? -length : length) : 0;
    };
    return {factor(across, 1, width), factor(across, 2, width), float(across < 0 ? width : 0),
            factor(down, 1, height),  factor(down, 2, height),  float(down < 0 ? height : 0)};
}

} // namespace onnxinfer::vision
