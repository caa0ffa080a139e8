#include "engine/vision/geometry.h"

#include <algorithm>
#include <cmath>

namespace onnxinfer::vision {

Box clip(const Box &box, const Rect &region)
{
    const float left = std::max(box.x, float(region.x));
    const float top = std::max(box.y, float(region.y));
    return {left, top, std::min(box.x + box.w, float(region.x + region.width)) - left,
            std::min(box.y + box.h, float(region.y + region.height)) - top};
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
