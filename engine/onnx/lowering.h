// SourceModel -> Graph, for concrete input shapes. Opsets end here.
#pragma once

#include "engine/graph/graph.h"
#include "engine/onnx/problems.h"
#include "engine/onnx/source.h"

namespace onnxinfer::importer {

/// Reports each operator that has no lowering, once, with the nodes that use it.
void checkOperators(const SourceGraph &graph, Problems &problems);

/// The model must have passed sortNodes() and checkOperators(). Throws with every problem that does
/// not merely follow from an earlier one.
Graph lower(const SourceModel &model, TypeList inputs, Layout layout);

} // namespace onnxinfer::importer
