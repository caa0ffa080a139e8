// Keeping the tag image-orientation true of the pictures that it goes with.
#pragma once

#include "engine/vision/geometry.h"
#include "gst/core/handles.h"

#include <optional>

namespace onnxinfer::gst {

/// Sends the stream's tags again with this orientation, unless they have it.
void tagWith(GstPad *srcPad, vision::Orientation orientation);

/// `tagEvent` with this orientation. It may be null.
EventPtr retagged(GstEvent *tagEvent, vision::Orientation orientation);

/// What is still to do to a picture that comes to `sinkPad` with this tag. An element that turns
/// the picture may leave the tag on it.
vision::Orientation remainingTurn(vision::Orientation tagged, GstPad *sinkPad);

/// For a stream that comes to `sinkPad` with no tag. Throws if it had one that asks for a turn.
void requireNoTagLost(GstPad *sinkPad);

} // namespace onnxinfer::gst
