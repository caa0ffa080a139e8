// Which operators a model may use, as a check and as a page of the manual.
#pragma once

#include "engine/onnx/problems.h"
#include "engine/onnx/source.h"

namespace onnxinfer::importer {

/// Reports each operator that has no lowering, once, with the nodes that use it.
void checkOperators(const SourceGraph &graph, Problems &problems);

/// In Markdown.
std::string describeOperators();

} // namespace onnxinfer::importer
