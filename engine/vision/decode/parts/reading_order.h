// The order in which lines of text are read.
#pragma once

#include "engine/vision/decode/family.h"

namespace onnxinfer::vision {

/// From the top, and from the left among those that stand side by side.
void sortInReadingOrder(std::span<Candidate> lines);

} // namespace onnxinfer::vision
