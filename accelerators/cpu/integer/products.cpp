#include "accelerators/cpu/integer/products.h"

#include "accelerators/cpu/extensions.h"

#include <cmath>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "accelerators/cpu/integer/products.cpp"
#include <hwy/foreach_target.h>

// After foreach_target.h, which includes this file again for each instruction set.
#include "accelerators/cpu/integer/bytes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace onnxinfer::cpu::HWY_NAMESPACE::bytewise {

constexpr bool kIsNeon64 = HWY_TARGET == HWY_NEON && HWY_ARCH_ARM_A64;
constexpr bool kMayHaveQuads = HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_AVX3 || kIsNeon64;
/// With six pixels, three quarters of the registers hold sums.
constexpr int kBlockVectors = HWY_TARGET == HWY_AVX3 || kIsNeon64 ? 4 : 2;

ProductShape productShape()
{
    const Extensions has = extensions();
    const bool quads =
        HWY_TARGET == HWY_AVX3 ? has.avx512Vnni : kMayHaveQuads && (has.avxVnni || has.neonDot);
    return {kLanes, kBlockVectors * kLanes, quads ? Word::Quad : Word::Pair};
}

/// The assembly reaches instructions that the target lacks, and keeps each sum in its register.
template <Word Kind>
HWY_INLINE void addProducts(Ints &sums, Ints values, Ints weights)
{
#if HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_AVX3
    auto total = sums.raw;
    if constexpr (Kind == Word::Pair) {
        decltype(total) products;
        asm("vpmaddwd %3, %2, %1\n\tvpaddd %1, %0, %0"
            : "+v"(total), "=&v"(products)
            : "v"(values.raw), "v"(weights.raw));
    } else if constexpr (HWY_TARGET == HWY_AVX3) {
        asm("vpdpbusd %2, %1, %0" : "+v"(total) : "v"(values.raw), "v"(weights.raw));
    } else {
        asm("%{vex%} vpdpbusd %2, %1, %0" : "+v"(total) : "v"(values.raw), "v"(weights.raw));
    }
    sums.raw = total;
#elif HWY_TARGET == HWY_SCALAR
    const int32_t products =
        int16_t(values.raw) * int16_t(weights.raw) + (values.raw >> 16) * (weights.raw >> 16);
    sums = hn::Add(sums, hn::Set(IntTag(), products));
#else
#if HWY_TARGET == HWY_NEON && HWY_ARCH_ARM_A64
    if constexpr (Kind == Word::Quad) {
        auto total = sums.raw;
        asm(".arch armv8.2-a+dotprod\n\tsdot %0.4s, %1.16b, %2.16b"
            : "+w"(total)
            : "w"(values.raw), "w"(weights.raw));
        sums.raw = total;
        return;
    }
#endif
    const hn::Repartition<int16_t, IntTag> halves;
    Ints second = hn::Zero(IntTag());
    const Ints first =
        hn::ReorderWidenMulAccumulate(IntTag(), hn::BitCast(halves, values),
                                      hn::BitCast(halves, weights), hn::Zero(IntTag()), second);
    sums = hn::Add(sums, hn::RearrangeToOddPlusEven(first, second));
#endif
}

HWY_INLINE Ints loadWords(const int32_t *from)
{
    return hn::Load(IntTag(), from);
}

HWY_INLINE Floats scaled(Ints sums, Ints scaleBits, Ints offsetBits)
{
    const Floats x = hn::ConvertTo(FloatTag(), sums);
    const Floats scales = hn::BitCast(FloatTag(), scaleBits);
    const Floats offsets = hn::BitCast(FloatTag(), offsetBits);
#if HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_AVX3 || (HWY_TARGET == HWY_NEON && HWY_ARCH_ARM_A64)
    return hn::MulAdd(x, scales, offsets);
#else
    // Here MulAdd() rounds twice.
    if (hn::AllTrue(FloatTag(), hn::Eq(offsets, hn::Zero(FloatTag()))))
        return hn::MulAdd(x, scales, offsets);
    float lanes[3][kLanes];
    hn::StoreU(x, FloatTag(), lanes[0]);
    hn::StoreU(scales, FloatTag(), lanes[1]);
    hn::StoreU(offsets, FloatTag(), lanes[2]);
    for (int64_t i = 0; i < kLanes; ++i)
        lanes[0][i] = std::fma(lanes[0][i], lanes[1][i], lanes[2][i]);
    return hn::LoadU(FloatTag(), lanes[0]);
#endif
}

