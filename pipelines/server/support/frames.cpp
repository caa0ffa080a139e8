#include "pipelines/server/support/frames.h"

#include "gst/core/frame_sharing.h"
#include "gst/core/unpacking.h"

#include <gst/app/gstappsrc.h>

namespace onnxinfer::server {
namespace {

/// A tag holds until the next, so the end of one must be said too.
void sendOrientation(GstElement *source, std::string_view orientation)
{
    constexpr const char *kSentKey = "onnxinfer-orientation";
    const auto *sent = static_cast<const char *>(g_object_get_data(G_OBJECT(source), kSentKey));
    if (orientation == (sent ? sent : ""))
        return;
    const std::string name(orientation);
    g_object_set_data_full(G_OBJECT(source), kSentKey, g_strdup(name.c_str()), g_free);
    gst_element_send_event(
        source, gst_event_new_tag(gst_tag_list_new(
                    GST_TAG_IMAGE_ORIENTATION, name.empty() ? "rotate-0" : name.c_str(), nullptr)));
}

} // namespace

std::string_view orientationIn(GstEvent *event)
{
    if (!event || GST_EVENT_TYPE(event) != GST_EVENT_TAG)
        return {};
    GstTagList *tags = nullptr;
    gst_event_parse_tag(event, &tags);
    const char *name = nullptr;
    return gst_tag_list_peek_string_index(tags, GST_TAG_IMAGE_ORIENTATION, 0, &name) ? name : "";
}

GstClockTime systemTime()
{
    return gst_clock_get_time(ObjectPtr<GstClock>(gst_system_clock_obtain()).get());
}

vision::Orientation orientationOf(const Frame &frame, const vision::Results &results)
{
    if (results.orientation || frame.orientation.empty())
        return results.orientation.value_or(vision::Orientation::Identity);
    const gst::MiniObjectPtr<GstTagList> tags(gst_tag_list_new(
        GST_TAG_IMAGE_ORIENTATION, std::string(frame.orientation).c_str(), nullptr));
    return gst::orientationIn(tags.get()).value_or(vision::Orientation::Identity);
}

bool isOnLoan(GstBuffer *buffer)
{
    return gst_buffer_n_memory(buffer) > 0 &&
           !gst_memory_is_type(gst_buffer_peek_memory(buffer, 0), GST_ALLOCATOR_SYSMEM);
}

bool pushFrame(GstElement *source, const Frame &frame, GstClockTime time)
{
    // Before the tag, for which appsrc makes up a segment.
    gst_app_src_set_caps(GST_APP_SRC(source), frame.caps);
    sendOrientation(source, frame.orientation);
    GstBuffer *buffer = gst::shareFrame(frame.buffer).release();
    GST_BUFFER_PTS(buffer) = time;
    GST_BUFFER_DTS(buffer) = GST_CLOCK_TIME_NONE;
    return gst_app_src_push_buffer(GST_APP_SRC(source), buffer) == GST_FLOW_OK;
}

bool pushPlainFrame(GstElement *source, Frame frame, GstClockTime time)
{
    const gst::StoredFormat *stored = gst::storedFormatOf(frame.caps);
    if (!stored)
        return pushFrame(source, frame, time);
    const CapsPtr caps = gst::plainFormsOf(frame.caps);
    const BufferPtr plain = gst::unpacked(gst::parseVideoCaps(caps.get()), stored, frame.buffer);
    frame.caps = caps.get();
    frame.buffer = plain.get();
    return pushFrame(source, frame, time);
}

} // namespace onnxinfer::server
