// Events on the bus.
#pragma once

#include "engine/vision/results/events.h"

#include <gst/gst.h>

#include <span>

namespace onnxinfer::gst {

/// Each as the element message onnxinfer-event, with the keys of the JSON.
void postEvents(GstElement *element, std::span<const vision::Event> events,
                GstClockTime streamTime);

} // namespace onnxinfer::gst
