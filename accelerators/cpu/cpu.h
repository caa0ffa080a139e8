// The CPU accelerator: our own Highway kernels and XNNPACK's, chosen in kernel.cpp.
#pragma once

#include "accelerators/cpu/factors.h"
#include "engine/runtime/accelerator.h"

namespace onnxinfer::cpu {

/// It takes every node: one that has no tuned kernel runs on its reference kernel.
std::shared_ptr<const Accelerator> createAccelerator();

/// The same, but it multiplies the `chosen` nodes as `factors` if it can.
std::shared_ptr<const Accelerator> createNarrowAccelerator(Factors factors, NodeFilter chosen);

} // namespace onnxinfer::cpu
