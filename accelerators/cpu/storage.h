// Deciding where each value of a partition lives, so that as few as possible are copied.
#pragma once

#include "accelerators/cpu/kernel.h"

namespace onnxinfer::cpu {

struct Location {
    enum class Space : uint8_t { Arena, Constant, Input, Output };

    Space space = Space::Arena;
    int index = 0;     ///< Which node's constant, or which input or output of the partition.
    size_t offset = 0; ///< Bytes.
    int64_t pitch = 0;
};

struct Storage {
    /// For each node.
    std::vector<Location> locations;
    /// For each node, whether its value is where it belongs without a step: a reshape, a slice that
    /// is read where it lies, a concatenation whose parts were computed into it.
    std::vector<bool> inPlace;
    size_t arenaSize = 0;
};

/// `kernels` has an entry for each node, null where it is not computed. A node may go on reading
/// its inputs until its entry in `chainEnds` has run. A value that is marked in `kept` lasts
/// from run to run.
Storage planStorage(const Graph &graph, std::span<const KernelDefinition *const> kernels,
                    std::span<const NodeId> chainEnds, const std::vector<bool> &kept = {});

} // namespace onnxinfer::cpu
