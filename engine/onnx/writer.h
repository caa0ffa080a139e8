// SourceModel -> an ONNX file.
#pragma once

#include "engine/onnx/source.h"

namespace onnxinfer::importer {

/// The same bytes for the same model, in the oldest IR version that has its opset. It has no
/// subgraphs.
std::string serialiseModel(const SourceModel &model);

/// For an edited copy of the model in the file `original`, which gives what a SourceModel does not
/// hold, such as the names of axes. Subgraphs are declared as computing float16 in float32.
std::string serialiseEdited(const SourceModel &model, const std::filesystem::path &original);

} // namespace onnxinfer::importer
