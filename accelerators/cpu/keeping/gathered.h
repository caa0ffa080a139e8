// Some cells of a convolution, by a kernel that makes only whole outputs.
//
// The windows under the cells are laid side by side in a small picture, the tray, on which another
// instance of the kernel runs. The two share their packed weights.
#pragma once

#include "accelerators/cpu/kernel.h"
#include "accelerators/cpu/memory.h"

namespace onnxinfer::cpu {

/// One thread's memory, which all layers use in turn.
struct Tray {
    Tensor bytes = Tensor({DataType::UInt8, {0}});
    Scratch scratch{1};
};

/// The node's result is one picture, channels last.
bool canBeGathered(const Graph &graph, const Node &node, const KernelDefinition &kernel);

/// `whole`, with a runCells() that takes single pixels. There is a tray for each thread.
std::unique_ptr<Kernel> withGathering(std::unique_ptr<Kernel> whole, const KernelDefinition &kernel,
                                      const KernelRequest &request, std::span<Tray> trays);

/// Whether it is a convolution in which each pixel reads only its own place.
bool readsOwnPixel(const Node &node);

} // namespace onnxinfer::cpu
