// Rebuilding a graph node by node, with a rule that may replace any of them.
#pragma once

#include "engine/ops/builder.h"

#include <functional>

namespace onnxinfer::passes {

/// The new graph, as far as it is built.
class Rewriter : public GraphBuilder {
public:
    /// Gets a node whose inputs are already in the new graph. Returns a node that gives the same
    /// value, or nothing to keep it.
    using Rule = std::function<std::optional<NodeId>(Rewriter &graph, const Node &node)>;

    /// Applies `rule` once to each computed node, in order.
    static Graph apply(const Graph &graph, const Rule &rule);

    /// The operator of a node if it is a T and nothing but its one reader needs its value, so that
    /// the reader may absorb it.
    template <typename T>
    std::optional<T> absorbable(NodeId id) const
    {
        const T *op = (*this)[id].as<T>();
        return op && id < std::ssize(uses_) && uses_[id] == 1 ? std::optional(*op) : std::nullopt;
    }

    /// The value of a float32 constant of one element.
    std::optional<float> number(NodeId id) const;

private:
    std::vector<int> uses_;
};

} // namespace onnxinfer::passes
