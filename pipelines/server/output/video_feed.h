// The way from a camera's results to the encoder of its viewers.
#pragma once

#include "pipelines/server/support/frames.h"

#include <atomic>
#include <cstdint>
#include <mutex>

namespace onnxinfer::server {

/// For any thread. It outlasts both ends, so a camera may restart under a viewer.
class VideoFeed {
public:
    /// Does nothing while nobody watches, and never waits. `time` is by GStreamer's system clock.
    void push(const Frame &frame, GstClockTime time);

    /// Frames go to this appsrc from now on.
    void attach(ObjectPtr<GstElement> source);
    /// Does nothing if another has taken its place.
    void detach(GstElement *source);
    /// Tells the viewers that no more will come.
    void end();

    void setLive(bool isLive) { isLive_ = isLive; }
    bool isLive() const { return isLive_; }
    uint64_t encoded() const { return encoded_; }
    uint64_t dropped() const { return dropped_; }

private:
    ObjectPtr<GstElement> currentSource() const;

    std::atomic<bool> isLive_ = false;
    std::atomic<uint64_t> encoded_ = 0;
    std::atomic<uint64_t> dropped_ = 0;
    mutable std::mutex mutex_; // Guards source_.
    ObjectPtr<GstElement> source_;
};

} // namespace onnxinfer::server
