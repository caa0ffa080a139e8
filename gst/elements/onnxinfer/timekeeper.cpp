#include "gst/elements/onnxinfer/timekeeper.h"

#include <algorithm>

namespace onnxinfer::gst {
namespace {

using namespace std::chrono_literals;

/// The latency is raised once this many frames in a row have taken longer.
constexpr size_t kFramesToRaise = 3;
/// And lowered once this many have taken less than a third of it.
constexpr size_t kFramesToLower = 50;

Clock::duration lessMargin(Clock::duration promised)
{
    return promised - std::min<Clock::duration>(promised / 10, 50ms);
}

} // namespace

void Timekeeper::restart()
{
    const std::scoped_lock lock(mutex_);
    state_ = {};
}

void Timekeeper::promise(Clock::duration promised, Clock::duration waiting)
{
    std::unique_lock lock(mutex_);
    const Clock::duration before = state_.reported;
    if (std::exchange(promised_, promised) != promised)
        state_.reported = {};
    state_.reported = promised > 0ms ? promised : std::max(state_.reported, waiting);
    const bool isNew = state_.reported != before;
    lock.unlock();
    if (isNew)
        announceLatency();
}

Clock::duration Timekeeper::budget() const
{
    const std::scoped_lock lock(mutex_);
    return lessMargin(promised_);
}

Clock::duration Timekeeper::latency() const
{
    const std::scoped_lock lock(mutex_);
    return state_.reported;
}

void Timekeeper::announceLatency()
{
    gst_element_post_message(element_, gst_message_new_latency(GST_OBJECT(element_)));
}

bool Timekeeper::askUpstream(GstQuery *query)
{
    if (!gst_pad_peer_query(sinkPad_, query))
        return false;
    gboolean live = FALSE;
    const std::scoped_lock lock(mutex_);
    gst_query_parse_latency(query, &live, &state_.upstreamLatency, nullptr);
    state_.isLive = live != FALSE;
    return true;
}

std::optional<bool> Timekeeper::isLive()
{
    if (!askUpstream(QueryPtr(gst_query_new_latency()).get()))
        return std::nullopt;
    const std::scoped_lock lock(mutex_);
    return state_.isLive;
}

bool Timekeeper::isInRealTime()
{
    isLive();
    const std::scoped_lock lock(mutex_);
    return state_.isLive || state_.hasQos || promised_ > 0ms;
}

bool Timekeeper::answerLatency(GstQuery *query)
{
    if (!askUpstream(query))
        return false;
    gboolean live = FALSE;
    GstClockTime least = 0;
    GstClockTime most = 0;
    gst_query_parse_latency(query, &live, &least, &most);
    const std::scoped_lock lock(mutex_);
    const GstClockTime own = state_.reported / 1ns;
    gst_query_set_latency(query, live, least + own,
                          GST_CLOCK_TIME_IS_VALID(most) ? most + own : most);
    return true;
}

void Timekeeper::watch(GstEvent *event)
{
    const std::scoped_lock lock(mutex_);
    switch (GST_EVENT_TYPE(event)) {
    case GST_EVENT_SEGMENT: gst_event_copy_segment(event, &state_.segment); [[fallthrough]];
    case GST_EVENT_FLUSH_STOP: state_.earliest = 0; break;
    case GST_EVENT_QOS: {
        GstQOSType type = {};
        GstClockTimeDiff late = 0;
        GstClockTime time = 0;
        gst_event_parse_qos(event, &type, nullptr, &late, &time);
        state_.hasQos = true;
        // As GStreamer's own filters do, aim as far ahead again as the sink is behind.
        const bool isBehind =
            type != GST_QOS_TYPE_THROTTLE && late > 0 && GST_CLOCK_TIME_IS_VALID(time);
        state_.earliest = isBehind ? time + late + std::min<GstClockTime>(late, GST_SECOND) : 0;
        break;
    }
    default: break;
    }
}

Clock::time_point Timekeeper::deadlineFor(GstBuffer *frame, Clock::time_point arrival)
{
    const Clock::duration allowed = budget();
    if (allowed == 0ms)
        return kNoDeadline;
    const GstClockTime present = gst_element_get_current_running_time(element_);
    const Clock::time_point now = Clock::now();

    const std::scoped_lock lock(mutex_);
    const GstClockTime time =
        state_.segment.format == GST_FORMAT_TIME
            ? gst_segment_to_running_time(&state_.segment, GST_FORMAT_TIME, GST_BUFFER_PTS(frame))
            : GST_CLOCK_TIME_NONE;
    if (time < state_.earliest)
        return arrival;
    if (!state_.isLive || !GST_CLOCK_TIME_IS_VALID(time) || !GST_CLOCK_TIME_IS_VALID(present))
        return arrival + allowed;

    // A frame that was held up on its way has that much less time. But the timestamps of a source
    // that is never punctual mean something else, and must not cost it all of its results.
    const std::chrono::nanoseconds late(GST_CLOCK_DIFF(time + state_.upstreamLatency, present));
    if (late < allowed / 4)
        state_.lastPunctual = now;
    const bool isHeldUp = state_.lastPunctual && now - *state_.lastPunctual < 2 * allowed + 1s;
    return (isHeldUp && late > now - arrival ? now - late : arrival) + allowed;
}

void Timekeeper::measure(Clock::duration latency)
{
    std::unique_lock lock(mutex_);
    if (!state_.isLive || promised_ > 0ms)
        return;
    auto &measured = state_.measured;
    measured.push_front(latency);
    measured.resize(std::min(measured.size(), kFramesToLower));
    const Clock::duration least = *std::min_element(
        measured.begin(), measured.begin() + std::min(measured.size(), kFramesToRaise));
    const Clock::duration most = std::ranges::max(measured);
    const bool isTooHigh = measured.size() == kFramesToLower && 3 * most + 1ms < state_.reported;
    if (least <= state_.reported && !isTooHigh)
        return;
    // With room to spare, since each change makes the sinks stumble.
    state_.reported =
        std::chrono::ceil<std::chrono::milliseconds>((isTooHigh ? most : least) * 3 / 2);
    lock.unlock();
    announceLatency();
}

} // namespace onnxinfer::gst
