#include "accelerators/cpu/integer/byte_math.h"

#include "accelerators/cpu/extensions.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "accelerators/cpu/integer/byte_math.cpp"
#include <hwy/foreach_target.h>

// After foreach_target.h, which includes this file again for each instruction set.
#include "accelerators/cpu/integer/bytes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace onnxinfer::cpu::HWY_NAMESPACE::bytewise {

/// Fills the output with vectors of `tag`, from compute(an address in each input).
template <typename Tag, typename Compute, typename... Input>
HWY_INLINE void fillRows(Tag tag, Rows<hn::TFromD<Tag>> output, Extent extent, Compute compute,
                         Rows<Input>... inputs)
{
    constexpr int64_t lanes = hn::MaxLanes(Tag());
    if (output.pitch == extent.columns && ((inputs.pitch == extent.columns) && ...))
        extent = {1, extent.rows * extent.columns};
    for (int64_t row = 0; row < extent.rows; ++row) {
        for (int64_t i = 0; i < extent.columns; i += lanes)
            storeUpTo(extent.columns - i, compute((inputs.data + row * inputs.pitch + i)...), tag,
                      output.data + row * output.pitch + i);
    }
}

/// fillRows() with what `steps` gives, rounded. Where it can, it narrows four vectors together.
template <typename Steps, typename... Input>
HWY_INLINE void roundRows(const ops::Rounding &rounding, Rows<uint8_t> output, Extent extent,
                          Steps steps, Rows<Input>... inputs)
{
    const Rounder round(rounding);
    if (output.pitch == extent.columns && ((inputs.pitch == extent.columns) && ...))
        extent = {1, extent.rows * extent.columns};
    const auto at = [&](int64_t row, int64_t column)
                        HWY_ATTR { return steps((inputs.data + row * inputs.pitch + column)...); };
    int64_t row = 0;
#if HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_AVX3
    const hn::Half<ByteTag> half;
    for (; extent.columns == 2 * kLanes && row + 2 <= extent.rows; row += 2) {
        const Bytes both = round(at(row, 0), at(row, kLanes), at(row + 1, 0), at(row + 1, kLanes));
        hn::StoreU(hn::LowerHalf(half, both), half, output.data + row * output.pitch);
        hn::StoreU(hn::UpperHalf(half, both), half, output.data + (row + 1) * output.pitch);
    }
#endif
    for (; row < extent.rows; ++row) {
        uint8_t *to = output.data + row * output.pitch;
        int64_t i = 0;
#if HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_AVX3
        for (; i + kByteLanes <= extent.columns; i += kByteLanes)
            hn::StoreU(round(at(row, i), at(row, i + kLanes), at(row, i + 2 * kLanes),
                             at(row, i + 3 * kLanes)),
                       ByteTag(), to + i);
#endif
        for (; i < extent.columns; i += kLanes)
            storeUpTo(extent.columns - i, round(at(row, i)), LaneByteTag(), to + i);
    }
}

class ByteDecoder {
public:
    HWY_INLINE explicit ByteDecoder(ops::Coding coding)
        : zero_(hn::Set(IntTag(), coding.zero)), scale_(hn::Set(FloatTag(), coding.scale))
    {
    }

    HWY_INLINE Floats operator()(const uint8_t *from) const
    {
        return hn::Mul(hn::ConvertTo(FloatTag(), hn::Sub(loadWidened(from), zero_)), scale_);
    }

private:
    Ints zero_;
    Floats scale_;
};

void roundToBytes(const ops::Rounding &rounding, Rows<const float> input, Rows<uint8_t> output,
                  Extent extent)
{
    const Floats step = hn::Set(FloatTag(), rounding.step);
    const auto steps = [=](const float *from) HWY_ATTR { return hn::Div(loadFloats(from), step); };
    if (rounding.step == 1)
        roundRows(
            rounding, output, extent, [](const float *from) HWY_ATTR { return loadFloats(from); },
            input);
    else
        roundRows(rounding, output, extent, steps, input);
}

void copyBytes(ByteRows input, Rows<uint8_t> output, Extent extent)
{
    const auto load = [](const uint8_t *from) HWY_ATTR { return hn::LoadU(ByteTag(), from); };
    fillRows(ByteTag(), output, extent, load, input);
}

void flipSigns(ByteRows input, Rows<uint8_t> output, Extent extent)
{
    const auto flip = [](const uint8_t *from) HWY_ATTR {
        return hn::Xor(hn::LoadU(ByteTag(), from), hn::Set(ByteTag(), 0x80));
    };
    fillRows(ByteTag(), output, extent, flip, input);
}

