#include "engine/passes/storage.h"

#include "engine/ops/movement.h"
#include "engine/ops/pool.h"
#include "engine/ops/resize.h"

namespace onnxinfer::passes {
namespace {

/// Such a node mostly takes no step at all.
bool copiesRows(const Node &node)
{
    return node.as<ops::Reshape>() || node.as<ops::Slice>() || node.as<ops::Concat>();
}

bool passesValuesOn(const Node &node)
{
    return copiesRows(node) || node.as<ops::Transpose>() || node.as<ops::Pad>() ||
           node.as<ops::Pool>() || node.as<ops::Resize>();
}

/// The values that a step would have to convert, and cannot.
std::vector<NodeId> boundToFloats(const Graph &graph, const StorageRules &rules,
                                  const std::vector<bool> &isNarrow)
{
    std::vector<NodeId> bound = graph.outputs;
    for (NodeId id = 0; id < graph.size(); ++id) {
        const Node &node = graph[id];
        if (!isNarrow[id] || !(copiesRows(node) || rules.writesNarrow(id)))
            bound.push_back(id);
        if (!copiesRows(node))
            bound.insert(bound.end(), node.inputs.begin() + (rules.readsNarrow(id) ? 1 : 0),
                         node.inputs.end());
    }
    return bound;
}

/// A copy has one type on both sides, so floats spread through it either way.
void widen(const Graph &graph, std::vector<NodeId> pending, std::vector<bool> &isNarrow)
{
    std::vector<std::vector<NodeId>> neighbours(graph.size());
    for (NodeId id = 0; id < graph.size(); ++id) {
        if (!copiesRows(graph[id]))
            continue;
        for (const NodeId input : graph[id].inputs) {
            neighbours[id].push_back(input);
            neighbours[input].push_back(id);
        }
    }
    while (!pending.empty()) {
        const NodeId id = pending.back();
        pending.pop_back();
        isNarrow[id] = false;
        pending.insert(pending.end(), neighbours[id].begin(), neighbours[id].end());
        neighbours[id].clear();
    }
}

} // namespace

std::vector<bool> chooseNarrowValues(const Graph &graph, const StorageRules &rules)
{
    std::vector<bool> isNarrow(graph.size());
    for (NodeId id = graph.size(); id-- > 0;) {
        const Node &node = graph[id];
        if (rules.readsNarrow(id)) {
            isNarrow[node.inputs[0]] = true;
        } else if (isNarrow[id] && passesValuesOn(node)) {
            for (const NodeId input : node.inputs)
                isNarrow[input] = true;
        }
    }
    if (rules.writesNarrow)
        widen(graph, boundToFloats(graph, rules, isNarrow), isNarrow);
    return isNarrow;
}

} // namespace onnxinfer::passes
