#include "engine/vision/convert/kernels.h"

#include <algorithm>
#include <cmath>
#include <limits>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/vision/convert/kernels.cpp"
#include <hwy/foreach_target.h> // Must precede highway.h.

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace onnxinfer::vision::convert::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

using FloatTag = hn::CappedTag<float, kMaxLanes>;
using WordTag = hn::RebindToUnsigned<FloatTag>;
using Floats = hn::Vec<FloatTag>;
using Words = hn::Vec<WordTag>;

constexpr FloatTag kFloats;
constexpr WordTag kWords;
constexpr int kLanes = hn::MaxLanes(kFloats);
constexpr int kWindowBytes = ShuffleTable::kWindowBytes;

#if HWY_TARGET == HWY_SCALAR

void shuffleRow(const ShuffleTable &table, const uint8_t *row, uint32_t *lanes)
{
    const uint8_t *index = table.indices.data();
    const int32_t *window = table.windows.data();
    std::fill_n(lanes, table.blocks * ShuffleTable::kBlockLanes, 0);
    for (int pass = 0; pass < table.passes; ++pass) {
        for (int block = 0; block < table.blocks; ++block, ++window) {
            uint32_t *words = lanes + block * ShuffleTable::kBlockLanes;
            for (int byte = 0; byte < kWindowBytes; ++byte, ++index) {
                if (*index != ShuffleTable::kZero)
                    words[byte / 4] |= uint32_t{row[*window + *index]} << byte % 4 * 8;
            }
        }
    }
}

#else

/// As many windows as fill a vector.
template <typename Tag>
HWY_INLINE hn::Vec<Tag> loadWindows(Tag tag, const uint8_t *row, const int32_t *windows)
{
    constexpr size_t count = hn::MaxLanes(Tag{}) / kWindowBytes;
    if constexpr (count == 1) {
        return hn::LoadU(tag, row + *windows);
    } else {
        const hn::Half<Tag> half;
        return hn::Combine(tag, loadWindows(half, row, windows + count / 2),
                           loadWindows(half, row, windows));
    }
}

template <bool first>
HWY_INLINE void shufflePass(const ShuffleTable &table, size_t pass, const uint8_t *row,
                            uint32_t *lanes)
{
    constexpr size_t step = kLanes / ShuffleTable::kBlockLanes;
    const hn::Repartition<uint8_t, WordTag> bytes;
    const int32_t *windows = &table.windows[pass * table.blocks];
    const int32_t *const end = windows + table.blocks;
    const uint8_t *indices = &table.indices[pass * table.blocks * kWindowBytes];
    HWY_UNROLL(2)
    for (; windows != end; windows += step, indices += step * kWindowBytes, lanes += kLanes) {
        const Words words =
            hn::BitCast(kWords, hn::TableLookupBytesOr0(loadWindows(bytes, row, windows),
                                                        hn::LoadU(bytes, indices)));
        hn::StoreU(first ? words : hn::Or(words, hn::LoadU(kWords, lanes)), kWords, lanes);
    }
}

void shuffleRow(const ShuffleTable &table, const uint8_t *row, uint32_t *lanes)
{
    shufflePass<true>(table, 0, row, lanes);
    for (int pass = 1; pass < table.passes; ++pass)
        shufflePass<false>(table, pass, row, lanes);
}

#endif

struct Rgb {
    Floats r, g, b;
};

HWY_INLINE Floats all(float value)
{
    return hn::Set(kFloats, value);
}

HWY_INLINE Floats mix(Floats first, Floats second, Floats weight)
{
    return hn::MulAdd(hn::Sub(second, first), weight, first);
}

/// To 0..255. Floats that are not negative sort like their bits, and comparing those leaves the
/// multipliers free.
HWY_INLINE Floats clampLevel(Floats level)
{
    const hn::RebindToSigned<FloatTag> bits;
    const auto positive = hn::Max(hn::BitCast(bits, level), hn::Zero(bits));
    return hn::BitCast(kFloats, hn::Min(positive, hn::BitCast(bits, all(255))));
}

/// BT.601, written so that a grey pixel keeps its value exactly.
HWY_INLINE Floats lumaOf(const Rgb &pixel)
{
    return hn::MulAdd(hn::Sub(pixel.b, pixel.g), all(0.114f), mix(pixel.g, pixel.r, all(0.299f)));
}

/// The sample in each word's low bits.
HWY_INLINE Floats sample(const ColorTransform &color, Words words)
{
    const Words masked = hn::And(words, hn::Set(kWords, color.mask));
    return hn::ConvertTo(kFloats, hn::BitCast(hn::RebindToSigned<FloatTag>(), masked));
}

