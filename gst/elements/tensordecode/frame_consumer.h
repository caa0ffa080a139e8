// The element that takes tensordecode's frames, and the layouts that it can read.
#pragma once

#include "gst/memory/memory.h"
#include "gst/protocol/buffer_pool.h"

namespace onnxinfer::gst {

class FrameConsumer {
public:
    /// It is the peer of `pad`, which must outlive this.
    explicit FrameConsumer(GstPad *pad) : pad_(pad) {}

    void setCaps(GstCaps *source);
    /// The source's, made plain if it cannot take them as they are.
    GstCaps *caps() const { return caps_.get(); }
    bool takesSourceMemory() const { return takesSourceMemory_; }

    /// Its answer to an allocation query, which lasts until the next call to any method.
    GstQuery *ask(bool needPool);
    /// The frame made writable, or a copy if the consumer cannot take its memory, format, strides
    /// or crop.
    BufferPtr adapt(const GstVideoInfo &info, BufferPtr frame, const Domain &domain,
                    const StoredFormat *stored);

private:
    bool takes(GType meta);

    GstPad *pad_;
    CapsPtr caps_;
    bool takesSourceMemory_ = true;
    QueryPtr answer_; ///< Null until it was asked about these caps.
    BufferPool copies_;
};

} // namespace onnxinfer::gst
