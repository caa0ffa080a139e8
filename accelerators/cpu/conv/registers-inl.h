// What the inner loops of convolutions do with vectors. Highway compiles this once for each
// instruction set.
#if defined(ONNXINFER_CPU_CONV_REGISTERS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef ONNXINFER_CPU_CONV_REGISTERS_INL_H
#undef ONNXINFER_CPU_CONV_REGISTERS_INL_H
#else
#define ONNXINFER_CPU_CONV_REGISTERS_INL_H
#endif

#include <hwy/highway.h>

#include <algorithm>
#include <array>
#include <utility>

// The loops keep vectors in arrays, for which they must have a size.
#undef ONNXINFER_SIZED_VECTORS
#define ONNXINFER_SIZED_VECTORS (HWY_TARGET <= HWY_SSE4 || HWY_TARGET == HWY_NEON)
#undef ONNXINFER_MANY_REGISTERS
#define ONNXINFER_MANY_REGISTERS (HWY_TARGET <= HWY_AVX3 || HWY_ARCH_ARM_A64)

HWY_BEFORE_NAMESPACE();
namespace onnxinfer::cpu::HWY_NAMESPACE {

#if ONNXINFER_SIZED_VECTORS

namespace hn = hwy::HWY_NAMESPACE;
using Floats = hn::ScalableTag<float>;
using Vector = hn::Vec<Floats>;

constexpr int64_t kLanes = hn::MaxLanes(Floats());
/// Three quarters of the registers hold sums.
constexpr int kSums = ONNXINFER_MANY_REGISTERS ? 24 : 12;
constexpr int kPanelVectors = kSums / 6;
constexpr int64_t kLineFloats = 16;

/// Rows in as few groups as fit the registers, and of even sizes, so that none is too small to keep
/// the processor busy.
struct EvenGroups {
    EvenGroups(int64_t rows, int64_t most)
        : count((rows + most - 1) / most), smallest(rows / count), larger(rows % count)
    {
    }

    int64_t size(int64_t group) const { return smallest + (group < larger ? 1 : 0); }

    int64_t count;
    int64_t smallest;
    int64_t larger;
};

/// Loop::of<1> to Loop::of<Most>.
template <typename Loop, int Most>
constexpr auto kForEachCount = []<int... Index>(std::integer_sequence<int, Index...>) {
    return std::array{&Loop::template of<Index + 1>...};
}(std::make_integer_sequence<int, Most>());

HWY_INLINE Vector load(const float *from)
{
    return hn::LoadU(Floats(), from);
}

HWY_INLINE void store(Vector values, float *to)
{
    hn::StoreU(values, Floats(), to);
}

/// Leaves the rest untouched, since another thread may own it.
HWY_INLINE void storeFirst(int64_t count, Vector values, float *to)
{
    if (count >= kLanes) {
        store(values, to);
    } else if constexpr (HWY_TARGET <= HWY_AVX2) {
        hn::BlendedStore(values, hn::FirstN(Floats(), count), Floats(), to);
    } else {
        float all[kLanes];
        store(values, all);
        std::copy_n(all, count, to);
    }
}

HWY_INLINE Vector splat(float value)
{
    return hn::Set(Floats(), value);
}

/// factor x + y.
HWY_INLINE Vector scaledSum(float factor, Vector x, Vector y)
{
    return hn::MulAdd(splat(factor), x, y);
}

/// A NaN passes through.
HWY_INLINE Vector clamp(Vector x, Vector lowest, Vector highest)
{
#if HWY_TARGET == HWY_NEON
    return Vector(vminq_f32(highest.raw, vmaxq_f32(lowest.raw, x.raw)));
#else
    return hn::Min(highest, hn::Max(lowest, x));
#endif
}

/// Into the second-level cache. The address need not be valid.
HWY_INLINE void fetchAhead(const float *address)
{
    __builtin_prefetch(address, 0, 2);
}

#endif

} // namespace onnxinfer::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
