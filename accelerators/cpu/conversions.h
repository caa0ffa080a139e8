// Vectorised conversions between float32 and the other element types.
#pragma once

#include "engine/base/tensor_type.h"

namespace onnxinfer::cpu {

// These give what convertElements() gives.
void convertToFloats(DataType type, const std::byte *from, float *to, int64_t count);
void convertFromFloats(DataType type, const float *from, std::byte *to, int64_t count);

} // namespace onnxinfer::cpu