struct FloatWriter {
    static constexpr int64_t kSize = sizeof(float);

    HWY_INLINE void operator()(int64_t count, Floats values, std::byte *to) const
    {
        storeUpTo(count, values, FloatTag(), reinterpret_cast<float *>(to));
    }
};

struct ByteWriter {
    static constexpr int64_t kSize = 1;
    Rounder round;

    HWY_INLINE void operator()(int64_t count, Floats values, std::byte *to) const
    {
        storeUpTo(count, round(values), LaneByteTag(), reinterpret_cast<uint8_t *>(to));
    }
};

template <int Pixels, int Vectors, typename Writer>
HWY_INLINE void writeTile(const Ints (&sums)[Pixels][Vectors], FilterBlock block,
                          const Writer &write, std::byte *to, int64_t pitch)
{
    constexpr int64_t width = Vectors * kLanes;
    HWY_UNROLL(4)
    for (int v = 0; v < Vectors; ++v) {
        const Ints scales = loadWords(block.rows + FilterBlock::Scales * width + v * kLanes);
        const Ints offsets = loadWords(block.rows + FilterBlock::Offsets * width + v * kLanes);
        const int64_t count = v + 1 < Vectors ? kLanes : block.filters - v * kLanes;
        HWY_UNROLL(8)
        for (int p = 0; p < Pixels; ++p)
            write(count, scaled(sums[p][v], scales, offsets),
                  to + p * pitch + v * kLanes * Writer::kSize);
    }
}

template <Word Kind, int Pixels, int Vectors>
HWY_INLINE void multiplyTile(FilterBlock block, const Windows &windows, int64_t first,
                             const ProductOutput &output, const ByteWriter &bytes)
{
    constexpr int64_t width = Vectors * kLanes;
    const uint8_t *from[Pixels];
    Ints sums[Pixels][Vectors];
    HWY_UNROLL(8)
    for (int p = 0; p < Pixels; ++p) {
        from[p] = windows.input + windows.starts[first + p];
        HWY_UNROLL(4)
        for (int v = 0; v < Vectors; ++v)
            sums[p][v] = loadWords(block.rows + FilterBlock::Bias * width + v * kLanes);
    }
    if (Kind == Word::Quad && windows.sums) {
        HWY_UNROLL(8)
        for (int p = 0; p < Pixels; ++p) {
            const Ints total = hn::Set(IntTag(), windows.sums[first + p]);
            HWY_UNROLL(4)
            for (int v = 0; v < Vectors; ++v) {
                const Ints factors =
                    loadWords(block.rows + FilterBlock::SumFactors * width + v * kLanes);
                sums[p][v] = hn::Add(sums[p][v], hn::Mul(total, factors));
            }
        }
    }

    const int32_t *weights = block.rows + FilterBlock::Weights * width;
    // The first tiles each fetch a part of the next block, which would otherwise start cold.
    const int64_t part = first / Pixels;
    const int32_t *ahead = part < Vectors && block.next
                               ? block.next + part * (block.next - block.rows) / Vectors
                               : weights;
    for (const ByteRun run : windows.runs) {
        int64_t k = run.offset;
        do {
            Ints factors[Vectors];
            HWY_UNROLL(4)
            for (int v = 0; v < Vectors; ++v, weights += kLanes)
                factors[v] = loadWords(weights);
            __builtin_prefetch(ahead, 0, 2);
            ahead += kLanes;
            HWY_UNROLL(8)
            for (int p = 0; p < Pixels; ++p) {
                int32_t word = 0;
                std::memcpy(&word, from[p] + k, kWordBytes);
                const Ints values = hn::Set(IntTag(), word);
                HWY_UNROLL(4)
                for (int v = 0; v < Vectors; ++v)
                    addProducts<Kind>(sums[p][v], values, factors[v]);
            }
            k += kWordBytes;
        } while (k < run.offset + run.length);
    }

    std::byte *to = output.data + first * output.pitch;
    if (output.rounding)
        writeTile(sums, block, bytes, to, output.pitch);
    else
        writeTile(sums, block, FloatWriter{}, to, output.pitch);
}

