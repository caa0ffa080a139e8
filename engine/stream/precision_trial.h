// Finding the layers of a graph that are better off in 16 bits.
#pragma once

#include "engine/stream/provider.h"

#include <set>

namespace onnxinfer {

/// Layers go by their operator and their first node in the file, which are the same at every input
/// size.
using LayerSet = std::set<size_t>;

NodeFilter filterOf(LayerSet layers);

struct PrecisionFindings {
    /// How many could be narrow, and how many of those are quicker so.
    size_t candidates = 0;
    size_t quicker = 0;
    /// Of the quicker ones, those that leave the outputs close to float32's.
    LayerSet chosen;
    double floatMilliseconds = 0;
    double narrowMilliseconds = 0;
};

/// Times each layer of an optimised graph both ways, and compares the outputs for each of
/// `samples`. Throws if the graph does not run on them, and Interrupted if it is stopped.
PrecisionFindings tryPrecision(const Graph &graph, std::span<const std::vector<Tensor>> samples,
                               const NarrowCpu &cpu, int threads);

} // namespace onnxinfer
