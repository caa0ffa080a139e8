// The parts of the module onnxinfer._native, whose interface is in _native.pyi.
#pragma once

#include "python/native/conversions.h"

namespace onnxinfer::python {

void bindFrame(nb::module_ &module);
void bindModel(nb::module_ &module);
void bindPipeline(nb::module_ &module);

} // namespace onnxinfer::python
