#include "python/native/outlet.h"

#include "gst/core/capture_time.h"
#include "gst/library/metas/results_meta.h"
#include "gst/protocol/closing_event.h"
#include "python/native/elements.h"

namespace onnxinfer::python {
namespace {

/// Besides those that wait: one on its way in, and the two that a loop holds while it steps on.
constexpr size_t kMostBorrowed = Mailbox::kMostFrames + 3;

} // namespace

Outlet::Outlet(GstElement *pipeline, Mailbox &mailbox)
    : mailbox_(mailbox), filter_(addElement(pipeline, "capsfilter", kCorePackage))
{
    GstElement *sink = addElement(pipeline, "fakesink", kCorePackage);
    g_object_set(filter_, "caps", gst::plainVideoCaps().get(), nullptr);
    g_object_set(sink, "async", FALSE, "sync", FALSE, nullptr);
    gst_element_link(filter_, sink);

    // Unlike appsink, a probe answers queries and sees events in their order among the buffers.
    const gst::ObjectPtr<GstPad> pad(gst_element_get_static_pad(sink, "sink"));
    gst_pad_add_probe(pad.get(),
                      GstPadProbeType(GST_PAD_PROBE_TYPE_PUSH | GST_PAD_PROBE_TYPE_BUFFER |
                                      GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM |
                                      GST_PAD_PROBE_TYPE_QUERY_DOWNSTREAM),
                      probe, this, nullptr);
}

void Outlet::finish()
{
    latest_ = {};
    borrowAtMost(0);
}

GstPadProbeReturn Outlet::probe(GstPad * /*pad*/, GstPadProbeInfo *info, void *self) noexcept
{
    auto &outlet = *static_cast<Outlet *>(self);
    try {
        if (GST_IS_QUERY(info->data))
            return outlet.answer(GST_QUERY(info->data)) ? GST_PAD_PROBE_HANDLED : GST_PAD_PROBE_OK;
        if (GST_IS_EVENT(info->data)) {
            outlet.takeEvent(GST_EVENT(info->data));
            return GST_PAD_PROBE_OK;
        }
        outlet.takeBuffer(gst::ref(GST_BUFFER(info->data)));
    } catch (const std::exception &error) {
        outlet.mailbox_.end(error.what());
    }
    return GST_PAD_PROBE_DROP;
}

void Outlet::takeBuffer(gst::BufferPtr buffer)
{
    GstBuffer *const stored = buffer.get();
    vision::Results results = gst::readResults(stored, gst::frameWindow(info_, stored).picture)
                                  .value_or(vision::Results());
    const auto orientation = results.orientation.value_or(vision::Orientation::Identity);
    const auto picture = std::make_shared<Picture>(std::move(buffer), info_, orientation);
    if (orientation != vision::Orientation::Identity)
        transform(results, picture->toUpright());
    results.orientation = vision::Orientation::Identity;

    latest_ = {.record = recordOf(stored, *picture), .picture = picture};
    borrowed_.push_back(picture);
    borrowAtMost(kMostBorrowed);
    mailbox_.put({latest_.record, std::move(results), picture});
}

void Outlet::takeEvent(GstEvent *event)
{
    switch (GST_EVENT_TYPE(event)) {
    case GST_EVENT_CAPS: info_ = gst::parseVideoCaps(gst::capsOf(event)); break;
    case GST_EVENT_SEGMENT: gst_event_copy_segment(event, &segment_); break;
    case GST_EVENT_CUSTOM_DOWNSTREAM:
        if (auto closing = gst::parseClosingEvent(event); closing && latest_.picture) {
            Frame frame = latest_;
            frame.record.number = frames_;
            frame.results.rules = std::move(closing->rules);
            transform(frame.results, frame.picture->toUpright());
            frame.results.events = std::move(closing->events);
            mailbox_.putLast(std::move(frame));
        }
        break;
    case GST_EVENT_EOS: mailbox_.end(); break;
    default: break;
    }
}

bool Outlet::answer(GstQuery *query)
{
    switch (GST_QUERY_TYPE(query)) {
    case GST_QUERY_ALLOCATION:
        // Without these, frames would be copied for their padding, or for lack of buffers.
        gst_query_add_allocation_meta(query, GST_VIDEO_META_API_TYPE, nullptr);
        gst_query_add_allocation_meta(query, GST_VIDEO_CROP_META_API_TYPE, nullptr);
        gst_query_add_allocation_pool(query, nullptr, 0, kMostBorrowed + 1, 0);
        return true;
    case GST_QUERY_DRAIN: borrowAtMost(0); return true;
    default: return false;
    }
}

vision::FrameRecord Outlet::recordOf(GstBuffer *buffer, const Picture &picture)
{
    vision::FrameRecord record{
        .number = frames_++, .width = picture.width(), .height = picture.height()};
    if (segment_.format != GST_FORMAT_TIME)
        return record;
    const GstClockTime pts = GST_BUFFER_PTS(buffer);
    if (const GstClockTime time = gst_segment_to_stream_time(&segment_, GST_FORMAT_TIME, pts);
        GST_CLOCK_TIME_IS_VALID(time))
        record.pts = time;
    if (isLive_) {
        record.time = gst::captureTime(
            filter_, buffer, gst_segment_to_running_time(&segment_, GST_FORMAT_TIME, pts));
    }
    return record;
}

void Outlet::borrowAtMost(size_t count)
{
    std::erase_if(borrowed_, [](const std::weak_ptr<Picture> &weak) {
        const auto picture = weak.lock();
        return !picture || !picture->isBorrowed();
    });
    for (; borrowed_.size() > count; borrowed_.pop_front()) {
        if (const auto picture = borrowed_.front().lock())
            picture->giveBack();
    }
}

} // namespace onnxinfer::python
