// Moving an operator's work to the axes on which a provider can do it.
#pragma once

#include "accelerators/npu/profile.h"
#include "engine/graph/graph.h"
#include "engine/ops/indexing.h"

#include <functional>

namespace onnxinfer::npu {

/// For a graph whose axes have their final order. What it refuses does not depend on that order,
/// which differs between a node alone and the same node in its partition. Throws Unfit.
Graph fitAxes(const Graph &graph, const Profile &profile);

/// The axes in their order, but those for which `isLate` holds after the others.
Axes orderedBy(int rank, const std::function<bool(int)> &isLate);

} // namespace onnxinfer::npu
