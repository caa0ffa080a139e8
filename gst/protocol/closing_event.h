// The event that carries what happens when a stream ends: the exits of the tracks that are still
// open. A live stream has no frame left to carry them. It comes just before EOS.
#pragma once

#include "engine/vision/results/results.h"
#include "gst/core/handles.h"

#include <optional>

namespace onnxinfer::gst {

/// Only the events and the rules of `results` count.
EventPtr makeClosingEvent(vision::Results results);

/// Nothing for any other event.
std::optional<vision::Results> parseClosingEvent(GstEvent *event);

} // namespace onnxinfer::gst
