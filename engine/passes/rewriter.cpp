#include "engine/passes/rewriter.h"

#include "engine/graph/sole_float.h"

namespace onnxinfer::passes {

Graph Rewriter::apply(const Graph &graph, const Rule &rule)
{
    const std::vector<int> uses = graph.useCounts();
    Rewriter rewriter;
    std::vector<NodeId> replacements(graph.nodes.size());
    for (const NodeId id : graph.inputs)
        replacements[id] = rewriter.input(graph[id].type);

    for (NodeId id = 0; id < graph.size(); ++id) {
        if (const Tensor *value = graph[id].constant())
            replacements[id] = rewriter.constant(*value);
        if (!graph[id].isComputed())
            continue;

        Node node = graph[id];
        node.inputs = permuted(replacements, node.inputs);
        rewriter.setOrigins(node.origins);
        const std::optional<NodeId> proposed = rule(rewriter, node);
        const NodeId result = proposed ? *proposed : rewriter.add(node.op, node.inputs);
        assert(rewriter[result].type == node.type);

        replacements[id] = result;
        rewriter.uses_.resize(std::max<size_t>(rewriter.uses_.size(), result + 1));
        // A node that stands for one of its inputs hands its readers on, and reads no more itself.
        rewriter.uses_[result] += uses[id] - int(std::ranges::count(node.inputs, result));
    }
    return std::move(rewriter).finish(permuted(replacements, graph.outputs));
}

std::optional<float> Rewriter::number(NodeId id) const
{
    return soleFloatOf((*this)[id]);
}

} // namespace onnxinfer::passes
