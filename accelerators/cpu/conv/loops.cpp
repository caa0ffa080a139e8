#include "accelerators/cpu/conv/loops.h"

#include "accelerators/cpu/extensions.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "accelerators/cpu/conv/loops.cpp"
#include <hwy/foreach_target.h>

// After foreach_target.h, which includes this file again for each instruction set.
#include "accelerators/cpu/conv/arithmetic-inl.h"
#include "accelerators/cpu/conv/tiles-inl.h"

HWY_BEFORE_NAMESPACE();
namespace onnxinfer::cpu::HWY_NAMESPACE {

#undef ONNXINFER_NEON64
#define ONNXINFER_NEON64 (HWY_TARGET == HWY_NEON && HWY_ARCH_ARM_A64)

bool hasInstructionsFor(Factors factors)
{
    const Extensions has = extensions();
    if (factors == Factors::BFloat16)
        return HWY_TARGET == HWY_AVX3 ? has.avx512Bf16 : ONNXINFER_NEON64 && has.neonBf16;
    return factors == Factors::Float32 || (ONNXINFER_NEON64 && has.neonFp16);
}

#if HWY_TARGET <= HWY_AVX2 || ONNXINFER_NEON64

VectorShape convVectorShape(Factors factors)
{
    VectorShape shape{kLanes, kPanelVectors * kLanes};
    switch (factors) {
    case Factors::Float32: return ONNXINFER_NEON64 ? VectorShape{} : shape;
    case Factors::Float16:
        // Sums of so many terms lose about as much as bfloat16's inputs do.
        shape.mostDepth = 64;
        return HWY_NAMESPACE::hasInstructionsFor(factors) ? shape : VectorShape{};
    case Factors::BFloat16: break;
    }
#if HWY_TARGET == HWY_AVX3
    if (acquireTiles()) {
        shape.runGranule = kTileWords;
        shape.spareWindows = kRowsAtOnce;
    }
#endif
    return shape;
}

/// With the bound last, a NaN becomes the bound. Adding zero clears the sign of a negative one.
HWY_INLINE Vector requantise(Vector sum, Vector scale, Vector lowest)
{
    return hn::Add(hn::Round(hn::Max(hn::Mul(sum, scale), lowest)), splat(0));
}

template <int Pixels, int Vectors>
HWY_INLINE void fetchRows(const float *rows, int64_t pitch)
{
    HWY_UNROLL(8)
    for (int p = 0; p < Pixels; ++p) {
        HWY_UNROLL(4)
        for (int64_t line = 0; line < Vectors * kLanes; line += kLineFloats)
            fetchAhead(rows + p * pitch + line);
    }
}

/// A few pixels of a panel, and the weights to fetch meanwhile.
struct PanelTile {
    const float *input;
    const int64_t *windows;
    Rows<float> output;
    const float *residual;
    const float *ahead;
    int64_t aheadStep;
};

template <typename Arithmetic, int Vectors>
struct PanelProduct {
    static HWY_INLINE Vector startOf(const Panel &panel, const PanelTile &tile, int pixel, int v)
    {
        return load((panel.bias ? panel.bias : tile.output.data + pixel * tile.output.pitch) +
                    v * kLanes);
    }

    template <int Pixels>
    static HWY_INLINE void finish(const Panel &panel, const PanelTile &tile,
                                  Vector (&sums)[Pixels][Vectors])
    {
        const Vector lowest = splat(panel.stage.lowest);
        const Vector highest = splat(panel.stage.highest);
        if (panel.stage.scales) {
            HWY_UNROLL(4)
            for (int v = 0; v < Vectors; ++v) {
                const Vector scale = load(panel.stage.scales + v * kLanes);
                HWY_UNROLL(8)
                for (int p = 0; p < Pixels; ++p)
                    sums[p][v] = requantise(sums[p][v], scale, lowest);
            }
        }
        if (const float *residual = tile.residual) {
            HWY_UNROLL(8)
            for (int p = 0; p < Pixels; ++p, residual += panel.stage.residual.pitch) {
                HWY_UNROLL(4)
                for (int v = 0; v < Vectors; ++v)
                    sums[p][v] = hn::Add(sums[p][v], load(residual + v * kLanes));
            }
        }
        const int64_t lastFilters = panel.filters - (Vectors - 1) * kLanes;
        auto [to, pitch, step] = tile.output;
        HWY_UNROLL(8)
        for (int p = 0; p < Pixels; ++p, to += pitch) {
            HWY_UNROLL(4)
            for (int v = 0; v < Vectors; ++v)
                storeFirst(v == Vectors - 1 ? lastFilters : kLanes,
                           clamp(sums[p][v], lowest, highest), to + v * kLanes);
        }
    }

