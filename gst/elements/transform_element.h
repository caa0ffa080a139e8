// The base of an element whose frames leave as they came, but for their metas or their pixels.
#pragma once

#include "gst/elements/element.h"

namespace onnxinfer::gst {

/// GstBaseTransform does the rest, and lets its neighbours agree on caps and memory.
class TransformElement : public Element {
public:
    static GType parentType();
    static void initClass(void *klass);

    using Element::Element;

protected:
    virtual void setCaps(GstCaps *caps) = 0;
    /// Sees each event of the sink pad before it is passed on.
    virtual void watch(GstEvent * /*event*/) {}
    /// Before each serialized query: upstream may want all its frames back.
    virtual void drain() {}
    /// The frame is not writable yet, so that one which needs no change is never copied. Null
    /// passes nothing on.
    virtual BufferPtr transform(BufferPtr frame) = 0;

private:
    struct Glue;
};

} // namespace onnxinfer::gst
