// Packing blocks that are needed at different times into one arena.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

namespace onnxinfer {

struct MemoryBlock {
    size_t size = 0;
    /// The first and last step at which it holds something.
    int firstUse = 0;
    int lastUse = 0;
};

struct MemoryPlan {
    /// For each block. They are multiples of kTensorAlignment.
    std::vector<size_t> offsets;
    size_t size = 0;
};

/// Blocks whose times overlap get bytes of their own.
MemoryPlan planMemory(std::span<const MemoryBlock> blocks);

} // namespace onnxinfer
