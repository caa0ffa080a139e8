// Checking how a file's nodes are wired.
#pragma once

#include "engine/onnx/problems.h"
#include "engine/onnx/source.h"

namespace onnxinfer::importer {

/// Puts each node after those it reads from, keeping the file's order where that already holds, and
/// drops those that no output needs. Reports names that are undefined or defined twice, and cycles.
void sortNodes(SourceGraph &graph, Problems &problems);

} // namespace onnxinfer::importer
