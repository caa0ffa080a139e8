// How much objects have in common, whose boxes may be turned.
#pragma once

#include "engine/vision/results/results.h"

#include <opencv2/core/types.hpp>

namespace onnxinfer::vision {

/// A convex one.
using Polygon = std::vector<cv::Point2f>;

Polygon cornersOf(const Object &object, float margin = 0);
Polygon intersection(const Polygon &a, const Polygon &b);
float areaWithin(const Polygon &polygon);

inline float areaOf(const Object &object)
{
    return object.box.w * object.box.h;
}

/// The share of `part` that lies in `whole`.
float shareInside(const Object &part, const Object &whole);
/// Their intersection over their union.
float overlapOf(const Object &a, const Object &b);

} // namespace onnxinfer::vision
