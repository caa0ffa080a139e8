#include "gst/elements/chain_element.h"

namespace onnxinfer::gst {
namespace {

GstElement *withPads(GstElement *element)
{
    for (const char *name : {"sink", "src"})
        gst_element_add_pad(
            element, gst_pad_new_from_template(gst_element_get_pad_template(element, name), name));
    return element;
}

} // namespace

/// The functions that C calls.
struct ChainElement::Glue {
    static ChainElement &self(void *object) { return static_cast<ChainElement &>(of(object)); }

    static GstFlowReturn chain(GstPad * /*pad*/, GstObject *parent, GstBuffer *data)
    {
        ChainElement &element = self(parent);
        BufferPtr buffer(data);
        element.note(data);
        GstFlowReturn flow = kFlowAfterOwnError;
        if (!element.failed())
            element.guard([&] { flow = element.chain(std::move(buffer)); });
        return flow;
    }

    template <bool (ChainElement::*Handler)(EventPtr)>
    static gboolean event(GstPad *pad, GstObject *parent, GstEvent *data)
    {
        ChainElement &element = self(parent);
        element.note(pad, data);
        // After an exception the event counts as handled: refusing it would make upstream add a
        // bare "not-negotiated" to our error.
        bool handled = true;
        element.guard([&] { handled = (element.*Handler)(EventPtr(data)); });
        return handled;
    }

    static GstFlowReturn sinkEvent(GstPad *pad, GstObject *parent, GstEvent *data)
    {
        const bool caps = GST_EVENT_TYPE(data) == GST_EVENT_CAPS;
        if (event<&ChainElement::sinkEvent>(pad, parent, data))
            return GST_FLOW_OK;
        // An event that is lost to a flush or a stop is no reason for upstream to post an error.
        if (GST_PAD_IS_FLUSHING(pad) || GST_PAD_IS_FLUSHING(self(parent).srcPad()))
            return GST_FLOW_FLUSHING;
        return caps ? GST_FLOW_NOT_NEGOTIATED : GST_FLOW_ERROR;
    }

    template <bool (ChainElement::*Handler)(GstQuery *)>
    static gboolean query(GstPad *pad, GstObject *parent, GstQuery *data)
    {
        // Unlike buffers and events, queries reach a stopped element, which has no stream state.
        if (isSerialized(data) && GST_PAD_IS_FLUSHING(pad))
            return FALSE;
        ChainElement &element = self(parent);
        bool answered = false;
        element.guard([&] { answered = (element.*Handler)(data); });
        return answered;
    }

    static gboolean activateSource(GstPad * /*pad*/, GstObject *parent, GstPadMode mode,
                                   gboolean active)
    {
        ChainElement &element = self(parent);
        return mode == GST_PAD_MODE_PUSH && element.guard([&] { element.activateSource(active); });
    }
};

ChainElement::ChainElement(GstElement *element) : Element(withPads(element))
{
    gst_pad_set_chain_function(sinkPad(), Glue::chain);
    gst_pad_set_event_full_function(sinkPad(), Glue::sinkEvent);
    gst_pad_set_event_function(srcPad(), Glue::event<&ChainElement::srcEvent>);
    gst_pad_set_query_function(sinkPad(), Glue::query<&ChainElement::sinkQuery>);
    gst_pad_set_query_function(srcPad(), Glue::query<&ChainElement::srcQuery>);
    gst_pad_set_activatemode_function(srcPad(), Glue::activateSource);
}

bool ChainElement::sinkEvent(EventPtr event)
{
    return gst_pad_event_default(sinkPad(), GST_OBJECT(element()), event.release());
}

bool ChainElement::srcEvent(EventPtr event)
{
    return gst_pad_event_default(srcPad(), GST_OBJECT(element()), event.release());
}

bool ChainElement::sinkQuery(GstQuery *query)
{
    return gst_pad_query_default(sinkPad(), GST_OBJECT(element()), query);
}

bool ChainElement::srcQuery(GstQuery *query)
{
    return gst_pad_query_default(srcPad(), GST_OBJECT(element()), query);
}

bool ChainElement::pushCaps(GstCaps *caps, std::string_view remedy)
{
    const CapsPtr current(gst_pad_get_current_caps(srcPad()));
    if (current && gst_caps_is_equal(current.get(), caps))
        return true;
    // No answer, as from a pad that is shutting down, is no refusal.
    const QueryPtr query(gst_query_new_accept_caps(caps));
    gboolean accepted = TRUE;
    if (gst_pad_peer_query(srcPad(), query.get()))
        gst_query_parse_accept_caps_result(query.get(), &accepted);
    if (!accepted) {
        const CapsPtr wanted(gst_pad_peer_query_caps(srcPad(), nullptr));
        fail("the next element refuses our caps; {}.\nWe give {}\nIt takes {}", remedy,
             toString(caps), toString(wanted.get()));
    }
    return push(EventPtr(gst_event_new_caps(caps)));
}

} // namespace onnxinfer::gst