void decodeBytes(ops::Coding coding, ByteRows input, Rows<float> output, Extent extent)
{
    fillRows(FloatTag(), output, extent, ByteDecoder(coding), input);
}

void lookUpBytes(const uint8_t *table, ByteRows input, Rows<uint8_t> output, Extent extent)
{
#if HWY_TARGET == HWY_AVX3
    if (extensions().avx512Vbmi) {
        Bytes parts[4];
        for (int i = 0; i < 4; ++i)
            parts[i] = hn::LoadU(ByteTag(), table + i * kByteLanes);
        const auto permute = [=](const uint8_t *from) HWY_ATTR {
            const __m512i indices = hn::LoadU(ByteTag(), from).raw;
            __m512i low = indices;
            __m512i high = indices;
            asm("vpermi2b %2, %1, %0" : "+v"(low) : "v"(parts[0].raw), "v"(parts[1].raw));
            asm("vpermi2b %2, %1, %0" : "+v"(high) : "v"(parts[2].raw), "v"(parts[3].raw));
            return Bytes{_mm512_mask_blend_epi8(_mm512_movepi8_mask(indices), low, high)};
        };
        return fillRows(ByteTag(), output, extent, permute, input);
    }
#endif
#if HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_AVX3
    // A shuffle looks among 16 bytes, and gives zero where its index has the top bit. So as an
    // index counts down, it meets the parts of its half up to its own, whose differences then
    // cancel.
    constexpr int partBytes = 16;
    constexpr int parts = 8;
    Bytes changes[2][parts];
    for (int i = 0; i < 2 * parts; ++i) {
        const uint8_t *part = table + i * partBytes;
        changes[i / parts][i % parts] = hn::Xor(
            hn::LoadDup128(ByteTag(), part),
            i % parts == 0 ? hn::Zero(ByteTag()) : hn::LoadDup128(ByteTag(), part - partBytes));
    }
    const auto shuffle = [&](const uint8_t *from) HWY_ATTR {
        const Bytes bytes = hn::LoadU(ByteTag(), from);
        Bytes indices = hn::And(bytes, hn::Set(ByteTag(), parts * partBytes - 1));
        const auto inLowHalf = hn::Eq(indices, bytes);
        Bytes low = hn::Zero(ByteTag());
        Bytes high = low;
        HWY_UNROLL(8)
        for (int i = 0; i < parts; ++i) {
            low = hn::Xor(low, hn::TableLookupBytesOr0(changes[0][i], indices));
            high = hn::Xor(high, hn::TableLookupBytesOr0(changes[1][i], indices));
            indices = hn::Sub(indices, hn::Set(ByteTag(), partBytes));
        }
        return hn::IfThenElse(inLowHalf, low, high);
    };
    fillRows(ByteTag(), output, extent, shuffle, input);
#else
    for (int64_t row = 0; row < extent.rows; ++row) {
        for (int64_t i = 0; i < extent.columns; ++i)
            output.data[row * output.pitch + i] = table[input.data[row * input.pitch + i]];
    }
#endif
}

void combineBytes(const ops::ByteBinary &op, ByteRows left, ByteRows right, Rows<uint8_t> output,
                  Extent extent)
{
    using Kind = ops::Binary::Kind;
    const ByteDecoder first(op.left);
    const ByteDecoder second(
        {op.right.zero, op.kind == Kind::Sub ? -op.right.scale : op.right.scale});
    const Floats step = hn::Set(FloatTag(), op.rounding.step);
    const auto product = [=](const uint8_t *x, const uint8_t *y)
                             HWY_ATTR { return hn::Div(hn::Mul(first(x), second(y)), step); };
    const auto sum = [=](const uint8_t *x, const uint8_t *y)
                         HWY_ATTR { return hn::Div(hn::Add(first(x), second(y)), step); };
    if (op.kind == Kind::Mul)
        roundRows(op.rounding, output, extent, product, left, right);
    else
        roundRows(op.rounding, output, extent, sum, left, right);
}

