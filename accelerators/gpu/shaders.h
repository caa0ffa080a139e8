// The SPIR-V that the build makes of shaders/*.comp.
#pragma once

#include <cstdint>
#include <span>

namespace onnxinfer::gpu::shaders {

extern const std::span<const uint32_t> kAttention;
extern const std::span<const uint32_t> kBytes;
extern const std::span<const uint32_t> kFragments;
extern const std::span<const uint32_t> kGrid;
extern const std::span<const uint32_t> kHalfProduct;
extern const std::span<const uint32_t> kIntegers;
extern const std::span<const uint32_t> kLines;
extern const std::span<const uint32_t> kMap;
extern const std::span<const uint32_t> kMatrices;
extern const std::span<const uint32_t> kProduct;
extern const std::span<const uint32_t> kResample;
extern const std::span<const uint32_t> kRounding;
extern const std::span<const uint32_t> kSliding;
extern const std::span<const uint32_t> kStaged;

/// Whether it reads every length and stride with lengthOf().
bool takesPushedLengths(std::span<const uint32_t> shader);

} // namespace onnxinfer::gpu::shaders
