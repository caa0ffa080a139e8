// Points, boxes, and the way back from a tensor's pixels to a frame's.
#pragma once

#include <cstdint>

namespace onnxinfer::vision {

/// Continuous coordinates: pixel (0, 0) covers 0..1 on both axes.
struct Point {
    float x = 0;
    float y = 0;

    bool operator==(const Point &) const = default;
};

struct Box {
    float x = 0;
    float y = 0;
    float w = 0;
    float h = 0;

    bool operator==(const Box &) const = default;
};

/// Whole pixels.
struct Rect {
    int x = 0;
    int y = 0;
    int width = 0;
    int height = 0;

    bool operator==(const Rect &) const = default;
};

/// A box outside `region` gets a size of 0 or less.
Box clip(const Box &box, const Rect &region);
inline Point centreOf(const Box &box)
{
    return {box.x + box.w / 2, box.y + box.h / 2};
}

/// The smallest box that holds both.
Box around(const Box &a, const Box &b);
/// The area that they have in common.
float sharedArea(const Box &a, const Box &b);
/// Their intersection over their union.
float overlapOf(const Box &a, const Box &b);

/// What to do to the stored picture to see it upright; rotations are clockwise.
/// The values are those of GstVideoOrientationMethod.
enum class Orientation : uint8_t {
    Identity,
    Rotate90,
    Rotate180,
    Rotate270,
    FlipHorizontal,
    FlipVertical,
    FlipMainDiagonal, ///< Across the line from upper left to lower right.
    FlipAntiDiagonal, ///< Across the line from upper right to lower left.
};

bool swapsAxes(Orientation orientation);
/// `first`, and then `second`.
Orientation combined(Orientation first, Orientation second);
Orientation inverse(Orientation orientation);

/// (x, y) -> (xx x + xy y + x0, yx x + yy y + y0).
struct Affine {
    float xx = 1, xy = 0, x0 = 0;
    float yx = 0, yy = 1, y0 = 0;

    Point operator()(Point point) const;
    /// The upright box around the transformed corners.
    Box operator()(const Box &box) const;
    Affine inverse() const;
    /// `first`, and then this.
    Affine operator()(const Affine &first) const
    {
        return {xx * first.xx + xy * first.yx,      xx * first.xy + xy * first.yy,
                xx * first.x0 + xy * first.y0 + x0, yx * first.xx + yy * first.yx,
                yx * first.xy + yy * first.yy,      yx * first.x0 + yy * first.y0 + y0};
    }
};

/// From fractions of the upright picture to the pixels of a stored one of this size.
Affine fromUprightFractions(Orientation orientation, int width, int height);

/// Where an input tensor's pixels came from.
struct Mapping {
    int inputWidth = 0;
    int inputHeight = 0;
    /// Input tensor pixels -> the frame's stored pixels.
    Affine toFrame;
    /// The part of the frame that was offered to the model. Results are clipped to it.
    Rect region;
};

} // namespace onnxinfer::vision
