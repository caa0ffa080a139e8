// Which attributes, and how many inputs and outputs, each of ONNX's own operators may have.
#pragma once

#include "engine/onnx/problems.h"
#include "engine/onnx/source.h"

namespace onnxinfer::importer {

/// Reports what a node has beyond its operator's, since to ignore that could change the results.
void checkSignatures(const SourceGraph &graph, Problems &problems);

} // namespace onnxinfer::importer
