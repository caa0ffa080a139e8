#include "engine/vision/results/overlap.h"

#include <opencv2/imgproc.hpp>

#include <cmath>
#include <numbers>

namespace onnxinfer::vision {
namespace {

float areaInBoth(const Object &a, const Object &b)
{
    const float ofBounds = sharedArea(boundsOf(a), boundsOf(b));
    return ofBounds > 0 && std::isfinite(areaOf(a) + areaOf(b)) && (a.angle || b.angle)
               ? areaWithin(intersection(cornersOf(a), cornersOf(b)))
               : ofBounds;
}

} // namespace

Polygon cornersOf(const Object &object, float margin)
{
    const auto [x, y, w, h] = object.box;
    Polygon corners(4);
    cv::RotatedRect({x + w / 2, y + h / 2}, cv::Size2f(w + 2 * margin, h + 2 * margin),
                    object.angle.value_or(0) * 180 / std::numbers::pi_v<float>)
        .points(corners.data());
    return corners;
}

Polygon intersection(const Polygon &a, const Polygon &b)
{
    Polygon shared;
    if (a.size() >= 3 && b.size() >= 3)
        cv::intersectConvexConvex(a, b, shared);
    return shared;
}

float areaWithin(const Polygon &polygon)
{
    return polygon.size() >= 3 ? float(cv::contourArea(polygon)) : 0;
}

float shareInside(const Object &part, const Object &whole)
{
    const float shared = areaInBoth(part, whole);
    return shared > 0 ? shared / areaOf(part) : 0;
}

float overlapOf(const Object &a, const Object &b)
{
    const float shared = areaInBoth(a, b);
    return shared > 0 ? shared / (areaOf(a) + areaOf(b) - shared) : 0;
}

} // namespace onnxinfer::vision
