// Frames on their way from one pipeline to another.
#pragma once

#include "engine/vision/results/results.h"
#include "pipelines/server/support/glib.h"

namespace onnxinfer::server {

/// It owns nothing.
struct Frame {
    GstBuffer *buffer = nullptr;
    GstCaps *caps = nullptr;
    /// The value of its rotation tag, such as "rotate-90", if it has one.
    std::string_view orientation;
    /// Its place in the camera's stream, in nanoseconds that go on rising over reconnections.
    /// The coded frame and the sound count alike.
    GstClockTime moment = 0;
};

inline bool isKeyFrame(const GstBuffer *coded)
{
    return !GST_BUFFER_FLAG_IS_SET(coded, GST_BUFFER_FLAG_DELTA_UNIT);
}

/// AVI files and bare streams have only decoding times.
inline GstClockTime presentationTimeOf(const GstBuffer *coded)
{
    return GST_BUFFER_PTS_IS_VALID(coded) ? GST_BUFFER_PTS(coded) : GST_BUFFER_DTS(coded);
}

/// By the clock that all pipelines share.
GstClockTime systemTime();

/// Which way is up: as the first model saw it, or else by the frame's tag.
vision::Orientation orientationOf(const Frame &frame, const vision::Results &results);

/// What a device is asked to spare. It stops when it has no buffer left, and V4L2 allows it 32, of
/// which H.264 may need 20.
inline constexpr int kMostFramesOnLoan = 8;

/// Whether holding on to it leaves a device short of buffers.
bool isOnLoan(GstBuffer *buffer);

/// Empty unless `event` has a rotation tag. It lives as long as `event`, which may be null.
std::string_view orientationIn(GstEvent *event);

/// Gives an appsrc the frame's caps, its tag and its pixels, which are shared. Returns false if the
/// appsrc has stopped. From one thread at a time.
bool pushFrame(GstElement *source, const Frame &frame, GstClockTime time);
/// The same for elements that know nothing of dma-bufs or of a decoder's tiles.
bool pushPlainFrame(GstElement *source, Frame frame, GstClockTime time);

} // namespace onnxinfer::server