void finishLayer(const ops::IntegerConv &layer, int64_t firstFilter, Rows<float> numbers,
                 ByteRows residual, Rows<std::byte> output, Extent extent)
{
    const Rows<const float> from{numbers.data, numbers.pitch};
    const Rows<uint8_t> bytes{reinterpret_cast<uint8_t *>(output.data), output.pitch};
    const Rows<float> floats{reinterpret_cast<float *>(output.data),
                             output.pitch / int64_t{sizeof(float)}};
    if (!layer.rounding && !layer.residual)
        return cpu::apply(layer.activation, from, floats, extent);
    if (!layer.activation.isIdentity())
        cpu::apply(layer.activation, from, numbers, extent);
    if (layer.rounding && layer.rescaling) {
        const auto terms = layer.rescaling->values<const float>();
        const Rows<const float> factors{&terms[firstFilter], 0};
        const Rows<const float> shifts{factors.data + terms.size() / 2, 0};
        const auto steps = [](const float *x, const float *factor, const float *shift) HWY_ATTR {
            return hn::Add(hn::Mul(loadFloats(x), loadFloats(factor)), loadFloats(shift));
        };
        return roundRows(*layer.rounding, bytes, extent, steps, from, factors, shifts);
    }
    // SiLU is not exact anyway, so it is spared a second division.
    if (layer.rounding && !layer.residual && layer.activation.kind == ops::Unary::Kind::Silu) {
        const Floats factor = hn::Set(FloatTag(), 1 / layer.rounding->step);
        const auto steps = [=](const float *x) HWY_ATTR { return hn::Mul(loadFloats(x), factor); };
        return roundRows(*layer.rounding, bytes, extent, steps, from);
    }
    if (layer.rounding && !layer.residual)
        return bytewise::roundToBytes(*layer.rounding, from, bytes, extent);

    const ByteDecoder decode(layer.residual.value_or(ops::Coding{}));
    const auto sum = [=](const float *x, const uint8_t *y)
                         HWY_ATTR { return hn::Add(loadFloats(x), decode(y)); };
    if (!layer.rounding)
        return fillRows(FloatTag(), floats, extent, sum, from, residual);
    const Floats step = hn::Set(FloatTag(), layer.rounding->step);
    const auto steps = [=](const float *x, const uint8_t *y)
                           HWY_ATTR { return hn::Div(sum(x, y), step); };
    roundRows(*layer.rounding, bytes, extent, steps, from, residual);
}

/// Calls visit(address) for each input pixel under the output pixel `x`, and counts them.
template <typename Visit>
HWY_INLINE int64_t visitWindow(const PoolRows &input, int64_t x, int64_t channel, Visit visit)
{
    const int64_t start = input.horizontal.source(x, 0);
    const int64_t first = std::max<int64_t>(start, 0);
    const int64_t end = std::min(start + input.horizontal.size, input.extent.columns);
    for (int64_t y = 0; y < input.extent.rows; ++y) {
        const uint8_t *row = input.pixels.data + y * input.extent.columns * input.pixels.pitch;
        HWY_UNROLL(1)
        for (int64_t column = first; column < end; ++column)
            visit(row + column * input.pixels.pitch + channel);
    }
    return input.extent.rows * (end - first);
}

void poolLargestBytes(const PoolRows &given, Rows<uint8_t> output, Extent extent)
{
    // A copy, which no store of bytes can alias.
    const PoolRows input = given;
    for (int64_t x = 0; x < extent.rows; ++x) {
        for (int64_t channel = 0; channel < extent.columns; channel += kByteLanes) {
            Bytes largest = hn::Zero(ByteTag());
            visitWindow(input, x, channel, [&](const uint8_t *from) HWY_ATTR {
                largest = hn::Max(largest, hn::LoadU(ByteTag(), from));
            });
            storeUpTo(extent.columns - channel, largest, ByteTag(),
                      output.data + x * output.pitch + channel);
        }
    }
}

/// A mean of steps is often a tie, so the next rounding shows the least error in it. In float64 the
/// sums are exact in any order.
void poolMeansOfBytes(ops::Coding coding, const PoolRows &input, Rows<float> output, Extent extent)
{
    constexpr int vectors = 4;
    const hn::ScalableTag<double> wide;
    const hn::Rebind<float, decltype(wide)> floats;
    const hn::Rebind<int32_t, decltype(wide)> ints;
    const hn::Rebind<uint8_t, decltype(wide)> bytes;
    const int64_t lanes = hn::MaxLanes(wide);
    const auto zero = hn::Set(ints, coding.zero);
    const auto scale = hn::Set(floats, coding.scale);
    for (int64_t x = 0; x < extent.rows; ++x) {
        for (int64_t channel = 0; channel < extent.columns; channel += vectors * lanes) {
            hn::Vec<decltype(wide)> sums[vectors];
            for (auto &sum : sums)
                sum = hn::Zero(wide);
            const int64_t count = visitWindow(input, x, channel, [&](const uint8_t *from) HWY_ATTR {
                for (int v = 0; v < vectors; ++v) {
                    const auto steps =
                        hn::Sub(hn::PromoteTo(ints, hn::LoadU(bytes, from + v * lanes)), zero);
                    sums[v] = hn::Add(
                        sums[v], hn::PromoteTo(wide, hn::Mul(hn::ConvertTo(floats, steps), scale)));
                }
            });
            const auto divisor = hn::Set(wide, static_cast<double>(count));
            for (int64_t v = 0, at = channel; v < vectors && at < extent.columns; ++v, at += lanes)
                storeUpTo(extent.columns - at, hn::DemoteTo(floats, hn::Div(sums[v], divisor)),
                          floats, output.data + x * output.pitch + at);
        }
    }
}

