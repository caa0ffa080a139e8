// A frame's pixels, which become RGB only if someone looks at them.
#pragma once

#include "engine/base/tensor.h"
#include "gst/core/video.h"

#include <atomic>
#include <mutex>

namespace onnxinfer::python {

/// Safe to use from any thread.
class Picture {
public:
    /// `info` has a plain format.
    Picture(gst::BufferPtr buffer, const GstVideoInfo &info, vision::Orientation orientation);

    /// These two are of the upright picture.
    int width() const { return swapsAxes(orientation_) ? info_.height : info_.width; }
    int height() const { return swapsAxes(orientation_) ? info_.width : info_.height; }
    /// From stored pixels.
    vision::Affine toUpright() const;

    /// Upright, as uint8[height,width,3], in the colours that a model is given. Each call gives the
    /// same memory.
    Tensor rgb();

    /// Whether it holds a buffer that its pool may be waiting for.
    bool isBorrowed() const { return isBorrowed_; }
    /// Gives that back, and keeps a copy.
    void giveBack();

private:
    const GstVideoInfo info_;
    const vision::Orientation orientation_;
    std::atomic<bool> isBorrowed_ = true;

    std::mutex mutex_; // Guards what follows, of which one is empty.
    gst::BufferPtr buffer_;
    Tensor rgb_;
};

} // namespace onnxinfer::python
