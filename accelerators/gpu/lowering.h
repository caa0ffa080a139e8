// From a partition to a schedule.
#pragma once

#include "accelerators/gpu/schedule.h"

namespace onnxinfer::gpu {

struct Lowered {
    Schedule schedule;
    /// Dense, with the element types of the graph's.
    std::vector<View> inputs;
    std::vector<View> outputs;
};

/// `graph` has only nodes that refusal() has nothing against.
Lowered lower(const Graph &graph, const Target &target);

} // namespace onnxinfer::gpu
