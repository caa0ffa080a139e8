// Decoded frames on their way from one pipeline to another.
#pragma once

#include "pipelines/server/support/glib.h"

namespace onnxinfer::server {

/// It owns nothing.
struct Frame {
    GstBuffer *buffer = nullptr;
    GstCaps *caps = nullptr;
    /// The value of its rotation tag, such as "rotate-90", if it has one.
    std::string_view orientation;
};

/// Empty unless `event` has a rotation tag. It lives as long as `event`, which may be null.
std::string_view orientationIn(GstEvent *event);

/// Gives an appsrc the frame's caps, its tag and its pixels, which are shared. Returns false if the
/// appsrc has stopped. From one thread at a time.
bool pushFrame(GstElement *source, const Frame &frame, GstClockTime time);

} // namespace onnxinfer::server
