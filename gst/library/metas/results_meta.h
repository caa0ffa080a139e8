// Results on a video buffer. They follow copies and transforms as told in docs/metadata.md.
#pragma once

#include "engine/vision/results/results.h"
#include "gst/library/for_plugin.h"

#include <gst/gst.h>

namespace onnxinfer::gst {

/// `picture` is the frame's, as in FrameWindow, and the results count in it. `frame` is writable.
/// It brings the standard metas up to date too. `pad` is one that the frame is about to pass.
ONNXINFER_FOR_PLUGIN void writeResults(GstBuffer *frame, vision::Results results,
                                       const vision::Rect &picture, GstPad *pad = nullptr);

/// The same, and quicker, for a caller that may have removed objects, but has changed nothing else
/// that the standard metas hold.
ONNXINFER_FOR_PLUGIN void writeRemarks(GstBuffer *frame, vision::Results results,
                                       const vision::Rect &picture, GstPad *pad);

/// The results as they count in `picture`, which a crop may have changed since they were written.
/// Other detectors' boxes are among them, without a model's name. Nothing when neither a
/// tensordecode nor one of those has seen the frame. Throws if a scaler has left their place
/// unknown.
ONNXINFER_FOR_PLUGIN std::optional<vision::Results> readResults(GstBuffer *frame,
                                                                const vision::Rect &picture);

/// The picture that the results were written for, or were scaled to, if there are any of ours.
std::optional<vision::Rect> pictureOfResults(GstBuffer *frame);

} // namespace onnxinfer::gst
