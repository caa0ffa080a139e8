// Checking how a file's nodes are wired, and putting them in running order.
#pragma once

#include "engine/onnx/problems.h"
#include "engine/onnx/source.h"

namespace onnxinfer::importer {

/// Puts each node after those it reads from, and drops those that no output needs, in subgraphs
/// too. Fills in `captures` and `lastReaders`. Reports names that are undefined or defined twice,
/// and cycles.
void sortNodes(SourceGraph &graph, Problems &problems);

} // namespace onnxinfer::importer
