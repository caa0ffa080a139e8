// Reused system memory for tensors and copied frames.
#pragma once

#include "gst/core/handles.h"

namespace onnxinfer::gst {

/// Aligned, with the slack that kernels may read.
GstAllocationParams tensorAllocationParams();

/// For all of one frame's tensors, which together have the limit of one.
void requireFrameBufferWithinLimit(size_t size);

/// Never blocks, and grows with the largest size asked for. Its buffers may outlive it.
class BufferPool {
public:
    BufferPtr acquire(size_t size);

private:
    static void retire(GstBufferPool *pool);

    Handle<GstBufferPool, retire> pool_;
    size_t capacity_ = 0;
};

} // namespace onnxinfer::gst