    template <int Pixels>
    static HWY_NOINLINE void of(const Panel &panel, const PanelTile &tile)
    {
        const float *from[Pixels];
        Vector sums[Pixels][Vectors];
        HWY_UNROLL(8)
        for (int p = 0; p < Pixels; ++p) {
            from[p] = tile.input + tile.windows[p];
            HWY_UNROLL(4)
            for (int v = 0; v < Vectors; ++v)
                sums[p][v] = Arithmetic::kSumsFloats ? startOf(panel, tile, p, v) : splat(0);
        }
        // They arrive while the sums are made.
        fetchRows<Pixels, Vectors>(tile.output.data, tile.output.pitch);
        if (tile.residual)
            fetchRows<Pixels, Vectors>(tile.residual, panel.stage.residual.pitch);

        const float *weights = panel.weights;
        const float *ahead = tile.ahead;
        for (const Run run : panel.runs) {
            HWY_UNROLL(2)
            for (int64_t k = run.offset; k != run.offset + run.length; ++k) {
                if constexpr (Vectors > 1)
                    fetchAhead(std::exchange(ahead, ahead + tile.aheadStep));
                Vector factors[Vectors];
                HWY_UNROLL(4)
                for (int v = 0; v < Vectors; ++v, weights += kLanes)
                    factors[v] = load(weights);
                HWY_UNROLL(8)
                for (int p = 0; p < Pixels; ++p) {
                    HWY_UNROLL(4)
                    for (int v = 0; v < Vectors; ++v)
                        Arithmetic::add(sums[p][v], splat(from[p][k]), factors[v]);
                }
            }
        }
        if constexpr (!Arithmetic::kSumsFloats) {
            HWY_UNROLL(8)
            for (int p = 0; p < Pixels; ++p) {
                HWY_UNROLL(4)
                for (int v = 0; v < Vectors; ++v)
                    sums[p][v] =
                        hn::Add(Arithmetic::widened(sums[p][v]), startOf(panel, tile, p, v));
            }
        }
        finish(panel, tile, sums);
    }
};

template <typename Arithmetic, int Vectors>
void multiplyGroups(const Panel &panel, const float *input, std::span<const int64_t> windows,
                    Rows<float> output)
{
    // Each pixel needs a general register for its address, and there are few.
    constexpr int mostPixels = std::min(kSums / Vectors, 8);
    static_assert(kPixelGranule % mostPixels == 0);
    const EvenGroups groups(std::ssize(windows), mostPixels);
    PanelTile tile{input, windows.data(), output, panel.stage.residual.data, panel.ahead.data(), 0};
    if (!panel.ahead.empty())
        tile.aheadStep =
            std::min(std::ssize(panel.ahead) / (groups.count * panel.depth) + 1, 2 * kLineFloats);
    else
        tile.ahead = panel.weights;
    for (int64_t group = 0; group < groups.count; ++group) {
        const int64_t pixels = groups.size(group);
        kForEachCount<PanelProduct<Arithmetic, Vectors>, mostPixels>[pixels - 1](panel, tile);
        tile.windows += pixels;
        tile.output.data += pixels * output.pitch;
        tile.ahead += panel.depth * tile.aheadStep;
        if (tile.residual)
            tile.residual += pixels * panel.stage.residual.pitch;
    }
}

template <typename Arithmetic>
struct InRegisters {
    template <int Vectors>
    static void of(const Panel &panel, const float *input, std::span<const int64_t> windows,
                   Rows<float> output)
    {
        multiplyGroups<Arithmetic, Vectors>(panel, input, windows, output);
    }
};

#if HWY_TARGET == HWY_AVX3

struct InTiles {
    template <int Vectors>
    static void of(const Panel &panel, const float *input, std::span<const int64_t> windows,
                   Rows<float> output)
    {
        using Ending = PanelProduct<OfFloats, Vectors>;
        PanelTile tile{.output = output, .residual = panel.stage.residual.data};
        multiplyInTiles<Vectors>(panel, input, windows, [&](const float *row) HWY_ATTR {
            Vector sums[1][Vectors];
            HWY_UNROLL(4)
            for (int v = 0; v < Vectors; ++v)
                sums[0][v] = hn::Add(load(row + v * kLanes), Ending::startOf(panel, tile, 0, v));
            Ending::finish(panel, tile, sums);
            tile.output.data += output.pitch;
            if (tile.residual)
                tile.residual += panel.stage.residual.pitch;
        });
    }
};

#endif

const auto &loopsFor(Factors factors)
{
#if HWY_TARGET <= HWY_AVX2
    if (factors == Factors::Float32)
        return kForEachCount<InRegisters<OfFloats>, kPanelVectors>;
#else
    if (factors == Factors::Float16)
        return kForEachCount<InRegisters<OfHalves>, kPanelVectors>;
#endif
#if HWY_TARGET == HWY_AVX3
    if (acquireTiles())
        return kForEachCount<InTiles, kPanelVectors>;
#endif
#if HWY_TARGET != HWY_AVX2
    if (HWY_NAMESPACE::hasInstructionsFor(factors))
        return kForEachCount<InRegisters<OfBFloats>, kPanelVectors>;
#endif
    return kForEachCount<InRegisters<OfBFloatsPortably>, kPanelVectors>;
}

void multiplyPanel(const Panel &panel, const float *input, std::span<const int64_t> windows,
                   Rows<float> output)
{
    loopsFor(panel.factors)[(panel.filters - 1) / kLanes](panel, input, windows, output);
}

#else

VectorShape convVectorShape(Factors /*factors*/)
{
    return {};
}

// Never called, but the dispatch table names it.
void multiplyPanel(const Panel &, const float *, std::span<const int64_t>, Rows<float>) {}

#endif

#if HWY_TARGET <= HWY_AVX2

/// A `Size` of 0 stands for any window.
template <int Size, int Stride>
struct DepthwiseLoop {
    template <int Pixels>
    static HWY_INLINE void addTapRow(const DepthwiseStrip &strip, const float *input,
                                     const float *weights, Vector (&sums)[Pixels])
    {
        for (int64_t column = 0; column < strip.taps.columns; ++column) {
            const Vector factor = load(weights + column * strip.weightTapStep);
            const float *from = input + column * strip.inputTapStep;
            HWY_UNROLL(8)
            for (int p = 0; p < Pixels; ++p)
                sums[p] = hn::MulAdd(load(from + p * strip.inputPixelStep), factor, sums[p]);
        }
    }

