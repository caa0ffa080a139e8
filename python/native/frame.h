// What a stream yields.
#pragma once

#include "engine/vision/results/json.h"
#include "python/native/picture.h"

namespace onnxinfer::python {

/// The record and the results count in the upright picture.
struct Frame {
    vision::FrameRecord record;
    vision::Results results;
    std::shared_ptr<Picture> picture;
};

} // namespace onnxinfer::python
