// Between the engine's values and Python's.
#pragma once

#include "engine/base/tensor.h"
#include "engine/settings/settings.h"

#include <nanobind/nanobind.h>

namespace onnxinfer::python {

namespace nb = nanobind;

/// What is not UTF-8 is replaced, since names from models and files need not be.
nb::str toText(std::string_view text);

/// A NumPy array that shares the tensor's memory.
nb::object toArray(const Tensor &tensor);

/// From the table's names to bytes.
Settings toSettings(const nb::dict &values);

} // namespace onnxinfer::python
