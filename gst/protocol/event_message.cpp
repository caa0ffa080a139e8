#include "gst/protocol/event_message.h"

#include "gst/core/handles.h"

namespace onnxinfer::gst {
namespace {

GstStructure *messageFor(const vision::Event &event, GstClockTime time)
{
    GstStructure *fields =
        gst_structure_new("onnxinfer-event", "type", G_TYPE_STRING, nameOf(event.type), "track_id",
                          G_TYPE_INT64, gint64{event.trackId}, "label", G_TYPE_STRING,
                          StringPtr(g_utf8_make_valid(event.label.c_str(), -1)).get(), "pts",
                          G_TYPE_UINT64, time, nullptr);
    if (!event.rule.empty())
        gst_structure_set(fields, "rule", G_TYPE_STRING, event.rule.c_str(), nullptr);
    if (event.direction)
        gst_structure_set(fields, "direction", G_TYPE_STRING, nameOf(*event.direction), nullptr);
    if (event.dwellMs)
        gst_structure_set(fields, "dwell_ms", G_TYPE_INT64, gint64{*event.dwellMs}, nullptr);
    return fields;
}

} // namespace

void postEvents(GstElement *element, std::span<const vision::Event> events, GstClockTime streamTime)
{
    for (const vision::Event &event : events) {
        gst_element_post_message(
            element, gst_message_new_element(GST_OBJECT(element), messageFor(event, streamTime)));
    }
}

} // namespace onnxinfer::gst
