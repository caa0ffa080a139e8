#include "accelerators/cpu/conv/narrow.h"

#include "accelerators/cpu/extensions.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "accelerators/cpu/conv/narrow.cpp"
#include <hwy/foreach_target.h>

// After foreach_target.h, which includes this file again for each instruction set.
#include "accelerators/cpu/integer/bytes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace onnxinfer::cpu::HWY_NAMESPACE {

using namespace bytewise;
using NarrowTag = hn::Rebind<uint16_t, IntTag>;
using Narrows = hn::Vec<NarrowTag>;

/// Calls visit(narrow), with the function from Floats to Narrows.
template <typename Visit>
HWY_INLINE void withNarrowing([[maybe_unused]] Factors factors, const Visit &visit)
{
#if HWY_TARGET == HWY_AVX3
    if (extensions().avx512Bf16) {
        return visit([](Floats x) HWY_ATTR {
            __m256i narrow;
            asm("vcvtneps2bf16 %1, %0" : "=v"(narrow) : "v"(x.raw));
            return Narrows{narrow};
        });
    }
#elif HWY_TARGET == HWY_NEON && HWY_ARCH_ARM_A64
    if (factors == Factors::Float16)
        return visit([](Floats x)
                         HWY_ATTR { return Narrows(vreinterpret_u16_f16(vcvt_f16_f32(x.raw))); });
#endif
    visit([](Floats x) HWY_ATTR {
        const hn::RebindToUnsigned<IntTag> tag;
        // A NaN could otherwise round to infinity, or to zero.
        const auto bits =
            hn::BitCast(tag, hn::IfThenElse(hn::IsNaN(x),
                                            hn::BitCast(FloatTag(), hn::Set(tag, 0x7fc00000)), x));
        const auto isOdd = hn::And(hn::ShiftRight<16>(bits), hn::Set(tag, 1));
        const auto rounded =
            hn::ShiftRight<16>(hn::Add(hn::Add(bits, hn::Set(tag, 0x7fff)), isOdd));
        return hn::DemoteTo(NarrowTag(), hn::BitCast(IntTag(), rounded));
    });
}

void narrowRows(Factors factors, Rows<const float> input, Extent extent, Rows<uint16_t> output,
                int64_t width)
{
    if (input.pitch == extent.columns && output.pitch == extent.columns) {
        extent = {1, extent.rows * extent.columns};
        width = extent.columns;
    }
    const int64_t whole = extent.columns / kLanes * kLanes;
    withNarrowing(factors, [&](const auto &narrow) HWY_ATTR {
        const auto inTail = hn::FirstN(FloatTag(), extent.columns - whole);
        for (int64_t row = 0; row < extent.rows; ++row) {
            const float *from = input.data + row * input.pitch;
            uint16_t *to = output.data + row * output.pitch;
            for (int64_t i = 0; i < whole; i += kLanes)
                hn::StoreU(narrow(loadFloats(from + i)), NarrowTag(), to + i);
            if (whole < width)
                storeUpTo(width - whole,
                          narrow(hn::IfThenElseZero(inTail, loadFloats(from + whole))), NarrowTag(),
                          to + whole);
            for (int64_t i = whole + kLanes; i < width; i += kLanes)
                storeUpTo(width - i, hn::Zero(NarrowTag()), NarrowTag(), to + i);
        }
    });
}

void narrowRowPairs(Factors factors, Rows<const float> input, int64_t rows, float *output,
                    Extent words)
{
    withNarrowing(factors, [&](const auto &narrow) HWY_ATTR {
        const auto at = [&](int64_t row, int64_t column) HWY_ATTR {
            return row < rows
                       ? hn::PromoteTo(IntTag(),
                                       narrow(loadFloats(input.data + row * input.pitch + column)))
                       : hn::Zero(IntTag());
        };
        for (int64_t row = 0; row < 2 * words.rows; row += 2) {
            for (int64_t i = 0; i < words.columns; i += kLanes, output += kLanes)
                hn::StoreU(
                    hn::BitCast(FloatTag(), hn::Or(at(row, i), hn::ShiftLeft<16>(at(row + 1, i)))),
                    FloatTag(), output);
        }
    });
}

} // namespace onnxinfer::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace onnxinfer::cpu {

HWY_EXPORT(narrowRows);
HWY_EXPORT(narrowRowPairs);

void narrowRows(Factors factors, Rows<const float> input, Extent extent, Rows<uint16_t> output,
                int64_t width)
{
    HWY_DYNAMIC_DISPATCH(narrowRows)(factors, input, extent, output, width);
}

void narrowRowPairs(Factors factors, Rows<const float> input, int64_t rows, float *output,
                    Extent words)
{
    HWY_DYNAMIC_DISPATCH(narrowRowPairs)(factors, input, rows, output, words);
}

} // namespace onnxinfer::cpu
#endif
