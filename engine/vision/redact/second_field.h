// A model sees only the first field of an interlaced frame. Whoever is in the second, after a cut
// or a quick move, would go out unhidden.
#pragma once

#include "engine/vision/frame.h"

namespace onnxinfer::redaction {

/// Replaces it with rows that are made from the first. The frame must be mapped for writing.
void replaceSecondField(const vision::Frame &frame);

} // namespace onnxinfer::redaction
