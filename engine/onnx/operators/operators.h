// The ONNX operators that we know, and how each becomes core operators.
#pragma once

#include "engine/onnx/node_context.h"

namespace onnxinfer::importer {

/// A node's results, in order. Optional ones at the end may be left out.
struct Outputs {
    Outputs(NodeId only) : values{only} {}
    Outputs(Expression only) : values{only.id()} {}
    Outputs(std::vector<NodeId> all) : values(std::move(all)) {}
    Outputs(const std::vector<Expression> &all) : values(all.size())
    {
        std::ranges::transform(all, values.begin(), &Expression::id);
    }

    std::vector<NodeId> values;
};

/// Handles every opset's version of its operator.
using Lowering = Outputs (*)(NodeContext &node);

struct OperatorRow {
    std::string_view type; ///< As SourceNode::qualifiedType() gives it.
    Lowering lower;
    /// For the manual: what a user would not expect from ONNX's own description.
    std::string_view note = {};
    /// Its lowering asks for the values of its data, and gives constants.
    bool sizedByData = false;
};

using OperatorTable = std::vector<OperatorRow>;

struct OperatorGroup {
    std::string_view title;
    OperatorTable rows;
};

/// One for each file in this folder.
const std::vector<OperatorGroup> &operatorGroups();

/// Null for an operator that we do not know.
const OperatorRow *findOperator(std::string_view qualifiedType);

/// Part of the work of `node`, done by another operator as the newest opset defines it.
std::vector<Expression> lowerAs(const NodeContext &node, std::string_view qualifiedType,
                                const std::vector<std::optional<Expression>> &inputs,
                                Attributes attributes = {}, size_t outputCount = 1);

} // namespace onnxinfer::importer
