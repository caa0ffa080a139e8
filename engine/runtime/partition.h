// Dividing a graph among accelerators.
#pragma once

#include "engine/runtime/accelerator.h"

namespace onnxinfer {

struct Partition {
    std::shared_ptr<const Accelerator> accelerator;
    /// Complete in itself, with the constants that it needs.
    Graph graph;
    /// For each node of `graph`, why the preferred accelerators did not take it.
    std::vector<std::string> reasons;
    /// What the inputs and outputs of `graph` are in the whole graph.
    std::vector<NodeId> inputs;
    std::vector<NodeId> outputs;
};

/// How much of a model a graph is. An accelerator may object to a part, but never to the whole.
enum class Extent : uint8_t { Whole, Part };

/// Gives each computed node to the first accelerator that takes it, in few partitions, which are
/// returned in running order.
std::vector<Partition> partition(const Graph &graph, const Accelerators &accelerators,
                                 Extent extent = Extent::Whole);

} // namespace onnxinfer
