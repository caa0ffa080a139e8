#include "gst/core/frame_timer.h"

#include <utility>

namespace onnxinfer::gst {
namespace {

constexpr double kAssumedFramePeriod = 1.0 / 30;
/// Network cameras' timestamps step back a little when their clock is corrected.
constexpr double kLargestStepBack = 0.5;

} // namespace

void FrameTimer::setSegment(GstEvent *event)
{
    gst_event_copy_segment(event, &segment_);
    isNewSegment_ = true;
}

void FrameTimer::setFrameRate(const GstCaps *caps)
{
    int frames = 0;
    int seconds = 0;
    gst_structure_get_fraction(gst_caps_get_structure(caps, 0), "framerate", &frames, &seconds);
    period_ = frames > 0 ? double(seconds) / frames : 0;
}

GstClockTime FrameTimer::timeOf(GstBuffer *frame) const
{
    return segment_.format == GST_FORMAT_TIME
               ? gst_segment_to_stream_time(&segment_, GST_FORMAT_TIME, GST_BUFFER_PTS(frame))
               : GST_BUFFER_PTS(frame);
}

GstClockTime FrameTimer::runningTimeOf(GstBuffer *frame) const
{
    return segment_.format == GST_FORMAT_TIME
               ? gst_segment_to_running_time(&segment_, GST_FORMAT_TIME, GST_BUFFER_PTS(frame))
               : GST_BUFFER_PTS(frame);
}

std::optional<double> FrameTimer::step(GstBuffer *frame)
{
    const double period = period_ > 0 ? period_ : kAssumedFramePeriod;
    const double direction = segment_.rate < 0 ? -1 : 1;
    const GstClockTime stamp = timeOf(frame);
    if (!GST_CLOCK_TIME_IS_VALID(stamp)) {
        if (lastTime_)
            *lastTime_ += direction * period;
        return period;
    }

    const double time = double(stamp) / GST_SECOND;
    const double elapsed = direction * (time - lastTime_.value_or(time));
    lastTime_ = time;
    const bool hasSought =
        std::exchange(isNewSegment_, false) && elapsed > period + kLargestStepBack;
    if (hasSought || elapsed < -kLargestStepBack)
        return std::nullopt;
    return elapsed > 0 ? elapsed : period;
}

} // namespace onnxinfer::gst
