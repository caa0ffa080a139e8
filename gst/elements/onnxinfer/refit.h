// Frames that tensorconvert made ready for one model, made ready for another.
#pragma once

#include "gst/elements/onnxinfer/inference.h"

namespace onnxinfer::gst {

struct Refit {
    /// Its conversion is deferred.
    BufferPtr buffer;
    Feed feed;
};

/// As tensorconvert will make it once it has followed. `payload` has a recipe, and the pads are
/// onnxinfer's. With `asSample`, a frame that was skipped gets an item all the same.
Refit refit(const Payload &payload, const Inference &inference, GstPad *sinkPad, GstPad *srcPad,
            bool asSample = false);

} // namespace onnxinfer::gst
