// Moving what a decoder found from the model's input to the frame.
#pragma once

#include "engine/vision/results/results.h"

namespace onnxinfer::vision {

/// Whether it is finite, and not empty.
bool hasArea(const Box &box);

/// Moves an object to the frame. Returns whether any of it lies in what the model was offered.
bool land(Object &object, const Mapping &mapping);

/// Moves findings about a whole item to the frame, and adds them to the object that was cropped or
/// else to the frame's. Classes and values add up. Of anything else, there is room for the latest.
void land(Findings findings, const Mapping &mapping, std::optional<int> parentId, Results &results);

} // namespace onnxinfer::vision
