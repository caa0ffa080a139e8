// When each step runs, and where each block lies.
#pragma once

#include "accelerators/gpu/lowering.h"

namespace onnxinfer::gpu {

struct Arrangement {
    /// The steps' numbers. Neighbours that do not depend on each other share no memory either, and
    /// so run side by side.
    std::vector<size_t> order;
    /// Of each block, in the arena or among its kind of constants.
    std::vector<size_t> offsets;
    size_t arenaSize = 0;

    /// Constant blocks that a step reads, by rising offset in their buffer.
    struct Constants {
        std::vector<size_t> blocks;
        size_t size = 0;
    };
    /// Apart, since the plans for other shapes can share them.
    Constants weights;
    Constants otherConstants;
};

Arrangement arrange(const Lowered &lowered);

} // namespace onnxinfer::gpu
