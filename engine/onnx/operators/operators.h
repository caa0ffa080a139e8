// The ONNX operators that we know, and how each becomes core operators.
#pragma once

#include "engine/onnx/node_context.h"

namespace onnxinfer::importer {

/// A node's results, in order. Optional ones at the end may be left out.
struct Outputs {
    Outputs(NodeId only) : values{only} {}
    Outputs(Expression only) : values{only.id()} {}
    Outputs(std::vector<NodeId> all) : values(std::move(all)) {}

    std::vector<NodeId> values;
};

/// Handles every opset's version of its operator.
using Lowering = Outputs (*)(NodeContext &node);

struct OperatorRow {
    std::string_view type; ///< As SourceNode::qualifiedType() gives it.
    Lowering lower;
};

using OperatorTable = std::vector<OperatorRow>;

// One table for each file in this folder.
OperatorTable activationOperators();
OperatorTable arithmeticOperators();
OperatorTable constantOperators();
OperatorTable convTransposeOperators();
OperatorTable experimentalOperators();
OperatorTable matrixOperators();
OperatorTable normalisationOperators();
OperatorTable quantisationOperators();
OperatorTable reductionOperators();
OperatorTable resizeOperators();
OperatorTable shapeOperators();
OperatorTable slicingOperators();
OperatorTable windowOperators();

/// Null for an operator that we do not know.
Lowering findLowering(std::string_view qualifiedType);

} // namespace onnxinfer::importer
