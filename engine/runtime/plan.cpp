#include "engine/runtime/plan.h"

namespace onnxinfer {

Plan::Plan(Graph graph, const Accelerators &accelerators)
    : graph_(std::move(graph)), partitions_(partition(graph_, accelerators))
{
    for (const Partition &partition : partitions_)
        compiled_.push_back(partition.accelerator->compile(partition.graph));
}

} // namespace onnxinfer
