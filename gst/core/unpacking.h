// From a frame as a decoder stores it to one that can be mapped and read.
#pragma once

#include "gst/core/video.h"

namespace onnxinfer::gst {

/// The frame in the plain format of `info`, with its flags, times and metas. Its pixels are copied
/// only if they are tiled or packed. `info` and `stored`, which may be null, come from its caps.
BufferPtr unpacked(const GstVideoInfo &info, const StoredFormat *stored, GstBuffer *frame);

/// A frame in any format that can be read, mapped for reading. It must not lie on a device.
class ReadableFrame {
public:
    ReadableFrame(const GstCaps *caps, GstBuffer *frame)
        : info_(parseVideoCaps(caps)), plain_(unpacked(info_, storedFormatOf(caps), frame)),
          mapped_(info_, plain_.get(), GST_MAP_READ)
    {
    }

    vision::Frame pixels() const { return mapped_.pixels(); }
    vision::Rect picture() const { return frameWindow(info_, plain_.get()).picture; }

private:
    GstVideoInfo info_;
    BufferPtr plain_;
    MappedFrame mapped_;
};

} // namespace onnxinfer::gst
