// onnxinfer's dealings with the pipeline's clock: deadlines, QoS and the latency that it reports.
#pragma once

#include "gst/elements/onnxinfer/backlog.h"

#include <mutex>

namespace onnxinfer::gst {

/// Safe to use from any thread.
class Timekeeper {
public:
    /// The element must outlive this.
    Timekeeper(GstElement *element, GstPad *sinkPad) : element_(element), sinkPad_(sinkPad) {}

    /// Forgets the last stream.
    void restart();
    /// `promised` is max-latency-ms, or zero. `waiting` is what a frame may wait for a batch.
    void promise(Clock::duration promised, Clock::duration waiting);
    /// What is promised, less a margin for waking up and for the elements after this one.
    Clock::duration budget() const;
    /// Our share, as it is reported.
    Clock::duration latency() const;
    /// Asks upstream. Nothing if it cannot tell yet.
    std::optional<bool> isLive();
    /// Whether the stream would be the worse for a pause: it is live, or shown against the clock.
    bool isInRealTime();

    /// Looks at an event of either pad.
    void watch(GstEvent *event);
    /// Asks upstream, and adds our share.
    bool answerLatency(GstQuery *query);

    /// When the frame must leave, with or without its result.
    Clock::time_point deadlineFor(GstBuffer *frame, Clock::time_point arrival);
    /// Where nothing is promised, the latency that is reported follows what is measured.
    void measure(Clock::duration latency);

private:
    /// Of one run of the pipeline.
    struct State {
        State() { gst_segment_init(&segment, GST_FORMAT_UNDEFINED); }

        GstSegment segment;
        bool isLive = false;
        GstClockTime upstreamLatency = 0;
        bool hasQos = false;
        /// The running time before which the sink has said that frames are too late.
        GstClockTime earliest = 0;
        std::optional<Clock::time_point> lastPunctual;
        std::deque<Clock::duration> measured;
        Clock::duration reported{};
    };

    bool askUpstream(GstQuery *query);
    void announceLatency();

    GstElement *element_;
    GstPad *sinkPad_;
    mutable std::mutex mutex_; // Guards what follows. Never held while calling GStreamer's objects.
    Clock::duration promised_{};
    State state_;
};

} // namespace onnxinfer::gst
