// The base of an element that negotiates, holds back or pushes buffers in a way of its own.
#pragma once

#include "gst/elements/element.h"

namespace onnxinfer::gst {

class ChainElement : public Element {
public:
    static GType parentType() { return GST_TYPE_ELEMENT; }
    static constexpr auto initClass = nullptr;

    explicit ChainElement(GstElement *element);

protected:
    /// The source pad is being activated or deactivated: the place to start and stop its task.
    virtual void activateSource(bool /*active*/) {}

    virtual GstFlowReturn chain(BufferPtr buffer) = 0;
    /// These four default to GStreamer's handling, which forwards most things.
    virtual bool sinkEvent(EventPtr event);
    virtual bool srcEvent(EventPtr event);
    virtual bool sinkQuery(GstQuery *query);
    virtual bool srcQuery(GstQuery *query);

    GstFlowReturn push(BufferPtr buffer) { return gst_pad_push(srcPad(), buffer.release()); }
    bool push(EventPtr event) { return gst_pad_push_event(srcPad(), event.release()); }
    /// Sends `caps` unless downstream has them. Throws, ending with `remedy`, if it refuses them.
    /// Returns false if the pad is flushing.
    bool pushCaps(GstCaps *caps, std::string_view remedy = "remove or correct the caps filter");

private:
    struct Glue;
};

} // namespace onnxinfer::gst
