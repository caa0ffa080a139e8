// The CPU accelerator: our own Highway kernels and XNNPACK's, chosen in kernel.cpp.
#pragma once

#include "engine/runtime/accelerator.h"

namespace onnxinfer::cpu {

/// It takes every node: one that has no tuned kernel runs on its reference kernel.
std::shared_ptr<const Accelerator> createAccelerator();

} // namespace onnxinfer::cpu
