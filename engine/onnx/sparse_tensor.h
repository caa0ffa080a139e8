// ONNX's sparse tensors, which the engine keeps dense.
#pragma once

#include "engine/base/tensor.h"

namespace onnxinfer::importer {

/// `indices` has one position, or one row of coordinates, for each of `values`.
Tensor densify(const Tensor &values, const Tensor &indices, const Shape &shape);

} // namespace onnxinfer::importer
