// How much of the scene's time passes from one frame to the next.
#pragma once

#include <gst/gst.h>

#include <optional>

namespace onnxinfer::gst {

/// Counts in stream time, so the speed and direction of playback change nothing.
class FrameTimer {
public:
    FrameTimer() { gst_segment_init(&segment_, GST_FORMAT_UNDEFINED); }

    void setSegment(GstEvent *event);
    void setFrameRate(const GstCaps *caps);

    /// Its stream time, if it has one.
    GstClockTime timeOf(GstBuffer *frame) const;
    GstClockTime runningTimeOf(GstBuffer *frame) const;
    /// Seconds since the last frame, always above 0; one frame's worth where timestamps do not
    /// tell. Nothing if the video has jumped back, or with a new segment either way.
    std::optional<double> step(GstBuffer *frame);

private:
    GstSegment segment_;
    bool isNewSegment_ = false;
    double period_ = 0;
    /// In seconds.
    std::optional<double> lastTime_;
};

} // namespace onnxinfer::gst
