// A model that begins by quantising its input.
#pragma once

#include "engine/base/tensor_type.h"

namespace onnxinfer::importer {

struct SourceModel;

/// Nothing unless the model has one input, of float32, that it only quantises to 8 bits, in one
/// way.
std::optional<Steps> findInputSteps(const SourceModel &model);

} // namespace onnxinfer::importer
