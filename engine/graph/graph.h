// A computation over tensors of concrete shapes.
#pragma once

#include "engine/graph/op.h"

namespace onnxinfer {

/// An index into Graph::nodes. Every node has one result, so it names that value too.
using NodeId = int;

namespace ops {

/// A value that the caller supplies.
struct Input {
    TensorType type;

    static std::string_view name() { return "Input"; }
    TensorType infer(TypeList /*inputs*/) const { return type; }
    static void evaluate(TensorList /*inputs*/, const Tensor & /*output*/) {}
};

struct Constant {
    Tensor value;

    static std::string_view name() { return "Constant"; }
    TensorType infer(TypeList /*inputs*/) const { return value.type(); }
    void evaluate(TensorList /*inputs*/, const Tensor &output) const
    {
        std::copy_n(value.bytes(), value.byteSize(), output.bytes());
    }
};

} // namespace ops

/// Names of nodes in the user's file.
using Origins = std::vector<std::string>;

struct Node {
    Op op;
    std::vector<NodeId> inputs;
    TensorType type;
    /// The nodes of the file whose work this one does, wholly or in part.
    Origins origins;

    template <typename T>
    const T *as() const
    {
        return op.as<T>();
    }
    /// The value of a Constant, else null.
    const Tensor *constant() const;
    /// False for inputs and constants.
    bool isComputed() const { return !as<ops::Input>() && !as<ops::Constant>(); }
};

class WeightStore;

struct Graph {
    /// Every node comes after its inputs.
    std::vector<Node> nodes;
    std::vector<NodeId> inputs;
    /// May repeat, and may name an input or a constant.
    std::vector<NodeId> outputs;
    /// Once it is planned: where accelerators keep its weights, for all graphs of its model.
    std::shared_ptr<WeightStore> weights;

    const Node &operator[](NodeId id) const { return nodes[id]; }
    NodeId size() const { return static_cast<NodeId>(nodes.size()); }
    std::vector<TensorType> typesOf(std::span<const NodeId> ids) const;
    /// For each node, how often a node or the graph's outputs name it.
    std::vector<int> useCounts() const;
};

/// Drops the nodes that no output depends on. Inputs stay.
Graph withoutDeadNodes(Graph graph);

/// "node 'conv1'", for messages.
std::string describe(const Node &node);

} // namespace onnxinfer
