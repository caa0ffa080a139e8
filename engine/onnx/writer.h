// SourceModel -> an ONNX file.
#pragma once

#include "engine/onnx/source.h"

namespace onnxinfer::importer {

/// The same bytes for the same model, in the oldest IR version that has its opset. Attributes are
/// numbers, strings and lists of integers.
std::string serialiseModel(const SourceModel &model);

} // namespace onnxinfer::importer
