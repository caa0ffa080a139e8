// Hides all that would let a model be recognised other than by its structure.
#pragma once

#include "tests/support/model_builder.h"

namespace onnxinfer::test {

/// The model in `file` with meaningless names for its values and nodes, no producer, its outputs in
/// reverse order, and each weight of its convolutions changed by up to 0.02 %.
ModelBuilder disguise(const std::filesystem::path &file);

} // namespace onnxinfer::test
