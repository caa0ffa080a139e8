// When each step runs, and where each block lies.
#pragma once

#include "accelerators/gpu/lowering.h"

namespace onnxinfer::gpu {

struct Arrangement {
    /// The steps' numbers. Neighbours that do not depend on each other share no memory either, and
    /// so run side by side.
    std::vector<size_t> order;
    /// Of each block, in the arena or the constants.
    std::vector<size_t> offsets;
    size_t arenaSize = 0;
    /// The constant blocks that a step reads, by rising offset.
    std::vector<size_t> constants;
    size_t constantsSize = 0;
};

Arrangement arrange(const Lowered &lowered);

} // namespace onnxinfer::gpu
