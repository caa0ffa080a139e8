// The kinds of memory that frames may come in.
#pragma once

#include "gst/core/handles.h"

namespace onnxinfer::gst {

/// readableVideoCaps() in system memory, and then in each other kind.
CapsPtr sourceVideoCaps();

/// `caps`, which are for system memory, and then the same in each other kind.
CapsPtr inEveryFrameMemory(const GstCaps *caps);

} // namespace onnxinfer::gst
