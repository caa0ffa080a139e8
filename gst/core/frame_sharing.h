// New buffers for the same pixels.
//
// GStreamer's own copy of a buffer copies any memory that is mapped for writing, and FFmpeg's
// decoders keep a frame mapped so for as long as later ones refer to it.
#pragma once

#include "gst/core/handles.h"

namespace onnxinfer::gst {

/// A writable buffer with all that `frame` has. Its pixels are copied only if it is then mapped for
/// writing.
BufferPtr shareFrame(GstBuffer *frame);

/// `frame`, or such a buffer if others hold it too.
inline BufferPtr writableFrame(BufferPtr frame)
{
    return gst_buffer_is_writable(frame.get()) ? std::move(frame) : shareFrame(frame.get());
}

} // namespace onnxinfer::gst
