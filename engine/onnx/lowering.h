// SourceModel -> Graph, for concrete shapes. Opsets end here.
//
// Most models become one graph. Where a node needs a value that only a run can give, such as a
// Reshape's computed shape or the boxes of NonMaxSuppression, the nodes before it become one stage,
// that node is lowered alone in each run, and the next stage starts from the shapes that it gave.
#pragma once

#include "engine/graph/graph.h"
#include "engine/onnx/problems.h"
#include "engine/onnx/scope.h"

#include <functional>

namespace onnxinfer::importer {

/// Consecutive nodes of a source graph, which its names refer into.
struct Stage {
    struct Constant {
        const std::string *name;
        Tensor value;
    };

    struct Alias {
        const std::string *name;
        size_t input;
    };

    Graph graph;
    /// What the graph's inputs and outputs are called.
    std::vector<const std::string *> inputs;
    std::vector<const std::string *> outputs;
    /// Inputs under new names, such as what a loop carries untouched. They need no copy.
    std::vector<Alias> passedOn;
    /// The constants that it has built in, and those that it makes for later nodes.
    std::vector<Constant> assumed;
    std::vector<Constant> constants;
    /// The place of the first node after it.
    size_t end = 0;
    /// Whether that node must be lowered alone.
    bool isBlocked = false;
    /// The problems of subgraphs that the data may never lead to.
    std::vector<std::string> warnings;
};

/// The model must have passed sortNodes(). The graph has the model's inputs and, unless it is
/// blocked, the model's outputs in their declared types. Throws with every problem that does not
/// merely follow from an earlier one.
Stage lowerFirstStage(const SourceModel &model, TypeList inputs, Layout layout);

/// Adds what lowerFirstStage() would find beyond the problems that the model is known to have.
void diagnoseShapes(const SourceModel &model, TypeList inputs, Problems &problems);

/// From the node at `position`, for the shapes and constants that `scope` holds.
Stage lowerStage(const Scope &scope, size_t position);

/// Runs a subgraph of the node that is being lowered alone.
using SubgraphRunner =
    std::function<std::vector<Tensor>(const SourceGraph &graph, TensorList inputs, bool isTrip)>;

/// The node at `position`, for this run only. Its `constants` are what it has computed already.
Stage lowerAlone(const Scope &scope, size_t position, const SubgraphRunner &run);

/// Floats may have been computed in another precision than the one declared, but nothing else.
void requireDeclaredElement(const TensorInfo &output, DataType computed);

} // namespace onnxinfer::importer
