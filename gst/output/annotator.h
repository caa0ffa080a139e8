// How results look when drawn.
#pragma once

#include "engine/vision/results.h"
#include "gst/output/tag_renderer.h"

namespace onnxinfer::gst {

/// Draws boxes, keypoints and tags, sized for the canvas. `origin` is the stored pixel from which
/// the results count.
void annotate(Canvas &canvas, TagRenderer &tags, const vision::Results &results,
              vision::Point origin);

} // namespace onnxinfer::gst
