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

    static gboolean start(GstBaseTransform *base)
    {
        self(base).video_ = {};
        return TRUE;
    }

    static gboolean sinkEvent(GstBaseTransform *base, GstEvent *event)
    {
        TransformElement &element = self(base);
        element.note(base->sinkpad, event);
        const bool isTaken = element.guard([&] {
            element.watch(event);
            element.follow(event);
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
        const auto transform = [&] {
            const FrameContext context = element.advanceTo(frame.get());
            *output = element.transform(std::move(frame), context).release();
        };
        return !element.failed() && element.guard(transform) ? GST_FLOW_OK : kFlowAfterOwnError;
    }
};

void TransformElement::follow(GstEvent *event)
{
    switch (GST_EVENT_TYPE(event)) {
    case GST_EVENT_STREAM_START:
        video_.orientation = vision::Orientation::Identity;
        video_.isBroken = true;
        break;
    case GST_EVENT_FLUSH_STOP: video_.isBroken = true; break;
    case GST_EVENT_CAPS:
        video_.info = readsPixels() ? parseVideoCaps(capsOf(event)) : parseVideoSize(capsOf(event));
        video_.timer.setFrameRate(capsOf(event));
        break;
    case GST_EVENT_SEGMENT: video_.timer.setSegment(event); break;
    case GST_EVENT_TAG:
        video_.orientation = orientationTag(event).value_or(video_.orientation);
        break;
    default: break;
    }
}

FrameContext TransformElement::advanceTo(GstBuffer *frame)
{
    if (!video_.info)
        fail("a frame came before its caps; set the source's caps");
    const std::optional<double> seconds = video_.timer.step(frame);
    return {.info = *video_.info,
            .window = frameWindow(*video_.info, frame),
            .orientation = video_.orientation,
            .streamTime = video_.timer.timeOf(frame),
            .runningTime = video_.timer.runningTimeOf(frame),
            .seconds = seconds.value_or(0),
            .followsBreak = std::exchange(video_.isBroken, false) || !seconds};
}

GType TransformElement::parentType()
{
    return GST_TYPE_BASE_TRANSFORM;
}

void TransformElement::initClass(void *klass)
{
    GstBaseTransformClass *transform = GST_BASE_TRANSFORM_CLASS(klass);
    transform->accept_caps = Glue::acceptCaps;
    transform->query = Glue::query;
    transform->start = Glue::start;
    transform->sink_event = Glue::sinkEvent;
    transform->generate_output = Glue::generateOutput;
}

} // namespace onnxinfer::gst
