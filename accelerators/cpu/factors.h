// The kinds of float that the CPU multiplies.
#pragma once

#include <cstdint>

namespace onnxinfer::cpu {

/// Sums are float32 with each.
enum class Factors : uint8_t { Float32, BFloat16, Float16 };

/// Whether the processor has instructions for them. Without, bfloat16 may still work, slowly.
bool hasInstructionsFor(Factors factors);

} // namespace onnxinfer::cpu
