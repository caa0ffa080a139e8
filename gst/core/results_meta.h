// Results on a video buffer. They follow copies and scaling.
#pragma once

#include "engine/vision/results.h"

#include <gst/gst.h>

namespace onnxinfer::gst {

/// Null when no tensordecode has seen the frame.
const vision::Results *findResults(GstBuffer *frame);

/// The results of a writable frame, empty at first.
vision::Results &ensureResults(GstBuffer *frame);

} // namespace onnxinfer::gst
