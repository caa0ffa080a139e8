// From a frame as a decoder stores it to one that can be mapped and read.
#pragma once

#include "gst/core/video.h"

namespace onnxinfer::gst {

/// The frame in the plain format of `info`, with its flags, times and metas. Its pixels are copied
/// only if they are tiled or packed. `info` and `stored`, which may be null, come from its caps.
BufferPtr unpacked(const GstVideoInfo &info, const StoredFormat *stored, GstBuffer *frame);

} // namespace onnxinfer::gst
