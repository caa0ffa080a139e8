// Turning a block of floats, or of anything else of their size, about its diagonal.
#pragma once

#include "accelerators/cpu/vector_math.h"

namespace onnxinfer::cpu {

/// `extent` is that of the input. It touches nothing outside either block.
void transpose(Rows<const float> input, Rows<float> output, Extent extent);

} // namespace onnxinfer::cpu