template <Word Kind, int Vectors>
HWY_NOINLINE void multiplyVectors(FilterBlock block, const Windows &windows,
                                  const ProductOutput &output)
{
    if constexpr (Vectors > 1) {
        if (block.filters <= (Vectors - 1) * kLanes)
            return multiplyVectors<Kind, Vectors - 1>(block, windows, output);
    }
    // AMD's cores spread AVX2's multiplications and additions over their units better with fewer.
    constexpr int mostSums = HWY_TARGET == HWY_AVX2 && Kind == Word::Pair ? 8 : 6 * kBlockVectors;
    constexpr int pixels = std::min(mostSums / Vectors, 8);
    const int64_t count = std::ssize(windows.starts);
    const ByteWriter bytes{Rounder(output.rounding.value_or(ops::Rounding{}))};
    int64_t first = 0;
    for (; first + pixels <= count; first += pixels)
        multiplyTile<Kind, pixels, Vectors>(block, windows, first, output, bytes);
    for (; first + 2 <= count; first += 2)
        multiplyTile<Kind, 2, Vectors>(block, windows, first, output, bytes);
    if (first < count)
        multiplyTile<Kind, 1, Vectors>(block, windows, first, output, bytes);
}

void multiplyBlock(Word word, FilterBlock block, const Windows &windows,
                   const ProductOutput &output)
{
    if constexpr (kMayHaveQuads) {
        if (word == Word::Quad)
            return multiplyVectors<Word::Quad, kBlockVectors>(block, windows, output);
    }
    multiplyVectors<Word::Pair, kBlockVectors>(block, windows, output);
}

void sumWindows(const Windows &windows, int32_t *sums)
{
    const hn::ScalableTag<uint64_t> tag;
    for (const int64_t start : windows.starts) {
        auto total = hn::Zero(tag);
        for (const ByteRun run : windows.runs) {
            const uint8_t *from = windows.input + start + run.offset;
            int64_t left = run.length;
            for (; left > kByteLanes; left -= kByteLanes, from += kByteLanes)
                total = hn::Add(total, hn::SumsOf8(hn::LoadU(ByteTag(), from)));
            const Bytes last =
                hn::IfThenElseZero(hn::FirstN(ByteTag(), left), hn::LoadU(ByteTag(), from));
            total = hn::Add(total, hn::SumsOf8(last));
        }
        *sums++ = static_cast<int32_t>(hn::GetLane(hn::SumOfLanes(tag, total)));
    }
}

void widenBytes(Rows<const uint8_t> input, Rows<int16_t> output, Extent extent)
{
    const hn::ScalableTag<int16_t> wide;
    const hn::Rebind<uint8_t, decltype(wide)> narrow;
    for (int64_t row = 0; row < extent.rows; ++row) {
        const uint8_t *from = input.data + row * input.pitch;
        int16_t *to = output.data + row * output.pitch;
        for (int64_t i = 0; i < extent.columns; i += hn::MaxLanes(wide))
            storeUpTo(extent.columns - i, hn::PromoteTo(wide, hn::LoadU(narrow, from + i)), wide,
                      to + i);
    }
}

