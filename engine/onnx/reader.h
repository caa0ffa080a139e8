// File -> SourceModel, with the model's functions written out.
#pragma once

#include "engine/onnx/problems.h"
#include "engine/onnx/source.h"

#include <filesystem>
#include <istream>

namespace onnxinfer::importer {

/// Throws if the file as a whole cannot be used, and reports the parts that cannot to `problems`.
/// External weights are looked for in the file's folder, and nowhere else.
SourceModel parseModel(std::istream &file, const std::filesystem::path &folder, Problems &problems);

} // namespace onnxinfer::importer
