// One colour blended evenly into a large part of a frame, for Canvas::tint().
#pragma once

#include "engine/vision/frame.h"
#include "engine/vision/geometry.h"

#include <span>

namespace onnxinfer::drawing {

/// Moves each sample of `window` whose centre is in the polygon `opacity` 256ths of the way to its
/// component's value. The corners count in stored pixels, and may be any numbers.
void tintPolygon(const vision::Frame &frame, const vision::Rect &window,
                 std::span<const vision::Point> corners, std::span<const unsigned> values,
                 uint8_t opacity);

} // namespace onnxinfer::drawing