/// Stacks `count` rows into the words of one vector of channels.
template <Word Kind, int Count = static_cast<int>(Kind)>
HWY_INLINE void stackRows(const DepthwiseBand &band, const uint8_t *const *rows, int64_t count,
                          int64_t channel, int32_t *to)
{
    if constexpr (Count > 1) {
        if (count < Count)
            return stackRows<Kind, Count - 1>(band, rows, count, channel, to);
    }
    constexpr int bits = 32 / static_cast<int>(Kind);
    const uint8_t *from[Count];
    for (int row = 0; row < Count; ++row)
        from[row] = rows[row * band.vertical.dilation] + channel;
    const int64_t pitch = band.inputPitch;
    for (int64_t x = 0, end = band.inputWidth * pitch; x < end; x += pitch, to += kLanes) {
        Ints words = loadWidened(from[0] + x);
        if constexpr (Count > 1)
            words = hn::Or(words, hn::ShiftLeft<bits>(loadWidened(from[1] + x)));
        if constexpr (Count > 2)
            words = hn::Or(words, hn::ShiftLeft<2 * bits>(loadWidened(from[2] + x)));
        if constexpr (Count > 3)
            words = hn::Or(words, hn::ShiftLeft<3 * bits>(loadWidened(from[3] + x)));
        if constexpr (inputShiftOf(Kind) != 0)
            words = hn::Xor(words, hn::BitCast(IntTag(), hn::Set(ByteTag(), inputShiftOf(Kind))));
        hn::Store(words, IntTag(), to);
    }
}

/// One vector of channels' filters. `Size` is that of a square window without dilation, whose
/// weights then stay in registers, or 0 for any other.
template <Word Kind, int Size>
class DepthwiseFilter {
public:
    static constexpr int64_t kPerWord = static_cast<int>(Kind);

    HWY_INLINE DepthwiseFilter(const DepthwiseBand &band, int64_t channel, int64_t stackStep)
        : stacks_((band.vertical.size + kPerWord - 1) / kPerWord), columns_(band.horizontal.size),
          stackStep_(stackStep), tapStep_(band.horizontal.dilation * kLanes),
          rows_(band.blocks + channel * (FilterBlock::Weights + stacks_ * columns_)),
          bias_(row(FilterBlock::Bias)), scales_(row(FilterBlock::Scales)),
          offsets_(row(FilterBlock::Offsets))
    {
        for (int i = 0; i < kWords; ++i)
            weights_[i] = row(FilterBlock::Weights + i);
    }

    HWY_INLINE Floats operator()(const int32_t *window) const
    {
        Ints sums = bias_;
        if constexpr (Size > 0) {
            HWY_UNROLL(16)
            for (int i = 0; i < kWords; ++i)
                addProducts<Kind>(sums,
                                  loadWords(window + i / Size * stackStep_ + i % Size * kLanes),
                                  weights_[i]);
        } else {
            for (int64_t stack = 0; stack < stacks_; ++stack) {
                for (int64_t tap = 0; tap < columns_; ++tap)
                    addProducts<Kind>(sums, loadWords(window + stack * stackStep_ + tap * tapStep_),
                                      row(FilterBlock::Weights + stack * columns_ + tap));
            }
        }
        return scaled(sums, scales_, offsets_);
    }

private:
    static constexpr int kWords = (Size + kPerWord - 1) / kPerWord * Size;

    HWY_INLINE Ints row(int64_t index) const { return loadWords(rows_ + index * kLanes); }

    int64_t stacks_, columns_;
    int64_t stackStep_, tapStep_;
    const int32_t *rows_;
    Ints bias_, scales_, offsets_;
    Ints weights_[std::max(kWords, 1)];
};

