// Plain loops without branches, which the compiler vectorises for each instruction set.
#include "accelerators/cpu/conversions.h"

#include "engine/base/tensor.h"

#include <cmath>
#include <limits>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "accelerators/cpu/conversions.cpp"
#include <hwy/foreach_target.h>

// After foreach_target.h, which includes this file again for each instruction set.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace onnxinfer::cpu::HWY_NAMESPACE {

template <typename T>
HWY_INLINE T fromFloat(float x)
{
    if constexpr (std::is_integral_v<T> && !std::is_same_v<T, bool>) {
        using Limits = std::numeric_limits<T>;
        const bool tooHigh = x >= static_cast<float>(Limits::max());
        const float raised = std::max(x, static_cast<float>(Limits::lowest()));
        const T whole = static_cast<T>(tooHigh || std::isnan(x) ? 0 : raised);
        return tooHigh ? Limits::max() : whole;
    } else {
        return static_cast<T>(x);
    }
}

template <typename T>
HWY_NOINLINE void widenRow(const T *HWY_RESTRICT from, float *HWY_RESTRICT to, int64_t count)
{
    for (int64_t i = 0; i < count; ++i)
        to[i] = static_cast<float>(from[i]);
}

template <typename T>
HWY_NOINLINE void narrowRow(const float *HWY_RESTRICT from, T *HWY_RESTRICT to, int64_t count)
{
    for (int64_t i = 0; i < count; ++i)
        to[i] = fromFloat<T>(from[i]);
}

void convertToFloats(DataType type, const std::byte *from, float *to, int64_t count)
{
    visitType(type, [&]<typename T>(T) { widenRow(reinterpret_cast<const T *>(from), to, count); });
}

void convertFromFloats(DataType type, const float *from, std::byte *to, int64_t count)
{
    visitType(type, [&]<typename T>(T) { narrowRow(from, reinterpret_cast<T *>(to), count); });
}

} // namespace onnxinfer::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace onnxinfer::cpu {

HWY_EXPORT(convertToFloats);
HWY_EXPORT(convertFromFloats);

void convertToFloats(DataType type, const std::byte *from, float *to, int64_t count)
{
    HWY_DYNAMIC_DISPATCH(convertToFloats)(type, from, to, count);
}

void convertFromFloats(DataType type, const float *from, std::byte *to, int64_t count)
{
    HWY_DYNAMIC_DISPATCH(convertFromFloats)(type, from, to, count);
}

} // namespace onnxinfer::cpu
#endif
