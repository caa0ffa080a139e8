// Takes the end of an RTSP stream round the jitter buffer.
#pragma once

#include "pipelines/server/support/glib.h"
#include "pipelines/server/support/waiting.h"

#include <atomic>

namespace onnxinfer::server {

/// At EOS a jitter buffer waits for its timers, and in GStreamer 1.22 nothing ends that wait if
/// they are stopped or overlook it. Its pipeline can then never stop. This must outlive that.
class EndBypass {
public:
    /// `video` is the number of the stream whose end counts, once that is known.
    explicit EndBypass(const std::atomic<int> &video) : video_(video) {}

    void watch(GstElement *rtspsrc);
    /// True once, when the video has ended and the packets before that have had `delay` to leave.
    bool isDue(Clock::duration delay);

private:
    static void takeBuffer(GstElement *manager, GstElement *buffer, unsigned stream, unsigned ssrc,
                           EndBypass *self);

    const std::atomic<int> &video_;
    std::atomic<Clock::time_point> ended_ = Clock::time_point::max();
    bool hasBeenDue_ = false;
};

} // namespace onnxinfer::server
