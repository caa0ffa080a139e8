#include "engine/vision/decode/stitching/piece.h"

#include <algorithm>
#include <cmath>

namespace onnxinfer::vision::stitching {
namespace {

float likenessOfTurned(const Piece &a, const Piece &b, const Extent &common, float slack)
{
    const Polygon window = cornersOf({.box = common.grown(slack / 2).box()});
    const Polygon one = intersection(cornersOf(a.object, slack), window);
    const Polygon other = intersection(cornersOf(b.object, slack), window);
    const float shared = areaWithin(intersection(one, other));
    return shared > 0 ? shared / (areaWithin(one) + areaWithin(other) - shared) : 0;
}

} // namespace

Extent Extent::of(const Rect &rect)
{
    return of(Box{float(rect.x), float(rect.y), float(rect.width), float(rect.height)});
}

bool Extent::touches(const Extent &other) const
{
    const Extent shared = *this & other;
    return shared.length(0) >= 0 && shared.length(1) >= 0;
}

bool Extent::contains(const Extent &other) const
{
    return low[0] <= other.low[0] && low[1] <= other.low[1] && high[0] >= other.high[0] &&
           high[1] >= other.high[1];
}

Extent Extent::grown(float margin) const
{
    return {{low[0] - margin, low[1] - margin}, {high[0] + margin, high[1] + margin}};
}

Extent Extent::operator|(const Extent &other) const
{
    return {{std::min(low[0], other.low[0]), std::min(low[1], other.low[1])},
            {std::max(high[0], other.high[0]), std::max(high[1], other.high[1])}};
}

Extent Extent::operator&(const Extent &other) const
{
    return {{std::max(low[0], other.low[0]), std::max(low[1], other.low[1])},
            {std::min(high[0], other.high[0]), std::min(high[1], other.high[1])}};
}

bool Look::showsWell(const Object &object) const
{
    constexpr float sideInModelPixels = 56;
    return std::sqrt(areaOf(object)) >= sideInModelPixels * coarseness;
}

Piece::Piece(Object found, int itsKind, const Look &itsLook)
    : object(std::move(found)), kind(itsKind), look(&itsLook),
      extent(Extent::of(boundsOf(object)) & look->seams)
{
    // The box of a thing that is cut often ends a little before the picture does.
    constexpr float gapInModelPixels = 6;
    constexpr float gapInLengths = 0.03f;
    for (const int axis : {0, 1}) {
        const float near = gapInModelPixels * look->coarseness + gapInLengths * extent.length(axis);
        if (extent.low[axis] - near <= look->seams.low[axis])
            extent.low[axis] = look->seams.low[axis];
        if (extent.high[axis] + near >= look->seams.high[axis])
            extent.high[axis] = look->seams.high[axis];
    }
}

float likeness(const Piece &a, const Piece &b)
{
    const Extent common = a.look->extent & b.look->extent;
    const Extent one = a.extent & common;
    const Extent other = b.extent & common;
    if (!one.touches(other))
        return 0;
    // It also gives a width to what tiles without an overlap have in common.
    const float slack = std::min(a.look->slack(), b.look->slack());
    if (a.object.angle || b.object.angle)
        return likenessOfTurned(a, b, common, slack);

    float product = 1;
    for (const int axis : {0, 1}) {
        const float shared = (one & other).length(axis) + slack;
        const float either = (one | other).length(axis) + slack;
        // A head that is cut off is narrower than its body, and may lie anywhere above it.
        float least = either;
        if (a.isCut(1 - axis))
            least = one.length(axis) + slack;
        if (b.isCut(1 - axis))
            least = std::min(least, other.length(axis) + slack);
        product *= (2 * shared / least + shared / either) / 3;
    }
    return product;
}

} // namespace onnxinfer::vision::stitching