HWY_INLINE Floats level(const ColorTransform &color, Words words)
{
    return hn::MulAdd(sample(color, words), all(color.gain), all(color.bias));
}

template <ColorModel model>
HWY_INLINE Rgb toRgb(const ColorTransform &color, Words first, Words second, Words third)
{
    const Floats y = level(color, first);
    if constexpr (model == ColorModel::Yuv) {
        const Floats u = hn::Sub(sample(color, second), all(color.chromaZero));
        const Floats v = hn::Sub(sample(color, third), all(color.chromaZero));
        const Floats green = hn::MulAdd(u, all(color.greenFromU), y);
        return {clampLevel(hn::MulAdd(v, all(color.redFromV), y)),
                clampLevel(hn::MulAdd(v, all(color.greenFromV), green)),
                clampLevel(hn::MulAdd(u, all(color.blueFromU), y))};
    } else {
        return {clampLevel(y), clampLevel(level(color, second)), clampLevel(level(color, third))};
    }
}

/// The colour of the first (0) or second (1) tap of the pixels from `x` on.
template <ColorModel model, Packing packing, int tap>
HWY_INLINE Rgb tapColor(const TapRow &taps, const ColorTransform &color, size_t x)
{
    if constexpr (packing == Packing::Pixels) {
        const Words pixel = hn::LoadU(kWords, taps.words[tap] + x);
        return toRgb<model>(color, pixel, hn::ShiftRight<8>(pixel), hn::ShiftRight<16>(pixel));
    } else {
        constexpr int step = model == ColorModel::Gray ? 0 : 1;
        return toRgb<model>(color, hn::ShiftRight<16 * tap>(hn::LoadU(kWords, taps.words[0] + x)),
                            hn::ShiftRight<16 * tap>(hn::LoadU(kWords, taps.words[step] + x)),
                            hn::ShiftRight<16 * tap>(hn::LoadU(kWords, taps.words[2 * step] + x)));
    }
}

template <ColorModel model, Packing packing>
void resizeRowOf(const TapRow &sharedTaps, const ColorTransform &sharedColor,
                 std::array<float *, 3> planes)
{
    // Vector stores may alias anything, so only copies can stay in registers.
    const TapRow taps = sharedTaps;
    const ColorTransform color = sharedColor;

    for (size_t x = 0; x < taps.weights.size(); x += kLanes) {
        Rgb pixel = tapColor<model, packing, 0>(taps, color, x);
        if (taps.interpolates) {
            const Rgb next = tapColor<model, packing, 1>(taps, color, x);
            const Floats weight = hn::LoadU(kFloats, &taps.weights[x]);
            pixel = {mix(pixel.r, next.r, weight), mix(pixel.g, next.g, weight),
                     mix(pixel.b, next.b, weight)};
        }
        if (model == ColorModel::Gray) {
            hn::StoreU(pixel.r, kFloats, planes[0] + x);
        } else if (color.luma) {
            hn::StoreU(lumaOf(pixel), kFloats, planes[0] + x);
        } else {
            hn::StoreU(pixel.r, kFloats, planes[0] + x);
            hn::StoreU(pixel.g, kFloats, planes[1] + x);
            hn::StoreU(pixel.b, kFloats, planes[2] + x);
        }
    }
}

void resizeRow(const TapRow &taps, const ColorTransform &color,
               const std::array<float *, 3> &planes)
{
    using enum Packing;
    const bool pairs = taps.packing == Pairs;
    switch (color.model) {
    case ColorModel::Gray: return resizeRowOf<ColorModel::Gray, Pairs>(taps, color, planes);
    case ColorModel::Rgb:
        return pairs ? resizeRowOf<ColorModel::Rgb, Pairs>(taps, color, planes)
                     : resizeRowOf<ColorModel::Rgb, Pixels>(taps, color, planes);
    case ColorModel::Yuv:
        return pairs ? resizeRowOf<ColorModel::Yuv, Pairs>(taps, color, planes)
                     : resizeRowOf<ColorModel::Yuv, Pixels>(taps, color, planes);
    }
}

