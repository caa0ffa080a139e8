// Shapes as the share of each pixel that they cover, for Canvas::blend().
#pragma once

#include "engine/vision/results/mask.h"

#include <span>

namespace onnxinfer::drawing {

/// Like a bitmap, but with values between 0 and 255 too.
using Stencil = vision::Bitmap;

/// A dot if its ends coincide.
struct Stroke {
    vision::Point from;
    vision::Point to;
    /// From 0 to 1. Where strokes meet, the greater holds.
    float opacity = 1;
};

struct Pen {
    float width = 1;
    /// The length of a dash and of the gap after it; 0 for a solid line.
    float dash = 0;
};

/// Antialiased, with round ends, on a canvas of this size. The coordinates may be any numbers.
Stencil stencilOf(std::span<const Stroke> strokes, const Pen &pen, int width, int height);

/// The same in small parts that do not overlap, so that a long line costs its length and not the
/// area of its bounds.
std::vector<Stencil> stencilsAlong(std::span<const Stroke> strokes, const Pen &pen, int width,
                                   int height);

/// Translucent, with a solid rim.
Stencil stencilOf(const vision::Mask &mask, int width, int height);

} // namespace onnxinfer::drawing
