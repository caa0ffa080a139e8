#include "accelerators/cpu/conv/loops.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "accelerators/cpu/conv/loops.cpp"
#include <hwy/foreach_target.h>

// After foreach_target.h, which includes this file again for each instruction set.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace onnxinfer::cpu::HWY_NAMESPACE {

// These two also store part of a vector without touching the rest, which another thread may own.
#if HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_AVX3

namespace hn = hwy::HWY_NAMESPACE;
using Floats = hn::ScalableTag<float>;
using Vector = hn::Vec<Floats>;

constexpr int64_t kLanes = hn::MaxLanes(Floats());
/// Three quarters of the registers hold sums.
constexpr int kSums = HWY_TARGET == HWY_AVX3 ? 24 : 12;
constexpr int kPanelVectors = kSums / 6;

VectorShape convVectorShape()
{
    return {kLanes, kPanelVectors * kLanes};
}

HWY_INLINE Vector load(const float *from)
{
    return hn::LoadU(Floats(), from);
}

HWY_INLINE Vector splat(float value)
{
    return hn::Set(Floats(), value);
}

/// With the bounds first, a NaN passes through.
HWY_INLINE Vector clamp(Vector x, Vector lowest, Vector highest)
{
    return hn::Min(highest, hn::Max(lowest, x));
}

/// With the bound last, a NaN becomes the bound. Adding zero clears the sign of a negative one.
HWY_INLINE Vector requantise(Vector sum, Vector scale, Vector lowest)
{
    return hn::Add(hn::Round(hn::Max(hn::Mul(sum, scale), lowest)), splat(0));
}

HWY_INLINE void storeFirst(int64_t count, Vector values, float *to)
{
    if (count >= kLanes)
        hn::StoreU(values, Floats(), to);
    else
        hn::BlendedStore(values, hn::FirstN(Floats(), count), Floats(), to);
}

/// Past `count` pixels, the last one is computed again, which costs less than a loop of its own.
template <int Pixels, int Vectors>
HWY_INLINE void multiplyTile(const Panel &panel, const float *input, const int64_t *windows,
                             int count, Rows<float> output)
{
    const float *from[Pixels];
    Vector sums[Pixels][Vectors];
    HWY_UNROLL(12)
    for (int p = 0; p < Pixels; ++p) {
        const int pixel = std::min(p, count - 1);
        from[p] = input + windows[pixel];
        const float *start = panel.bias ? panel.bias : output.data + pixel * output.pitch;
        HWY_UNROLL(4)
        for (int v = 0; v < Vectors; ++v)
            sums[p][v] = load(start + v * kLanes);
    }

    const float *weights = panel.weights;
    for (const Run run : panel.runs) {
        HWY_UNROLL(2)
        for (int64_t k = run.offset; k != run.offset + run.length; ++k) {
            Vector factors[Vectors];
            HWY_UNROLL(4)
            for (int v = 0; v < Vectors; ++v, weights += kLanes)
                factors[v] = load(weights);
            HWY_UNROLL(12)
            for (int p = 0; p < Pixels; ++p) {
                const Vector value = splat(from[p][k]);
                HWY_UNROLL(4)
                for (int v = 0; v < Vectors; ++v)
                    sums[p][v] = hn::MulAdd(value, factors[v], sums[p][v]);
            }
        }
    }

    const Vector lowest = splat(panel.stage.lowest);
    const Vector highest = splat(panel.stage.highest);
    if (panel.stage.scales) {
        HWY_UNROLL(4)
        for (int v = 0; v < Vectors; ++v) {
            const Vector scale = load(panel.stage.scales + v * kLanes);
            HWY_UNROLL(12)
            for (int p = 0; p < Pixels; ++p)
                sums[p][v] = requantise(sums[p][v], scale, lowest);
        }
    }
    const int64_t lastFilters = panel.filters - (Vectors - 1) * kLanes;
    HWY_UNROLL(12)
    for (int p = 0; p < Pixels; ++p) {
        float *to = output.data + std::min(p, count - 1) * output.pitch;
        HWY_UNROLL(4)
        for (int v = 0; v < Vectors; ++v)
            storeFirst(v == Vectors - 1 ? lastFilters : kLanes, clamp(sums[p][v], lowest, highest),
                       to + v * kLanes);
    }
}

template <int Vectors>
HWY_NOINLINE void multiplyTiles(const Panel &panel, const float *input,
                                std::span<const int64_t> windows, Rows<float> output)
{
    // Each pixel needs a general register for its address, and there are few.
    constexpr int pixels = std::min(kSums / Vectors, 8);
    static_assert(kPixelGranule % pixels == 0);
    int64_t first = 0;
    for (; first + pixels <= std::ssize(windows); first += pixels) {
        multiplyTile<pixels, Vectors>(panel, input, &windows[first], pixels,
                                      {output.data + first * output.pitch, output.pitch});
    }
    // A fully connected layer has a single pixel.
    constexpr int few = 2;
    for (; first < std::ssize(windows); first += few) {
        multiplyTile<few, Vectors>(panel, input, &windows[first],
                                   std::min<int>(few, std::ssize(windows) - first),
                                   {output.data + first * output.pitch, output.pitch});
    }
}