template <size_t count>
void filterPlanes(const FilterTable &table, std::span<const float *const, count> planes,
                  std::span<float> out)
{
    const hn::CappedTag<float, FilterTable::kTapLanes> tag;
    const size_t taps = table.taps;
    const size_t length = out.size() / count;
    const float *weights = table.weights.data();
    float *pixel = out.data();
    for (const FilterTable::Window &window : table.windows) {
        std::array<hn::Vec<decltype(tag)>, count> sums{};
        sums.fill(hn::Zero(tag));
        for (size_t tap = 0; tap < taps; tap += hn::Lanes(tag)) {
            const auto weight = hn::LoadU(tag, weights + tap);
            for (size_t c = 0; c < count; ++c)
                sums[c] =
                    hn::MulAdd(hn::LoadU(tag, planes[c] + window.first + tap), weight, sums[c]);
        }
        for (size_t c = 0; c < count; ++c)
            pixel[c * length] = hn::GetLane(hn::SumOfLanes(tag, sums[c]));
        weights += taps;
        ++pixel;
    }
}

void filterRow(const FilterTable &table, std::span<const float *const> planes, std::span<float> out)
{
    if (planes.size() == 1)
        filterPlanes(table, planes.first<1>(), out);
    else
        filterPlanes(table, planes.first<3>(), out);
}

void addRow(const float *row, float weight, std::span<float> sum)
{
    for (size_t x = 0; x < sum.size(); x += kLanes) {
        const Floats before = hn::LoadU(kFloats, &sum[x]);
        hn::StoreU(hn::MulAdd(hn::LoadU(kFloats, row + x), all(weight), before), kFloats, &sum[x]);
    }
}

/// Halves go up, as in OpenCV and Pillow. Halving a picture makes many of them.
HWY_INLINE Floats roundLevel(Floats level)
{
    return hn::Floor(hn::Add(level, all(0.5f)));
}

void toLevels(std::span<float> values, bool rounds)
{
    for (size_t x = 0; x < values.size(); x += kLanes) {
        const Floats value = clampLevel(hn::LoadU(kFloats, &values[x]));
        hn::StoreU(rounds ? roundLevel(value) : value, kFloats, &values[x]);
    }
}

/// `place` is within 0..`end`.
HWY_INLINE Floats lookUp(const ToneCurves::Table &table, Floats place, float end)
{
    const Floats step = hn::MulAdd(place, all((ToneCurves::kSteps - 1) / end), all(0.5f));
    return hn::GatherIndex(kFloats, table.data(),
                           hn::ConvertTo(hn::RebindToSigned<FloatTag>(), step));
}

/// Of the light that a screen can give, in red, green and blue with these weights.
HWY_INLINE Floats fourthRootOfSum(const Rgb &light, float red, float green, float blue)
{
    const Floats sum =
        hn::MulAdd(light.r, all(red), hn::MulAdd(light.g, all(green), hn::Mul(light.b, all(blue))));
    return hn::Sqrt(hn::Sqrt(hn::Min(hn::Max(sum, all(0)), all(1))));
}

void mapTones(const ToneCurves &curves, const std::array<float, 9> &matrix, bool toLuma, int pixels,
              const std::array<float *, 3> &planes)
{
    for (int x = 0; x < pixels; x += kLanes) {
        const auto lightOf = [&](int c) HWY_ATTR {
            return lookUp(curves.lights, clampLevel(hn::LoadU(kFloats, planes[c] + x)), 255);
        };
        Rgb light{lightOf(0), lightOf(1), lightOf(2)};
        if (curves.hasGains) {
            const Floats gain =
                lookUp(curves.gains, fourthRootOfSum(light, 0.2627f, 0.6780f, 0.0593f), 1);
            light = {hn::Mul(light.r, gain), hn::Mul(light.g, gain), hn::Mul(light.b, gain)};
        }
        const auto levelOf = [&](size_t c) HWY_ATTR {
            const float *row = &matrix[3 * c];
            return lookUp(curves.levels, fourthRootOfSum(light, row[0], row[1], row[2]), 1);
        };
        const Rgb level{levelOf(0), levelOf(1), levelOf(2)};
        hn::StoreU(toLuma ? lumaOf(level) : level.r, kFloats, planes[0] + x);
        hn::StoreU(level.g, kFloats, planes[1] + x);
        hn::StoreU(level.b, kFloats, planes[2] + x);
    }
}

/// One channel of a line of the tensor.
struct Channel {
    const float *first;
    const float *second;
    float weight;
    float gain;
    float bias;
    bool rounds;

    HWY_INLINE Floats at(int x) const
    {
        Floats value =
            mix(hn::LoadU(kFloats, first + x), hn::LoadU(kFloats, second + x), all(weight));
        if (rounds)
            value = roundLevel(value);
        return hn::MulAdd(value, all(gain), all(bias));
    }
};

