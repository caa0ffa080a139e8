// A graph made ready for its accelerators.
#pragma once

#include "engine/runtime/partition.h"

namespace onnxinfer {

/// Immutable, so any number of sessions may share one, and with it the packed weights.
class Plan {
public:
    /// Partitions and compiles `graph` as it is; passes::optimise() comes before.
    Plan(Graph graph, const Accelerators &accelerators);

    const Graph &graph() const { return graph_; }
    /// In running order.
    const std::vector<Partition> &partitions() const { return partitions_; }
    const CompiledPartition &compiled(size_t partition) const { return *compiled_[partition]; }

private:
    Graph graph_;
    std::vector<Partition> partitions_;
    std::vector<std::unique_ptr<CompiledPartition>> compiled_;
};

} // namespace onnxinfer
