#include "engine/runtime/partition.h"

#include "engine/base/error.h"

#include <map>
#include <unordered_map>

namespace onnxinfer {
namespace {

struct Assignment {
    /// Accelerators take turns, so turn t belongs to accelerator t modulo their number.
    size_t turn = 0;
    std::string reasons;
    bool leavesPartition = false;
};

/// Why each node's first choice of accelerator has given it up after all.
using Objections = std::unordered_map<NodeId, std::string>;

/// Each node runs in its accelerator's first turn at which its inputs are ready.
std::vector<Assignment> place(const Graph &graph, const Accelerators &accelerators,
                              const Objections &objections)
{
    std::vector<Assignment> assignments(graph.nodes.size());
    for (NodeId id = 0; id < graph.size(); ++id) {
        const Node &node = graph[id];
        if (!node.isComputed())
            continue;
        Assignment &assignment = assignments[id];
        size_t chosen = 0;
        const auto nextRefusal = [&] {
            return chosen == 0 && objections.contains(id)
                       ? objections.at(id)
                       : accelerators[chosen]->refusal(graph, node);
        };
        while (const auto refusal = nextRefusal()) {
            assignment.reasons += fmt::format("{}not on {}: {}", chosen > 0 ? "; " : "",
                                              accelerators[chosen]->device(), *refusal);
            if (++chosen == accelerators.size())
                fail("no device runs {}: {}", describe(node), assignment.reasons);
        }
        for (const NodeId input : node.inputs)
            assignment.turn = std::max(assignment.turn, assignments[input].turn);
        while (assignment.turn % accelerators.size() != chosen)
            ++assignment.turn;
        for (const NodeId input : node.inputs)
            assignments[input].leavesPartition |= assignments[input].turn != assignment.turn;
    }
    for (const NodeId output : graph.outputs)
        assignments[output].leavesPartition = true;
    return assignments;
}

void extract(const Graph &graph, std::span<const NodeId> members,
             std::span<const Assignment> assignments, Partition &partition)
{
    Graph &part = partition.graph;
    std::unordered_map<NodeId, NodeId> local;
    const auto append = [&](NodeId id, Node node, std::string reasons) {
        part.nodes.push_back(std::move(node));
        partition.reasons.push_back(std::move(reasons));
        return local[id] = part.size() - 1;
    };
    const auto bringIn = [&](NodeId id) {
        if (const auto known = local.find(id); known != local.end())
            return known->second;
        if (graph[id].constant())
            return append(id, graph[id], {});
        partition.inputs.push_back(id);
        return part.inputs.emplace_back(
            append(id, {ops::Input{graph[id].type}, {}, graph[id].type, {}}, {}));
    };

    for (const NodeId id : members) {
        Node node = graph[id];
        for (NodeId &input : node.inputs)
            input = bringIn(input);
        const NodeId added = append(id, std::move(node), assignments[id].reasons);
        if (assignments[id].leavesPartition) {
            part.outputs.push_back(added);
            partition.outputs.push_back(id);
        }
    }
}

double workIn(const Graph &graph)
{
    double work = 0;
    for (const Node &node : graph.nodes)
        work += node.isComputed() ? node.op.work(graph.typesOf(node.inputs), node.type) : 0;
    return work;
}

/// Heeds `objections`, and adds those that the partitions meet with.
std::vector<Partition> divide(const Graph &graph, const Accelerators &accelerators, Extent extent,
                              Objections &objections)
{
    const std::vector<Assignment> assignments = place(graph, accelerators, objections);
    std::map<size_t, std::vector<NodeId>> turns;
    for (NodeId id = 0; id < graph.size(); ++id) {
        if (graph[id].isComputed())
            turns[assignments[id].turn].push_back(id);
    }

    std::vector<Partition> partitions;
    std::multimap<double, const std::vector<NodeId> *> keptByWork;
    for (const auto &[turn, members] : turns) {
        Partition &partition = partitions.emplace_back(
            Partition{.accelerator = accelerators[turn % accelerators.size()]});
        extract(graph, members, assignments, partition);
        if (turn % accelerators.size() != 0 || (extent == Extent::Whole && turns.size() == 1))
            continue;
        if (const auto objection = partition.accelerator->objection(partition.graph)) {
            for (const NodeId id : members)
                objections[id] = *objection;
        } else {
            keptByWork.emplace(workIn(partition.graph), &members);
        }
    }
    const size_t most = accelerators[0]->traits().mostPartitions;
    for (; keptByWork.size() > most; keptByWork.erase(keptByWork.begin())) {
        for (const NodeId id : *keptByWork.begin()->second)
            objections[id] = fmt::format("it runs only the {} largest parts of a model", most);
    }
    return partitions;
}

} // namespace

std::vector<Partition> partition(const Graph &graph, const Accelerators &accelerators,
                                 Extent extent)
{
    Objections objections;
    for (;;) {
        const size_t known = objections.size();
        std::vector<Partition> partitions = divide(graph, accelerators, extent, objections);
        if (objections.size() == known)
            return partitions;
    }
}

} // namespace onnxinfer
