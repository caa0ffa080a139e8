// How results look when drawn.
#pragma once

#include "engine/vision/results.h"
#include "gst/output/tag_renderer.h"

namespace onnxinfer::gst {

/// Whether annotate() would draw anything.
bool worthDrawing(const vision::Results &results);

/// Draws masks, boxes, keypoints and tags, sized for the canvas. `origin` is the stored pixel from
/// which the results count.
void annotate(Canvas &canvas, TagRenderer &tags, vision::Results results, vision::Point origin);

} // namespace onnxinfer::gst
