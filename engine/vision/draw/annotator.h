// How results look when drawn.
#pragma once

#include "engine/vision/draw/tag_renderer.h"
#include "engine/vision/results/results.h"

namespace onnxinfer::drawing {

/// Whether annotate() would draw anything.
bool worthDrawing(const vision::Results &results);

/// Draws masks, boxes, keypoints and tags, sized for the canvas. `origin` is the stored pixel from
/// which the results count.
void annotate(Canvas &canvas, TagRenderer &tags, vision::Results results, vision::Point origin);

} // namespace onnxinfer::drawing
