// When, by the calendar, a live frame was taken.
#pragma once

#include <gst/gst.h>

#include <string>

namespace onnxinfer::gst {

/// UTC in RFC 3339. From the frame's NTP or Unix reference timestamp if it has one, else from how
/// long ago `runningTime` was on the clock of `element`, else the present.
std::string captureTime(GstElement *element, GstBuffer *frame, GstClockTime runningTime);

} // namespace onnxinfer::gst
