// File -> SourceModel.
#pragma once

#include "engine/onnx/source.h"

#include <filesystem>

namespace onnxinfer::importer {

/// Protobuf's own limit. Larger models keep their weights in external files.
constexpr size_t kMaxModelBytes = (size_t{2} << 30) - 1;

/// External weights are looked for in `folder`, and nowhere else.
SourceModel parseModel(std::string contents, const std::filesystem::path &folder);

} // namespace onnxinfer::importer
