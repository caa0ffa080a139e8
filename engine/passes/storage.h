// Which of a graph's float32 values are stored in 16 bits.
#pragma once

#include "engine/graph/graph.h"

#include <functional>

namespace onnxinfer::passes {

/// What an accelerator's steps do.
struct StorageRules {
    /// Whether the node multiplies its first input in 16 bits.
    std::function<bool(NodeId)> readsNarrow;
    /// Whether the node can write 16 bits. If this is set, values that any other step reads or
    /// writes stay in 32 bits. If not, every step converts as it must.
    std::function<bool(NodeId)> writesNarrow;
};

/// For each node. Only what is multiplied in 16 bits is stored so. That is most of the traffic, and
/// leaves out what needs range or digits: a normalisation's squares, a softmax, and a head's
/// coordinates.
std::vector<bool> chooseNarrowValues(const Graph &graph, const StorageRules &rules);

} // namespace onnxinfer::passes