template <Word Kind, int Size, typename Writer>
HWY_NOINLINE void convolveSized(const DepthwiseBand &given, std::byte *output, int64_t pitch,
                                const Writer &writer)
{
    // Copies, which no store of bytes can alias.
    const DepthwiseBand band = given;
    const Writer write = writer;
    constexpr int64_t perWord = static_cast<int>(Kind);
    const int64_t height = Size > 0 ? Size : band.vertical.size;
    const int64_t stacks = (height + perWord - 1) / perWord;
    const int64_t stackStep =
        (band.horizontal.padBefore + band.inputWidth + band.horizontal.padAfter) * kLanes;
    const uint32_t padding =
        (band.zero ^ inputShiftOf(Kind)) * (Kind == Word::Quad ? 0x01010101U : 0x00010001U);
    for (int64_t i = 0; i < stacks * stackStep; i += kLanes)
        hn::Store(hn::Set(IntTag(), static_cast<int32_t>(padding)), IntTag(), band.scratch + i);

    for (int64_t channel = 0; channel < band.channels; channel += kLanes) {
        const DepthwiseFilter<Kind, Size> filter(band, channel, stackStep);
        std::byte *to = output + channel * Writer::kSize;
        for (int64_t y = 0; y < band.pixels.rows; ++y) {
            for (int64_t stack = 0; stack < stacks; ++stack) {
                const int64_t row =
                    y * band.vertical.stride + stack * perWord * band.vertical.dilation;
                stackRows<Kind>(band, band.inputRows + row, height - stack * perWord, channel,
                                band.scratch + stack * stackStep +
                                    band.horizontal.padBefore * kLanes);
            }
            const int32_t *window = band.scratch;
            for (int64_t x = 0; x < band.pixels.columns; ++x, to += pitch) {
                write(band.channels - channel, filter(window), to);
                window += band.horizontal.stride * kLanes;
            }
        }
    }
}

template <Word Kind, typename Writer>
void convolveInto(const DepthwiseBand &band, const ProductOutput &output, const Writer &write)
{
    const bool plain = band.vertical.size == band.horizontal.size && band.horizontal.dilation == 1;
    switch (plain ? band.vertical.size : 0) {
    case 3: return convolveSized<Kind, 3>(band, output.data, output.pitch, write);
    case 5: return convolveSized<Kind, 5>(band, output.data, output.pitch, write);
    default: return convolveSized<Kind, 0>(band, output.data, output.pitch, write);
    }
}

template <Word Kind>
void convolveWords(const DepthwiseBand &band, const ProductOutput &output)
{
    if (output.rounding)
        convolveInto<Kind>(band, output, ByteWriter{Rounder(*output.rounding)});
    else
        convolveInto<Kind>(band, output, FloatWriter{});
}

void convolveBand(Word word, const DepthwiseBand &band, const ProductOutput &output)
{
    if constexpr (kMayHaveQuads) {
        if (word == Word::Quad)
            return convolveWords<Word::Quad>(band, output);
    }
    convolveWords<Word::Pair>(band, output);
}

} // namespace onnxinfer::cpu::HWY_NAMESPACE::bytewise

namespace onnxinfer::cpu::HWY_NAMESPACE {
using bytewise::convolveBand, bytewise::multiplyBlock, bytewise::productShape, bytewise::sumWindows,
    bytewise::widenBytes;
}
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace onnxinfer::cpu {

HWY_EXPORT(productShape);
HWY_EXPORT(multiplyBlock);
HWY_EXPORT(sumWindows);
HWY_EXPORT(widenBytes);
HWY_EXPORT(convolveBand);

ProductShape productShape()
{
    return HWY_DYNAMIC_DISPATCH(productShape)();
}

void multiplyBlock(Word word, FilterBlock block, const Windows &windows,
                   const ProductOutput &output)
{
    HWY_DYNAMIC_DISPATCH(multiplyBlock)(word, block, windows, output);
}

void sumWindows(const Windows &windows, int32_t *sums)
{
    HWY_DYNAMIC_DISPATCH(sumWindows)(windows, sums);
}

void widenBytes(Rows<const uint8_t> input, Rows<int16_t> output, Extent extent)
{
    HWY_DYNAMIC_DISPATCH(widenBytes)(input, output, extent);
}

void convolveBand(Word word, const DepthwiseBand &band, const ProductOutput &output)
{
    HWY_DYNAMIC_DISPATCH(convolveBand)(word, band, output);
}

} // namespace onnxinfer::cpu
#endif
