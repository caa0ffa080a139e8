// A graph made ready for its accelerators.
#pragma once

#include "engine/runtime/partition.h"

#include <mutex>

namespace onnxinfer {

/// Immutable, so any number of sessions may share one, and with it the packed weights.
class Plan {
public:
    /// Partitions and compiles `graph` as it is; passes::optimise() comes before.
    Plan(Graph graph, const Accelerators &accelerators, Extent extent = Extent::Whole);

    const Graph &graph() const { return graph_; }
    /// In running order.
    const std::vector<Partition> &partitions() const { return partitions_; }
    const CompiledPartition &compiled(size_t partition) const { return *compiled_[partition]; }

    /// Its share is 0 unless the plan is one partition, whose accelerator can keep its values.
    Keeping foreseeKeeping(const PictureInput &picture) const;
    /// Only where that foresees a share.
    std::unique_ptr<KeepingExecutable> instantiateKeeping(const PictureInput &picture,
                                                          int threads) const;

    /// Whether any of it is not on the last of its accelerators, which is the CPU.
    bool usesDevice() const;
    /// The same graph on that one alone. Callers share it.
    std::shared_ptr<const Plan> withoutDevice() const;

private:
    /// As the only partition knows it.
    std::optional<PictureInput> inPartition(const PictureInput &picture) const;

    Graph graph_;
    std::vector<Partition> partitions_;
    std::vector<std::unique_ptr<CompiledPartition>> compiled_;
    std::shared_ptr<const Accelerator> lastResort_;
    mutable std::mutex mutex_; // Guards withoutDevice_.
    mutable std::weak_ptr<const Plan> withoutDevice_;
};

} // namespace onnxinfer
