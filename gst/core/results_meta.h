// Results on a video buffer. They follow copies, scaling and crop metas.
#pragma once

#include "engine/vision/results.h"

#include <gst/gst.h>

namespace onnxinfer::gst {

/// `picture` is the frame's, as in FrameWindow, and the results count in it. `frame` is writable.
void writeResults(GstBuffer *frame, vision::Results results, const vision::Rect &picture);

/// The results as they count in `picture`, which a crop may have changed since they were written.
/// Nothing when no tensordecode has seen the frame.
std::optional<vision::Results> readResults(GstBuffer *frame, const vision::Rect &picture);

constexpr const char *kNoResultsWarning =
    "a frame came without results; put tensordecode before this element, and elements that drop "
    "metadata (videoflip, videocrop, compositor) after it";

} // namespace onnxinfer::gst
