// Keeping the tag image-orientation true of the pictures that it goes with.
#pragma once

#include "engine/vision/geometry.h"
#include "gst/core/handles.h"

#include <optional>

namespace onnxinfer::gst {

using TagsPtr = MiniObjectPtr<GstTagList>;

/// Sends the stream's tags again with this orientation, unless they have it.
void tagWith(GstPad *srcPad, vision::Orientation orientation);

/// For tags that have come to `sinkPad`. An element that turns the picture may leave the tag on it,
/// so this takes off what such elements have done.
EventPtr withRemainingTurn(EventPtr tagEvent, GstPad *sinkPad);

} // namespace onnxinfer::gst
