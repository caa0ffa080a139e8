// Keeps the video of a camera going between frames that are seconds apart.
#pragma once

#include "pipelines/server/support/frames.h"

#include <mutex>

namespace onnxinfer::server {

/// Players give up on a stream that pauses for long, and need many frames before they show one.
/// For any thread.
class FrameRepeater {
public:
    /// Takes a frame and its time by GStreamer's system clock. One thread calls it at a time.
    using Output = std::function<void(const Frame &, GstClockTime)>;

    explicit FrameRepeater(Output output) : output_(std::move(output)) {}

    void push(const Frame &frame, GstClockTime time);
    /// Sends the last frame again, unless one has only just gone.
    void repeatIfDue();

private:
    const Output output_;
    std::mutex mutex_; // Guards all below, and is held while output_ runs.
    BufferPtr buffer_;
    CapsPtr caps_;
    std::string orientation_;
    GstClockTime earliest_ = 0;
    GstClockTime nextRepeat_ = 0;
};

} // namespace onnxinfer::server
