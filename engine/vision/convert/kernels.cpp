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

/// One component of the row being read. Vector stores may alias anything, so a table's fields are
/// copied here, where they can stay in registers.
class Samples {
public:
    Samples(const ShuffleTable &table, const uint8_t *row)
        : row_(row), windows_(table.windows.data()), indices_(table.indices.data()),
          blocks_(table.blocks), entries_(table.windows.size())
    {
    }

    /// The lanes of the output pixels from `x` on.
    HWY_INLINE Words fetch(size_t x) const
    {
        const size_t block = x / ShuffleTable::kBlockLanes;
        Words words = shuffle(block, x);
        for (size_t entry = block + blocks_; entry < entries_; entry += blocks_)
            words = hn::Or(words, shuffle(entry, x));
        return words;
    }

private:
#if HWY_TARGET == HWY_SCALAR
    HWY_INLINE Words shuffle(size_t entry, size_t x) const
    {
        const uint8_t *indices =
            indices_ + entry * kWindowBytes + x % ShuffleTable::kBlockLanes * sizeof(uint32_t);
        uint32_t word = 0;
        for (size_t byte = 0; byte < sizeof word; ++byte) {
            if (indices[byte] != ShuffleTable::kZero)
                word |= uint32_t{row_[windows_[entry] + indices[byte]]} << 8 * byte;
        }
        return hn::Set(kWords, word);
    }
#else
    template <typename Tag>
    HWY_INLINE hn::Vec<Tag> loadWindows(Tag tag, size_t entry) const
    {
        constexpr size_t count = hn::MaxLanes(Tag{}) / kWindowBytes;
        if constexpr (count == 1) {
            return hn::LoadU(tag, row_ + windows_[entry]);
        } else {
            const hn::Half<Tag> half;
            return hn::Combine(tag, loadWindows(half, entry + count / 2), loadWindows(half, entry));
        }
    }

    HWY_INLINE Words shuffle(size_t entry, size_t /*x*/) const
    {
        const hn::Repartition<uint8_t, WordTag> bytes;
        const auto indices = hn::LoadU(bytes, indices_ + entry * kWindowBytes);
        return hn::BitCast(kWords, hn::TableLookupBytesOr0(loadWindows(bytes, entry), indices));
    }
#endif

    const uint8_t *row_;
    const int32_t *windows_;
    const uint8_t *indices_;
    size_t blocks_;
    size_t entries_;
};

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

/// The sample in each lane's low half.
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

template <ColorModel model, bool interpolates>
void resizeRowOf(const RowRecipe &recipe, const std::array<const uint8_t *, 3> &rows,
                 std::array<float *, 3> planes)
{
    constexpr bool gray = model == ColorModel::Gray;
    const Samples first(recipe.tables[0], rows[0]);
    const Samples second(recipe.tables[1], rows[1]);
    const Samples third(recipe.tables[2], rows[2]);
    const ColorTransform color = recipe.color;
    const std::span weights = recipe.weights;
    const bool luma = recipe.luma;

    for (size_t x = 0; x < weights.size(); x += kLanes) {
        const Words a = first.fetch(x);
        const Words b = gray ? a : second.fetch(x);
        const Words c = gray ? a : third.fetch(x);
        Rgb pixel = toRgb<model>(color, a, b, c);
        if constexpr (interpolates) {
            const Rgb next = toRgb<model>(color, hn::ShiftRight<16>(a), hn::ShiftRight<16>(b),
                                          hn::ShiftRight<16>(c));
            const Floats weight = hn::LoadU(kFloats, &weights[x]);
            pixel = {mix(pixel.r, next.r, weight), mix(pixel.g, next.g, weight),
                     mix(pixel.b, next.b, weight)};
        }
        if (gray) {
            hn::StoreU(pixel.r, kFloats, planes[0] + x);
        } else if (luma) {
            // BT.601, written so that a grey pixel keeps its value exactly.
            const Floats sum = hn::MulAdd(hn::Sub(pixel.b, pixel.g), all(0.114f),
                                          mix(pixel.g, pixel.r, all(0.299f)));
            hn::StoreU(sum, kFloats, planes[0] + x);
        } else {
            hn::StoreU(pixel.r, kFloats, planes[0] + x);
            hn::StoreU(pixel.g, kFloats, planes[1] + x);
            hn::StoreU(pixel.b, kFloats, planes[2] + x);
        }
    }
}

template <bool interpolates>
void resizeRowBy(const RowRecipe &recipe, const std::array<const uint8_t *, 3> &rows,
                 const std::array<float *, 3> &planes)
{
    using enum ColorModel;
    switch (recipe.color.model) {
    case Gray: return resizeRowOf<Gray, interpolates>(recipe, rows, planes);
    case Rgb: return resizeRowOf<Rgb, interpolates>(recipe, rows, planes);
    case Yuv: return resizeRowOf<Yuv, interpolates>(recipe, rows, planes);
    }
}

void resizeRow(const RowRecipe &recipe, const std::array<const uint8_t *, 3> &samples,
               const std::array<float *, 3> &planes)
{
    if (recipe.interpolates)
        resizeRowBy<true>(recipe, samples, planes);
    else
        resizeRowBy<false>(recipe, samples, planes);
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
        // Halves go up, as in OpenCV and Pillow. Halving a picture makes many of them.
        if (rounds)
            value = hn::Floor(hn::Add(value, all(0.5f)));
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

HWY_EXPORT(resizeRow);
HWY_EXPORT(blendRows);
HWY_EXPORT(storeAs);

void resizeRow(const RowRecipe &recipe, const std::array<const uint8_t *, 3> &samples,
               const std::array<float *, 3> &planes)
{
    HWY_DYNAMIC_DISPATCH(resizeRow)(recipe, samples, planes);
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