    template <int Pixels>
    static HWY_INLINE void slide(const DepthwiseStrip &strip, const float *input,
                                 const float *weights, Vector (&sums)[Pixels])
    {
        Vector factors[Size];
        HWY_UNROLL(7)
        for (int tap = 0; tap < Size; ++tap)
            factors[tap] = load(weights + tap * strip.weightTapStep);
        constexpr int lastWindow = (Pixels - 1) * Stride;
        HWY_UNROLL(21)
        for (int x = 0; x < lastWindow + Size; ++x, input += strip.inputTapStep) {
            // Every window touches the input.
            if ((x < Size - 1 && x < strip.firstInside) || (x > lastWindow && x >= strip.endInside))
                continue;
            const Vector value = load(input);
            HWY_UNROLL(7)
            for (int tap = 0; tap < Size; ++tap) {
                if (const int start = x - tap;
                    start >= 0 && start % Stride == 0 && start <= lastWindow)
                    sums[start / Stride] = hn::MulAdd(value, factors[tap], sums[start / Stride]);
            }
        }
    }

    template <int Pixels>
    static HWY_INLINE void tile(const DepthwiseStrip &strip, Rows<float> output, int64_t channels)
    {
        for (int64_t channel = 0; channel < channels; channel += kLanes) {
            Vector sums[Pixels];
            HWY_UNROLL(8)
            for (int p = 0; p < Pixels; ++p)
                sums[p] = load(strip.bias + channel);

            const float *input = strip.input + channel;
            const float *weights = strip.weights + channel;
            for (int64_t row = 0; row < strip.taps.rows; ++row) {
                if constexpr (Size > 0)
                    slide(strip, input, weights, sums);
                else
                    addTapRow(strip, input, weights, sums);
                input += strip.inputRowStep;
                weights += strip.weightRowStep;
            }

            const Vector lowest = splat(strip.stage.lowest);
            if (strip.stage.scales) {
                const Vector scale = load(strip.stage.scales + channel);
                HWY_UNROLL(8)
                for (int p = 0; p < Pixels; ++p)
                    sums[p] = requantise(sums[p], scale, lowest);
            }
            float *to = output.data + channel;
            HWY_UNROLL(8)
            for (int p = 0; p < Pixels; ++p, to += output.pitch)
                storeFirst(channels - channel, clamp(sums[p], lowest, splat(strip.stage.highest)),
                           to);
        }
    }