void multiplyPanel(const Panel &panel, const float *input, std::span<const int64_t> windows,
                   Rows<float> output)
{
    switch ((panel.filters + kLanes - 1) / kLanes) {
    case 1: return multiplyTiles<1>(panel, input, windows, output);
    case 2: return multiplyTiles<2>(panel, input, windows, output);
    case 3: return multiplyTiles<std::min(3, kPanelVectors)>(panel, input, windows, output);
    default: return multiplyTiles<kPanelVectors>(panel, input, windows, output);
    }
}

template <int Pixels>
HWY_INLINE void addTapRow(const DepthwiseStrip &strip, const float *input, const float *weights,
                          Vector (&sums)[Pixels])
{
    for (int64_t column = 0; column < strip.taps.columns; ++column) {
        const Vector factor = load(weights + column * strip.weightTapStep);
        const float *from = input + column * strip.inputTapStep;
        HWY_UNROLL(8)
        for (int p = 0; p < Pixels; ++p)
            sums[p] = hn::MulAdd(load(from + p * strip.inputPixelStep), factor, sums[p]);
    }
}

/// The same for three taps, where windows are `Stride` taps apart and so share their values.
template <int Stride, int Pixels>
HWY_INLINE void addThreeTaps(const DepthwiseStrip &strip, const float *input, const float *weights,
                             Vector (&sums)[Pixels])
{
    const Vector factors[] = {load(weights), load(weights + strip.weightTapStep),
                              load(weights + 2 * strip.weightTapStep)};
    HWY_UNROLL(17)
    for (int x = 0; x < (Pixels - 1) * Stride + 3; ++x, input += strip.inputTapStep) {
        const Vector value = load(input);
        HWY_UNROLL(3)
        for (int tap = 0; tap < 3; ++tap) {
            if (const int start = x - tap;
                start >= 0 && start % Stride == 0 && start / Stride < Pixels)
                sums[start / Stride] = hn::MulAdd(value, factors[tap], sums[start / Stride]);
        }
    }
}

/// `Stride` is that of addThreeTaps(), or 0 for any other window.
template <int Pixels, int Stride>
HWY_INLINE void depthwiseTile(const DepthwiseStrip &strip, int64_t pixel, Rows<float> output,
                              int64_t channels)
{
    for (int64_t channel = 0; channel < channels; channel += kLanes) {
        Vector sums[Pixels];
        HWY_UNROLL(8)
        for (int p = 0; p < Pixels; ++p)
            sums[p] = load(strip.bias + channel);

        const float *input = strip.input + pixel * strip.inputPixelStep + channel;
        const float *weights = strip.weights + channel;
        for (int64_t row = 0; row < strip.taps.rows; ++row) {
            if constexpr (Stride > 0)
                addThreeTaps<Stride>(strip, input, weights, sums);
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
        float *to = output.data + pixel * output.pitch + channel;
        HWY_UNROLL(8)
        for (int p = 0; p < Pixels; ++p, to += output.pitch)
            storeFirst(channels - channel, clamp(sums[p], lowest, splat(strip.stage.highest)), to);
    }
}

template <int Stride>
HWY_NOINLINE void depthwiseTiles(DepthwiseStrip strip, Rows<float> output, Extent extent)
{
    int64_t pixel = 0;
    for (; pixel + 8 <= extent.rows; pixel += 8)
        depthwiseTile<8, Stride>(strip, pixel, output, extent.columns);
    for (; pixel + 3 <= extent.rows; pixel += 3)
        depthwiseTile<3, Stride>(strip, pixel, output, extent.columns);
    for (; pixel < extent.rows; ++pixel)
        depthwiseTile<1, Stride>(strip, pixel, output, extent.columns);
}

void convolveDepthwise(const DepthwiseStrip &strip, Rows<float> output, Extent extent)
{
    if (strip.taps.columns == 3 && strip.inputPixelStep == strip.inputTapStep)
        depthwiseTiles<1>(strip, output, extent);
    else if (strip.taps.columns == 3 && strip.inputPixelStep == 2 * strip.inputTapStep)
        depthwiseTiles<2>(strip, output, extent);
    else
        depthwiseTiles<0>(strip, output, extent);
}

#else

VectorShape convVectorShape()
{
    return {};
}

// Never called, but the dispatch tables name them.
void multiplyPanel(const Panel &, const float *, std::span<const int64_t>, Rows<float>) {}
void convolveDepthwise(const DepthwiseStrip &, Rows<float>, Extent) {}

#endif

} // namespace onnxinfer::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace onnxinfer::cpu {

HWY_EXPORT(convVectorShape);
HWY_EXPORT(multiplyPanel);
HWY_EXPORT(convolveDepthwise);

VectorShape convVectorShape()
{
    return HWY_DYNAMIC_DISPATCH(convVectorShape)();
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
