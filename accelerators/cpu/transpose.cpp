#include "accelerators/cpu/transpose.h"

#include <cstring>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "accelerators/cpu/transpose.cpp"
#include <hwy/foreach_target.h>

// After foreach_target.h, which includes this file again for each instruction set.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace onnxinfer::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

HWY_INLINE void transposeSingly(const float *from, int64_t inputPitch, float *to,
                                int64_t outputPitch, Extent extent)
{
    for (int64_t column = 0; column < extent.columns; ++column) {
        for (int64_t row = 0; row < extent.rows; ++row)
            std::memcpy(to + column * outputPitch + row, from + row * inputPitch + column,
                        sizeof(float));
    }
}

HWY_INLINE void transposeFourByFour(const float *from, int64_t inputPitch, float *to,
                                    int64_t outputPitch)
{
#if HWY_TARGET == HWY_SCALAR
    transposeSingly(from, inputPitch, to, outputPitch, {4, 4});
#else
    const hn::FixedTag<float, 4> four;
    const auto first = hn::LoadU(four, from);
    const auto second = hn::LoadU(four, from + inputPitch);
    const auto third = hn::LoadU(four, from + 2 * inputPitch);
    const auto fourth = hn::LoadU(four, from + 3 * inputPitch);
    const auto evenLeft = hn::InterleaveLower(four, first, third);
    const auto oddLeft = hn::InterleaveLower(four, second, fourth);
    const auto evenRight = hn::InterleaveUpper(four, first, third);
    const auto oddRight = hn::InterleaveUpper(four, second, fourth);
    hn::StoreU(hn::InterleaveLower(four, evenLeft, oddLeft), four, to);
    hn::StoreU(hn::InterleaveUpper(four, evenLeft, oddLeft), four, to + outputPitch);
    hn::StoreU(hn::InterleaveLower(four, evenRight, oddRight), four, to + 2 * outputPitch);
    hn::StoreU(hn::InterleaveUpper(four, evenRight, oddRight), four, to + 3 * outputPitch);
#endif
}

void interleaveThree(Rows<const float> input, float *output, int64_t columns)
{
    const hn::CappedTag<float, 8> tag;
    const auto lanes = int64_t(hn::Lanes(tag));
    int64_t i = 0;
    for (; i + lanes <= columns; i += lanes) {
        const float *from = input.data + i;
        hn::StoreInterleaved3(hn::LoadU(tag, from), hn::LoadU(tag, from + input.pitch),
                              hn::LoadU(tag, from + 2 * input.pitch), tag, output + 3 * i);
    }
    transposeSingly(input.data + i, input.pitch, output + 3 * i, 3, {3, columns - i});
}

void transpose(Rows<const float> input, Rows<float> output, Extent extent)
{
    // A picture's colours.
    if (extent.rows == 3 && output.pitch == 3)
        return interleaveThree(input, output.data, extent.columns);
    // In strips, so that all of each cache line is used while it is there.
    constexpr int64_t strip = 16;
    for (int64_t top = 0; top < extent.rows; top += strip) {
        const float *from = input.data + top * input.pitch;
        float *to = output.data + top;
        const int64_t rows = std::min(strip, extent.rows - top);
        int64_t left = extent.columns;
        for (; left >= 4 && rows >= 4; left -= 4, from += 4, to += 4 * output.pitch) {
            // The last block may overlap the one before it.
            for (int64_t next = 0; next < rows; next += 4) {
                const int64_t row = std::min(next, rows - 4);
                transposeFourByFour(from + row * input.pitch, input.pitch, to + row, output.pitch);
            }
        }
        transposeSingly(from, input.pitch, to, output.pitch, {rows, left});
    }
}

} // namespace onnxinfer::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace onnxinfer::cpu {

HWY_EXPORT(transpose);

void transpose(Rows<const float> input, Rows<float> output, Extent extent)
{
    HWY_DYNAMIC_DISPATCH(transpose)(input, output, extent);
}

} // namespace onnxinfer::cpu
#endif