    /// The pixels from `first` on, in so many `tiles`.
    template <int Pixels>
    static HWY_NOINLINE void of(const DepthwiseStrip &given, int64_t first, int64_t tiles,
                                Rows<float> output, int64_t channels)
    {
        for (int64_t pixel = first; pixel < first + tiles * Pixels; pixel += Pixels) {
            DepthwiseStrip strip = given;
            strip.input += pixel * strip.inputPixelStep;
            strip.firstInside -= pixel * Stride;
            strip.endInside -= pixel * Stride;
            tile<Pixels>(strip, {output.data + pixel * output.pitch, output.pitch}, channels);
        }
    }
};

void convolveDepthwise(const DepthwiseStrip &strip, Rows<float> output, Extent extent)
{
    constexpr int mostPixels = 8;
    static constexpr std::array loops{kForEachCount<DepthwiseLoop<0, 0>, mostPixels>,
                                      kForEachCount<DepthwiseLoop<3, 1>, mostPixels>,
                                      kForEachCount<DepthwiseLoop<3, 2>, mostPixels>,
                                      kForEachCount<DepthwiseLoop<5, 1>, mostPixels>,
                                      kForEachCount<DepthwiseLoop<5, 2>, mostPixels>,
                                      kForEachCount<DepthwiseLoop<7, 1>, mostPixels>,
                                      kForEachCount<DepthwiseLoop<7, 2>, mostPixels>};
    const auto &loop =
        loops[strip.slidingStride > 0 ? strip.taps.columns - 3 + strip.slidingStride : 0];
    const EvenGroups groups(extent.rows, mostPixels);
    if (groups.larger > 0)
        loop[groups.smallest](strip, 0, groups.larger, output, extent.columns);
    loop[groups.smallest - 1](strip, groups.larger * (groups.smallest + 1),
                              groups.count - groups.larger, output, extent.columns);
}

#else

// Never called, but the dispatch table names it.
void convolveDepthwise(const DepthwiseStrip &, Rows<float>, Extent) {}

#endif

} // namespace onnxinfer::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace onnxinfer::cpu {

HWY_EXPORT(convVectorShape);
HWY_EXPORT(hasInstructionsFor);
HWY_EXPORT(multiplyPanel);
HWY_EXPORT(convolveDepthwise);

VectorShape convVectorShape(Factors factors)
{
    return HWY_DYNAMIC_DISPATCH(convVectorShape)(factors);
}

bool hasInstructionsFor(Factors factors)
{
    return HWY_DYNAMIC_DISPATCH(hasInstructionsFor)(factors);
}

void multiplyPanel(const Panel &panel, const float *input, std::span<const int64_t> windows,
                   Rows<float> output)
{
    HWY_DYNAMIC_DISPATCH(multiplyPanel)(panel, input, windows, output);
}

void convolveDepthwise(const DepthwiseStrip &strip, Rows<float> output, Extent extent)
{
    HWY_DYNAMIC_DISPATCH(convolveDepthwise)(strip, output, extent);
}

} // namespace onnxinfer::cpu
#endif
