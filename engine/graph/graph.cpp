#include "engine/graph/graph.h"

#include <fmt/core.h>

namespace onnxinfer {

const Tensor *Node::constant() const
{
    const auto *constant = as<ops::Constant>();
    return constant ? &constant->value : nullptr;
}

std::vector<TensorType> Graph::typesOf(std::span<const NodeId> ids) const
{
    std::vector<TensorType> types;
    types.reserve(ids.size());
    for (const NodeId id : ids)
        types.push_back(nodes[id].type);
    return types;
}

std::vector<int> Graph::useCounts() const
{
    std::vector<int> counts(nodes.size());
    for (const Node &node : nodes) {
        for (const NodeId input : node.inputs)
            ++counts[input];
    }
    for (const NodeId output : outputs)
        ++counts[output];
    return counts;
}

Graph withoutDeadNodes(Graph graph)
{
    std::vector<bool> live(graph.nodes.size());
    const auto keep = [&](const std::vector<NodeId> &ids) {
        for (const NodeId id : ids)
            live[id] = true;
    };
    keep(graph.inputs);
    keep(graph.outputs);
    for (NodeId id = graph.size() - 1; id >= 0; --id) {
        if (live[id])
            keep(graph[id].inputs);
    }

    std::vector<NodeId> renumbered(graph.nodes.size());
    const auto renumber = [&](std::vector<NodeId> &ids) {
        for (NodeId &id : ids)
            id = renumbered[id];
    };
    std::vector<Node> kept;
    for (NodeId id = 0; id < graph.size(); ++id) {
        if (!live[id])
            continue;
        renumbered[id] = static_cast<NodeId>(kept.size());
        renumber(kept.emplace_back(std::move(graph.nodes[id])).inputs);
    }
    graph.nodes = std::move(kept);
    renumber(graph.inputs);
    renumber(graph.outputs);
    return graph;
}

std::string describe(const Node &node)
{
    return node.origins.empty() ? fmt::format("a {} node", node.op.name())
                                : fmt::format("node '{}'", node.origins.front());
}

} // namespace onnxinfer
