// Copying a frame, for a source that needs it back or a consumer that cannot read it as it is.
#pragma once

#include "gst/core/video.h"
#include "gst/protocol/buffer_pool.h"

namespace onnxinfer::gst {

/// Whether the planes lie anywhere but where the caps alone would put them.
bool needsVideoMeta(const GstVideoInfo &info, GstBuffer *frame);
/// Whether the picture that the caps describe starts anywhere but at the buffer's corner.
bool needsCropMeta(const GstVideoInfo &info, GstBuffer *frame);

/// A copy that needs neither meta, with the frame's other metas, flags and timestamps.
BufferPtr plainCopy(const GstVideoInfo &info, GstBuffer *frame, BufferPool &pool);

} // namespace onnxinfer::gst
