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

std::optional<PictureInput> Plan::inPartition(const PictureInput &picture) const
{
    if (partitions_.size() != 1)
        return std::nullopt;
    const std::vector<NodeId> &inputs = partitions_[0].inputs;
    const auto input = std::ranges::find(inputs, graph_.inputs[picture.index]);
    if (input == inputs.end())
        return std::nullopt;
    return PictureInput{size_t(input - inputs.begin()), picture.format};
}

Keeping Plan::foreseeKeeping(const PictureInput &picture) const
{
    const auto own = inPartition(picture);
    return own ? compiled_[0]->foreseeKeeping(*own) : Keeping();
}

std::unique_ptr<KeepingExecutable> Plan::instantiateKeeping(const PictureInput &picture,
                                                            int threads) const
{
    const auto own = inPartition(picture);
    return own ? compiled_[0]->instantiateKeeping(*own, threads) : nullptr;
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
