#include "engine/passes/passes.h"
#include "engine/passes/rewriter.h"

namespace onnxinfer::passes {
namespace {

/// One slice for two, if the second goes on where the first ends.
std::optional<NodeId> joined(Rewriter &graph, NodeId first, NodeId second, int axis)
{
    const auto *left = graph[first].as<ops::Slice>();
    const auto *right = graph[second].as<ops::Slice>();
    if (!left || !right || graph[first].inputs != graph[second].inputs)
        return std::nullopt;
    ops::Slice both = *left;
    auto &[start, length, step] = both.ranges[axis];
    ops::Slice sequel = *left;
    sequel.ranges[axis] = {start + length * step, right->ranges[axis].length, step};
    if (sequel.ranges != right->ranges)
        return std::nullopt;
    length += right->ranges[axis].length;
    graph.absorbOrigins(first);
    graph.absorbOrigins(second);
    return graph.slice(graph[first].inputs[0], both);
}

std::optional<NodeId> rejoin(Rewriter &graph, const Node &node)
{
    const auto *concat = node.as<ops::Concat>();
    if (!concat)
        return std::nullopt;
    std::vector<NodeId> parts{node.inputs[0]};
    for (const NodeId part : std::span(node.inputs).subspan(1)) {
        if (const auto both = joined(graph, parts.back(), part, concat->axis))
            parts.back() = *both;
        else
            parts.push_back(part);
    }
    if (parts.size() == node.inputs.size())
        return std::nullopt;
    return graph.concat(std::move(parts), concat->axis);
}

} // namespace

Graph rejoinSlices(const Graph &graph)
{
    return Rewriter::apply(graph, rejoin);
}

} // namespace onnxinfer::passes