void interleaveBytes(const uint8_t *input, int64_t blocks, Extent extent, uint8_t *output)
{
    const hn::CappedTag<uint8_t, kShortestInterleavedRow> tag;
    const int64_t lanes = hn::MaxLanes(tag);
    const int64_t size = extent.rows * extent.columns;
    for (; blocks > 0; --blocks, input += size, output += size) {
        for (int64_t next = 0; next < extent.columns; next += lanes) {
            // The last vector may overlap the one before it.
            const int64_t column = std::min(next, extent.columns - lanes);
            const auto row = [&](int64_t index) HWY_ATTR {
                return hn::LoadU(tag, input + index * extent.columns + column);
            };
            uint8_t *to = output + column * extent.rows;
            switch (extent.rows) {
            case 2: hn::StoreInterleaved2(row(0), row(1), tag, to); break;
            case 3: hn::StoreInterleaved3(row(0), row(1), row(2), tag, to); break;
            default: hn::StoreInterleaved4(row(0), row(1), row(2), row(3), tag, to); break;
            }
        }
    }
}

} // namespace onnxinfer::cpu::HWY_NAMESPACE::bytewise

namespace onnxinfer::cpu::HWY_NAMESPACE {
using bytewise::combineBytes, bytewise::copyBytes, bytewise::decodeBytes, bytewise::finishLayer,
    bytewise::flipSigns, bytewise::interleaveBytes, bytewise::lookUpBytes,
    bytewise::poolLargestBytes, bytewise::poolMeansOfBytes, bytewise::roundToBytes;
}
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace onnxinfer::cpu {

HWY_EXPORT(roundToBytes);
HWY_EXPORT(copyBytes);
HWY_EXPORT(flipSigns);
HWY_EXPORT(decodeBytes);
HWY_EXPORT(lookUpBytes);
HWY_EXPORT(combineBytes);
HWY_EXPORT(finishLayer);
HWY_EXPORT(poolLargestBytes);
HWY_EXPORT(poolMeansOfBytes);
HWY_EXPORT(interleaveBytes);

void roundToBytes(const ops::Rounding &rounding, Rows<const float> input, Rows<uint8_t> output,
                  Extent extent)
{
    HWY_DYNAMIC_DISPATCH(roundToBytes)(rounding, input, output, extent);
}

void copyBytes(ByteRows input, Rows<uint8_t> output, Extent extent)
{
    HWY_DYNAMIC_DISPATCH(copyBytes)(input, output, extent);
}

void flipSigns(ByteRows input, Rows<uint8_t> output, Extent extent)
{
    HWY_DYNAMIC_DISPATCH(flipSigns)(input, output, extent);
}

void decodeBytes(ops::Coding coding, ByteRows input, Rows<float> output, Extent extent)
{
    HWY_DYNAMIC_DISPATCH(decodeBytes)(coding, input, output, extent);
}

void lookUpBytes(const uint8_t *table, ByteRows input, Rows<uint8_t> output, Extent extent)
{
    HWY_DYNAMIC_DISPATCH(lookUpBytes)(table, input, output, extent);
}

void combineBytes(const ops::ByteBinary &op, ByteRows left, ByteRows right, Rows<uint8_t> output,
                  Extent extent)
{
    HWY_DYNAMIC_DISPATCH(combineBytes)(op, left, right, output, extent);
}

void finishLayer(const ops::IntegerConv &layer, int64_t firstFilter, Rows<float> numbers,
                 ByteRows residual, Rows<std::byte> output, Extent extent)
{
    HWY_DYNAMIC_DISPATCH(finishLayer)(layer, firstFilter, numbers, residual, output, extent);
}

void poolLargestBytes(const PoolRows &input, Rows<uint8_t> output, Extent extent)
{
    HWY_DYNAMIC_DISPATCH(poolLargestBytes)(input, output, extent);
}

void poolMeansOfBytes(ops::Coding coding, const PoolRows &input, Rows<float> output, Extent extent)
{
    HWY_DYNAMIC_DISPATCH(poolMeansOfBytes)(coding, input, output, extent);
}

void interleaveBytes(const uint8_t *input, int64_t blocks, Extent extent, uint8_t *output)
{
    HWY_DYNAMIC_DISPATCH(interleaveBytes)(input, blocks, extent, output);
}

} // namespace onnxinfer::cpu
#endif
