// The CPU accelerator: XNNPACK for convolutions and matrix products, Highway for the rest.
#pragma once

#include "engine/runtime/accelerator.h"

namespace onnxinfer::cpu {

/// It takes every node: one that has no tuned kernel runs on its reference kernel.
std::shared_ptr<const Accelerator> createAccelerator();

} // namespace onnxinfer::cpu