template <int count>
HWY_INLINE void storePixels(const std::array<Channel, count> &channels, int x, float *out)
{
    if constexpr (count == 1)
        hn::StoreU(channels[0].at(x), kFloats, out);
    else
        hn::StoreInterleaved3(channels[0].at(x), channels[1].at(x), channels[2].at(x), kFloats,
                              out);
}

template <int count>
HWY_INLINE void storeLine(std::array<Channel, count> channels, int pixels, float *out)
{
    int x = 0;
    for (; x + kLanes <= pixels; x += kLanes)
        storePixels<count>(channels, x, out + x * count);
    if (x < pixels) {
        std::array<float, kLanes * count> tail{};
        storePixels<count>(channels, x, tail.data());
        std::copy_n(tail.data(), (pixels - x) * count, out + x * count);
    }
}

void blendRows(const LineRecipe &recipe, const std::array<const float *, 3> &first,
               const std::array<const float *, 3> &second, float weight,
               const std::array<float *, 3> &out)
{
    std::array<Channel, 3> channels{};
    for (int c = 0; c < recipe.channels; ++c)
        channels[c] = {first[c], second[c], weight, recipe.gain[c], recipe.bias[c], recipe.rounds};
    if (recipe.interleaved && recipe.channels == 3) {
        storeLine<3>(channels, recipe.pixels, out[0]);
    } else {
        for (int c = 0; c < recipe.channels; ++c)
            storeLine<1>({channels[c]}, recipe.pixels, out[c]);
    }
}

/// Plain loops, which compilers vectorise for each target.
template <typename T>
void storeValues(std::span<const float> values, T *out)
{
    using Limits = std::numeric_limits<T>;
    for (const float value : values) {
        if constexpr (!std::is_integral_v<T>) {
            *out++ = T(value);
        } else {
            const float whole = std::rint(std::max(float(Limits::min()), value));
            if constexpr (sizeof(T) < sizeof(float))
                *out++ = T(int(std::min(float(Limits::max()), whole)));
            else // The largest value is no float, and rounds to one that is out of range.
                *out++ = whole < float(Limits::max()) ? T(whole) : Limits::max();
        }
    }
}

void storeAs(DataType element, std::span<const float> values, std::byte *out)
{
    visitType(element, [&]<typename T>(T) { storeValues(values, reinterpret_cast<T *>(out)); });
}

} // namespace
} // namespace onnxinfer::vision::convert::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace onnxinfer::vision::convert {

HWY_EXPORT(shuffleRow);
HWY_EXPORT(resizeRow);
HWY_EXPORT(filterRow);
HWY_EXPORT(addRow);
HWY_EXPORT(toLevels);
HWY_EXPORT(mapTones);
HWY_EXPORT(blendRows);
HWY_EXPORT(storeAs);

void shuffleRow(const ShuffleTable &table, const uint8_t *row, uint32_t *lanes)
{
    HWY_DYNAMIC_DISPATCH(shuffleRow)(table, row, lanes);
}

void resizeRow(const TapRow &taps, const ColorTransform &color,
               const std::array<float *, 3> &planes)
{
    HWY_DYNAMIC_DISPATCH(resizeRow)(taps, color, planes);
}

void filterRow(const FilterTable &table, std::span<const float *const> planes, std::span<float> out)
{
    HWY_DYNAMIC_DISPATCH(filterRow)(table, planes, out);
}

void addRow(const float *row, float weight, std::span<float> sum)
{
    HWY_DYNAMIC_DISPATCH(addRow)(row, weight, sum);
}

void toLevels(std::span<float> values, bool rounds)
{
    HWY_DYNAMIC_DISPATCH(toLevels)(values, rounds);
}

void mapTones(const ToneCurves &curves, const std::array<float, 9> &matrix, bool toLuma, int pixels,
              const std::array<float *, 3> &planes)
{
    HWY_DYNAMIC_DISPATCH(mapTones)(curves, matrix, toLuma, pixels, planes);
}

void blendRows(const LineRecipe &recipe, const std::array<const float *, 3> &first,
               const std::array<const float *, 3> &second, float weight,
               const std::array<float *, 3> &out)
{
    HWY_DYNAMIC_DISPATCH(blendRows)(recipe, first, second, weight, out);
}

void storeAs(DataType element, std::span<const float> values, std::byte *out)
{
    HWY_DYNAMIC_DISPATCH(storeAs)(element, values, out);
}

} // namespace onnxinfer::vision::convert
#endif
