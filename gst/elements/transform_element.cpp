#include "gst/elements/transform_element.h"

#include <gst/base/gstbasetransform.h>

#include <utility>

namespace onnxinfer::gst {

/// The functions that C calls.
struct TransformElement::Glue {
    static TransformElement &self(void *object)
    {
        return static_cast<TransformElement &>(of(object));
    }

    static const GstBaseTransformClass &parent()
    {
        return *GST_BASE_TRANSFORM_CLASS(g_type_class_peek(parentType()));
    }

    /// The base class would ask only our template, and a refusal further on would then lack a
    /// cause.
    static gboolean acceptCaps(GstBaseTransform *base, GstPadDirection direction, GstCaps *caps)
    {
        const CapsPtr own(gst_pad_get_pad_template_caps(base->sinkpad));
        return gst_caps_can_intersect(caps, own.get()) &&
               (direction == GST_PAD_SRC || gst_pad_peer_query_accept_caps(base->srcpad, caps));
    }

    /// Whoever pulled frames through it would send no caps.
    static gboolean query(GstBaseTransform *base, GstPadDirection direction, GstQuery *query)
    {
        if (TransformElement &element = self(base);
            direction == GST_PAD_SINK && isSerialized(query))
            element.guard([&] { element.drain(); });
        return GST_QUERY_TYPE(query) != GST_QUERY_SCHEDULING &&
               parent().query(base, direction, query);
    }

    static gboolean sinkEvent(GstBaseTransform *base, GstEvent *event)
    {
        TransformElement &element = self(base);
        element.note(base->sinkpad, event);
        const bool isTaken = element.guard([&] {
            if (GST_EVENT_TYPE(event) == GST_EVENT_CAPS)
                element.setCaps(capsOf(event));
            element.watch(event);
        });
        // Refusing it would make upstream add a bare "not-negotiated" to our error.
        if (!isTaken) {
            gst_event_unref(event);
            return TRUE;
        }
        return parent().sink_event(base, event);
    }

    static GstFlowReturn generateOutput(GstBaseTransform *base, GstBuffer **output)
    {
        TransformElement &element = self(base);
        BufferPtr frame(std::exchange(base->queued_buf, nullptr));
        if (!frame)
            return GST_FLOW_OK;
        element.note(frame.get());
        const auto transform = [&] { *output = element.transform(std::move(frame)).release(); };
        return !element.failed() && element.guard(transform) ? GST_FLOW_OK : kFlowAfterOwnError;
    }
};

GType TransformElement::parentType()
{
    return GST_TYPE_BASE_TRANSFORM;
}

void TransformElement::initClass(void *klass)
{
    GstBaseTransformClass *transform = GST_BASE_TRANSFORM_CLASS(klass);
    transform->accept_caps = Glue::acceptCaps;
    transform->query = Glue::query;
    transform->sink_event = Glue::sinkEvent;
    transform->generate_output = Glue::generateOutput;
}

} // namespace onnxinfer::gst
