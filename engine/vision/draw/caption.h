// What the overlay says about a result.
#pragma once

#include "engine/vision/results/results.h"

namespace onnxinfer::drawing {

/// One line in pieces. Scores change with every frame and names do not, so the pieces recur far
/// more often than the lines, and can be rendered once.
using Caption = std::vector<std::string>;

Caption captionOf(const vision::Object &object);
/// For a whole frame: a line for each finding that has no shape.
std::vector<Caption> captionsOf(const vision::Findings &findings);

} // namespace onnxinfer::drawing
