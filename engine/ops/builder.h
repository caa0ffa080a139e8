// Building a graph, with shapes inferred and constants folded on the way.
#pragma once

#include "engine/graph/graph.h"
#include "engine/ops/binary.h"
#include "engine/ops/movement.h"
#include "engine/ops/unary.h"

#include <functional>
#include <unordered_set>

namespace onnxinfer {

/// The most axes that a tensor may have.
constexpr int kMaxRank = 16;

/// Any method that adds a node throws if the inputs do not fit the operator, or the result is past
/// a limit. References into the graph last only until the next node is added.
class GraphBuilder {
public:
    const Node &operator[](NodeId id) const { return graph_[id]; }
    Shape shape(NodeId id) const { return graph_[id].type.shape; }
    int rank(NodeId id) const { return graph_[id].type.rank(); }
    DataType element(NodeId id) const { return graph_[id].type.element; }
    /// The value, if it is known already.
    std::optional<Tensor> value(NodeId id) const;

    /// What the nodes added from now on are attributed to.
    void setOrigins(Origins origins) { origins_ = std::move(origins); }
    /// Adds the origins of a node that the next ones replace.
    void absorbOrigins(NodeId replaced);

    NodeId input(TensorType type);
    NodeId constant(Tensor value);
    /// A constant of rank 0 with the element type of `like`.
    NodeId scalar(double value, NodeId like);
    /// Gives a constant if all inputs are constants.
    NodeId add(Op op, std::vector<NodeId> inputs);

    /// What `build` adds is folded only by settle(), since a large result may never be needed.
    NodeId postpone(const std::function<NodeId()> &build);
    /// Makes a postponed node the constant that it would have been.
    NodeId settle(NodeId id);

    // These add nothing where the result is the input, and merge with a node of their own kind.
    NodeId reshape(NodeId x, Shape shape);
    NodeId transpose(NodeId x, Axes permutation);
    NodeId slice(NodeId x, ops::Slice slice);
    NodeId slice(NodeId x, int axis, int64_t start, int64_t length);
    NodeId cast(NodeId x, DataType to);
    NodeId concat(std::vector<NodeId> parts, int axis);

    NodeId unary(ops::Unary op, NodeId x) { return op.isIdentity() ? x : add(op, {x}); }
    // These broadcast as NumPy does: a lower rank gains leading axes.
    NodeId withRank(NodeId x, int rank);
    NodeId broadcast(NodeId x, Shape shape);
    NodeId elementwise(Op op, std::vector<NodeId> inputs);
    NodeId binary(ops::Binary::Kind kind, NodeId x, NodeId y);

    /// Leaves out what the outputs do not need.
    Graph finish(std::vector<NodeId> outputs) &&;

private:
    NodeId append(Op op, std::vector<NodeId> inputs, TensorType type, Origins origins);

    Tensor evaluated(NodeId id) const;

    Graph graph_;
    bool isPostponing_ = false;
    std::unordered_set<NodeId> postponed_;
    Origins origins_;
};

} // namespace onnxinfer
