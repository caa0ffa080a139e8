// The base of an element whose frames leave as they came, but for their metas or their pixels.
#pragma once

#include "gst/core/frame_timer.h"
#include "gst/core/video.h"
#include "gst/elements/element.h"

namespace onnxinfer::gst {

/// What the stream says about one of its frames.
struct FrameContext {
    /// Only its size is filled in, unless the element reads pixels.
    const GstVideoInfo &info;
    FrameWindow window;
    /// By the stream's tag.
    vision::Orientation orientation;
    GstClockTime streamTime;
    GstClockTime runningTime;
    /// Since the last frame.
    double seconds;
    /// A flush, a new stream or a jump back lies between the two.
    bool followsBreak;
};

/// GstBaseTransform does the rest, and lets its neighbours agree on caps and memory.
class TransformElement : public Element {
public:
    static GType parentType();
    static void initClass(void *klass);

    using Element::Element;

protected:
    virtual bool readsPixels() const { return false; }
    /// Sees each event of the sink pad before it takes effect.
    virtual void watch(GstEvent * /*event*/) {}
    /// Before each serialized query: upstream may want all its frames back.
    virtual void drain() {}
    /// The frame is not writable yet, so that one which needs no change is never copied. Null
    /// passes nothing on.
    virtual BufferPtr transform(BufferPtr frame, const FrameContext &context) = 0;

    vision::Orientation taggedOrientation() const { return video_.orientation; }

private:
    struct Glue;

    struct Video {
        std::optional<GstVideoInfo> info;
        vision::Orientation orientation = vision::Orientation::Identity;
        FrameTimer timer;
        bool isBroken = false;
    };

    void follow(GstEvent *event);
    FrameContext advanceTo(GstBuffer *frame);

    Video video_; // Only for the streaming thread.
};

} // namespace onnxinfer::gst
