// Made-up input, for timing a model.
#pragma once

#include "engine/base/tensor.h"

namespace onnxinfer {

/// The same every time. Floats are in 0..1 and bytes are pixels. Other integers are zero, as they
/// may be indices.
Tensor noise(const TensorType &type);

} // namespace onnxinfer
