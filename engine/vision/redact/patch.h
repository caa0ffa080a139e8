// A part of the picture to hide or, with invert, to show.
#pragma once

#include "engine/vision/results/mask.h"

#include <optional>

namespace onnxinfer::redaction {

struct Patch {
    /// Before it is turned by `angle`, as an object's.
    vision::Box box;
    std::optional<float> angle;
    /// If there is one, it is the shape, and the box only tells its size.
    std::optional<vision::Mask> mask;
    /// How much more to hide on each side, in pixels along the box's own axes. A patch that is
    /// shown gets that much smaller.
    vision::Point slack;
};

} // namespace onnxinfer::redaction
