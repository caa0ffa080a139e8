// Between bytes in memory and 32-bit lanes. Included once for each Highway target.
#if defined(ONNXINFER_BYTES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef ONNXINFER_BYTES_INL_H
#undef ONNXINFER_BYTES_INL_H
#else
#define ONNXINFER_BYTES_INL_H
#endif

#include "engine/ops/bytes.h"

#include <hwy/highway.h>

#include <cstring>

HWY_BEFORE_NAMESPACE();
namespace onnxinfer::cpu::HWY_NAMESPACE::bytewise {

namespace hn = hwy::HWY_NAMESPACE;
using IntTag = hn::ScalableTag<int32_t>;
using FloatTag = hn::ScalableTag<float>;
using ByteTag = hn::ScalableTag<uint8_t>;
/// A byte for each 32-bit lane.
using LaneByteTag = hn::Rebind<uint8_t, IntTag>;
using Ints = hn::Vec<IntTag>;
using Floats = hn::Vec<FloatTag>;
using Bytes = hn::Vec<ByteTag>;

constexpr int64_t kLanes = hn::MaxLanes(IntTag());
constexpr int64_t kByteLanes = hn::MaxLanes(ByteTag());

HWY_INLINE Ints loadWidened(const uint8_t *from)
{
    return hn::PromoteTo(IntTag(), hn::LoadU(LaneByteTag(), from));
}

HWY_INLINE Floats loadFloats(const float *from)
{
    return hn::LoadU(FloatTag(), from);
}

/// Without a call, which would spill the sums that the caller holds.
template <int64_t Most>
HWY_INLINE void copyFewer(const uint8_t *from, uint8_t *to, int64_t size)
{
    if constexpr (Most > 1) {
        constexpr int64_t half = Most / 2;
        if (size < half)
            return copyFewer<half>(from, to, size);
        std::memcpy(to, from, half);
        std::memcpy(to + size - half, from + size - half, half);
    }
}

/// The first `count` lanes at most. The rest of the memory may belong to another thread.
template <typename Tag>
HWY_INLINE void storeUpTo(int64_t count, hn::Vec<Tag> values, Tag tag, hn::TFromD<Tag> *to)
{
    constexpr int64_t lanes = hn::MaxLanes(Tag());
    if (count >= lanes)
        return hn::StoreU(values, tag, to);
#if HWY_TARGET == HWY_AVX3
    hn::BlendedStore(values, hn::FirstN(tag, count), tag, to);
#else
    hn::TFromD<Tag> all[lanes];
    hn::StoreU(values, tag, all);
    copyFewer<sizeof(all)>(reinterpret_cast<const uint8_t *>(all), reinterpret_cast<uint8_t *>(to),
                           count * sizeof(*to));
#endif
}

/// An ops::Rounding, for numbers that are already divided by its step.
class Rounder {
public:
    HWY_INLINE explicit Rounder(const ops::Rounding &rounding)
        : lowest_(hn::Set(FloatTag(), static_cast<float>(rounding.lowest - rounding.zero))),
          highest_(hn::Set(FloatTag(), static_cast<float>(rounding.highest - rounding.zero))),
          zero_(hn::Set(IntTag(), rounding.zero))
    {
    }

    HWY_INLINE hn::Vec<LaneByteTag> operator()(Floats steps) const
    {
#if HWY_TARGET == HWY_AVX3
        return {_mm512_cvtepi32_epi8(widely(steps).raw)};
#elif HWY_TARGET == HWY_AVX2
        const __m256i lanes = widely(steps).raw;
        const __m128i halves =
            _mm_packs_epi32(_mm256_castsi256_si128(lanes), _mm256_extracti128_si256(lanes, 1));
        return {_mm_packus_epi16(halves, halves)};
#else
        const Floats raised = hn::IfThenElse(hn::Gt(steps, lowest_), steps, lowest_);
        return hn::DemoteTo(LaneByteTag(),
                            hn::Add(hn::NearestInt(hn::Min(raised, highest_)), zero_));
#endif
    }

#if HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_AVX3
    HWY_INLINE Bytes operator()(Floats a, Floats b, Floats c, Floats d) const
    {
        // Packing works within blocks of 128 bits, so the groups of four bytes come out shuffled.
#if HWY_TARGET == HWY_AVX3
        const __m512i bytes = _mm512_packus_epi16(_mm512_packs_epi32(widely(a).raw, widely(b).raw),
                                                  _mm512_packs_epi32(widely(c).raw, widely(d).raw));
        return {_mm512_permutexvar_epi32(
            _mm512_setr_epi32(0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15), bytes)};
#else
        const __m256i bytes = _mm256_packus_epi16(_mm256_packs_epi32(widely(a).raw, widely(b).raw),
                                                  _mm256_packs_epi32(widely(c).raw, widely(d).raw));
        return {_mm256_permutevar8x32_epi32(bytes, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7))};
#endif
    }

private:
    HWY_INLINE Ints widely(Floats steps) const
    {
        // With the bound last, a NaN becomes the bound.
        const Floats bounded = hn::Min(hn::Max(steps, lowest_), highest_);
#if HWY_TARGET == HWY_AVX3
        return hn::Add(Ints{_mm512_cvtps_epi32(bounded.raw)}, zero_);
#else
        return hn::Add(Ints{_mm256_cvtps_epi32(bounded.raw)}, zero_);
#endif
    }
#else
private:
#endif

    Floats lowest_;
    Floats highest_;
    Ints zero_;
};

} // namespace onnxinfer::cpu::HWY_NAMESPACE::bytewise
HWY_AFTER_NAMESPACE();

#endif
