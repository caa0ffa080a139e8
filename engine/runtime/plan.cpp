#include "engine/runtime/plan.h"

namespace onnxinfer {

Plan::Plan(Graph graph, const Accelerators &accelerators, Extent extent)
    : graph_(std::move(graph)), partitions_(partition(graph_, accelerators, extent)),
      lastResort_(accelerators.back())
{
    for (Partition &partition : partitions_) {
        partition.graph.weights = graph_.weights;
        compiled_.push_back(partition.accelerator->compile(partition.graph));
    }
}

bool Plan::usesDevice() const
{
    return std::ranges::any_of(partitions_, [&](const Partition &partition) {
        return partition.accelerator != lastResort_;
    });
}

std::shared_ptr<const Plan> Plan::withoutDevice() const
{
    const std::scoped_lock lock(mutex_);
    auto plan = withoutDevice_.lock();
    if (!plan)
        withoutDevice_ = plan = std::make_shared<const Plan>(graph_, Accelerators{lastResort_});
    return plan;
}

} // namespace onnxinfer
