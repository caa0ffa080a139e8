#include "gst/elements/onnxinfer/lag_meter.h"

#include <utility>

namespace onnxinfer::gst {
namespace {

constexpr std::chrono::milliseconds kNoticeableLag(500);

ObjectPtr<GstPad> firstSinkPadOf(GstElement *element)
{
    GstPad *first = nullptr;
    gst_element_foreach_sink_pad(
        element,
        [](GstElement * /*element*/, GstPad *pad, void *result) -> gboolean {
            *static_cast<GstPad **>(result) = GST_PAD(gst_object_ref(pad));
            return FALSE;
        },
        static_cast<void *>(&first));
    return ObjectPtr<GstPad>(first);
}

/// Then the pad's own element is what makes the stream live, as imagefreeze can.
bool comesFromAFile(GstPad *sinkPad)
{
    const QueryPtr query(gst_query_new_latency());
    gboolean isLive = TRUE;
    if (gst_pad_peer_query(sinkPad, query.get()))
        gst_query_parse_latency(query.get(), &isLive, nullptr, nullptr);
    return !isLive;
}

} // namespace

bool LagMeter::hasFallenBehind(GstBuffer *frame, Clock::duration period, Clock::time_point arrival)
{
    const GstClockTime stamp = GST_BUFFER_PTS(frame);
    const GstClockTime earlier = std::exchange(lastStamp_, stamp);
    if (period.count() == 0 && GST_CLOCK_TIME_IS_VALID(stamp) && earlier < stamp)
        period = std::chrono::nanoseconds(stamp - earlier);
    const Clock::duration lost = arrival - lastArrival_.value_or(arrival) - period;
    lastArrival_ = arrival;
    if (std::exchange(isModelToBlame_, false) && period.count() > 0)
        lag_ += std::min<Clock::duration>(lost, kNoticeableLag / 3); // One slow run is no trend.
    else
        lag_ -= period;
    lag_ = std::max(lag_, Clock::duration::zero());
    return lag_ > kNoticeableLag && !std::exchange(hasTold_, true);
}

std::string sourceNameOf(GstPad *sinkPad)
{
    constexpr int longestWay = 1000; // A pipeline may have a loop.
    std::string name;
    ObjectPtr<GstPad> pad(GST_PAD(gst_object_ref(sinkPad)));
    for (int step = 0; pad && step < longestWay; ++step) {
        const ObjectPtr<GstPad> peer(gst_pad_get_peer(pad.get()));
        const ObjectPtr<GstObject> owner(peer ? gst_object_get_parent(GST_OBJECT(peer.get()))
                                              : nullptr);
        if (!owner)
            break;
        if (GST_IS_PAD(owner.get())) { // The way out of a bin.
            pad.reset(GST_PAD(gst_object_ref(owner.get())));
        } else {
            name = StringPtr(gst_object_get_name(owner.get())).get();
            pad = firstSinkPadOf(GST_ELEMENT(owner.get()));
            if (pad && comesFromAFile(pad.get()))
                break;
        }
    }
    return name;
}

} // namespace onnxinfer::gst
