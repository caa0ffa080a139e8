#include "accelerators/gpu/shaders.h"

namespace onnxinfer::gpu::shaders {
namespace {

constexpr uint32_t kAttentionWords[] = {
#include "accelerators/gpu/attention.spv.inc"
};
constexpr uint32_t kBytesWords[] = {
#include "accelerators/gpu/bytes.spv.inc"
};
constexpr uint32_t kFragmentsWords[] = {
#include "accelerators/gpu/fragments.spv.inc"
};
constexpr uint32_t kGridWords[] = {
#include "accelerators/gpu/grid.spv.inc"
};
constexpr uint32_t kHalfProductWords[] = {
#include "accelerators/gpu/half_product.spv.inc"
};
constexpr uint32_t kIntegersWords[] = {
#include "accelerators/gpu/integers.spv.inc"
};
constexpr uint32_t kLinesWords[] = {
#include "accelerators/gpu/lines.spv.inc"
};
constexpr uint32_t kMapWords[] = {
#include "accelerators/gpu/map.spv.inc"
};
constexpr uint32_t kMatricesWords[] = {
#include "accelerators/gpu/matrices.spv.inc"
};
constexpr uint32_t kProductWords[] = {
#include "accelerators/gpu/product.spv.inc"
};
constexpr uint32_t kResampleWords[] = {
#include "accelerators/gpu/resample.spv.inc"
};
constexpr uint32_t kRoundingWords[] = {
#include "accelerators/gpu/rounding.spv.inc"
};
constexpr uint32_t kSlidingWords[] = {
#include "accelerators/gpu/sliding.spv.inc"
};
constexpr uint32_t kStagedWords[] = {
#include "accelerators/gpu/staged.spv.inc"
};

} // namespace

constinit const std::span<const uint32_t> kAttention = kAttentionWords;
constinit const std::span<const uint32_t> kBytes = kBytesWords;
constinit const std::span<const uint32_t> kFragments = kFragmentsWords;
constinit const std::span<const uint32_t> kGrid = kGridWords;
constinit const std::span<const uint32_t> kHalfProduct = kHalfProductWords;
constinit const std::span<const uint32_t> kIntegers = kIntegersWords;
constinit const std::span<const uint32_t> kLines = kLinesWords;
constinit const std::span<const uint32_t> kMap = kMapWords;
constinit const std::span<const uint32_t> kMatrices = kMatricesWords;
constinit const std::span<const uint32_t> kProduct = kProductWords;
constinit const std::span<const uint32_t> kResample = kResampleWords;
constinit const std::span<const uint32_t> kRounding = kRoundingWords;
constinit const std::span<const uint32_t> kSliding = kSlidingWords;
constinit const std::span<const uint32_t> kStaged = kStagedWords;

bool takesPushedLengths(std::span<const uint32_t> shader)
{
    const uint32_t *words = shader.data();
    return words == kHalfProduct.data() || words == kMap.data() || words == kProduct.data() ||
           words == kResample.data() || words == kSliding.data();
}

} // namespace onnxinfer::gpu::shaders
