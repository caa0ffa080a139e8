#include "accelerators/cpu/integer/points.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "accelerators/cpu/integer/points.cpp"
#include <hwy/foreach_target.h>

// After foreach_target.h, which includes this file again for each instruction set.
#include "accelerators/cpu/integer/bytes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace onnxinfer::cpu::winograd::HWY_NAMESPACE {

#if HWY_TARGET <= HWY_AVX2

using namespace cpu::HWY_NAMESPACE::bytewise;
using ShortTag = hn::ScalableTag<int16_t>;
using Shorts = hn::Vec<ShortTag>;

template <int Stride>
struct WholeScheme;

/// F(4, 3), with polynomials evaluated at 0, +-1, +-2 and infinity.
template <>
struct WholeScheme<1> {
    static HWY_INLINE void pixelsToPoints(Shorts (&x)[6])
    {
        const Shorts evenOne = x[4] - hn::ShiftLeft<2>(x[2]);
        const Shorts oddOne = x[3] - hn::ShiftLeft<2>(x[1]);
        const Shorts evenTwo = x[4] - x[2];
        const Shorts odd = x[3] - x[1];
        const Shorts oddTwo = odd + odd;
        x[0] = hn::ShiftLeft<2>(x[0] - x[2]) + evenTwo;
        x[5] = x[5] - x[3] - (oddTwo + oddTwo);
        x[1] = evenOne + oddOne;
        x[2] = evenOne - oddOne;
        x[3] = evenTwo + oddTwo;
        x[4] = evenTwo - oddTwo;
    }

    /// Leaves four pixels in the first places.
    static HWY_INLINE void pointsToPixels(Ints (&x)[6])
    {
        const Ints sumOne = x[1] + x[2];
        const Ints sumTwo = x[3] + x[4];
        const Ints differenceOne = x[1] - x[2];
        const Ints half = x[3] - x[4];
        const Ints differenceTwo = half + half;
        x[0] = x[0] + sumOne + sumTwo;
        x[1] = differenceOne + differenceTwo;
        x[2] = sumOne + hn::ShiftLeft<2>(sumTwo);
        // The last point of the weights is a quarter of the usual one, which int16 would not hold.
        x[3] = differenceOne + hn::ShiftLeft<2>(differenceTwo + x[5]);
    }
};

/// The five even pixels meet the outer taps in F(4, 2), evaluated at 0, +-1, 2 and infinity. The
/// four odd ones are points as they are, and share the middle tap.
template <>
struct WholeScheme<2> {
    static HWY_INLINE void pixelsToPoints(Shorts (&x)[9])
    {
        const Shorts even[] = {x[0], x[2], x[4], x[6], x[8]};
        const Shorts odd[] = {x[1], x[3], x[5], x[7]};
        const Shorts upper = even[3] - (even[2] + even[2]);
        const Shorts lower = even[2] - (even[1] + even[1]);
        x[3] = even[3] - even[1];
        x[0] = hn::ShiftLeft<1>(even[0] - even[2]) + x[3];
        x[1] = upper + lower;
        x[2] = upper - lower;
        x[4] = even[4] - even[2] - (x[3] + x[3]);
        HWY_UNROLL(4)
        for (int i = 0; i < 4; ++i)
            x[5 + i] = odd[i];
    }

    static HWY_INLINE void pointsToPixels(Ints (&x)[9])
    {
        const Ints sum = x[1] + x[2];
        const Ints difference = x[1] - x[2];
        const Ints atTwo = x[3];
        x[0] = x[0] + x[5] + (sum + atTwo);
        x[1] = difference + x[6] + (atTwo + atTwo);
        x[2] = sum + x[7] + hn::ShiftLeft<2>(atTwo);
        x[3] = difference + (x[4] + x[8]) + hn::ShiftLeft<3>(atTwo);
    }
};

/// Transforms read(y, x) down the columns and then along the first `Rows` rows, for take(y, row).
template <int Rows, typename V, int Side, typename Read, typename Take>
HWY_INLINE void transformTile(void (&transform)(V (&)[Side]), const Read &read, const Take &take)
{
    V columns[Side][Side];
    HWY_UNROLL(9)
    for (int x = 0; x < Side; ++x) {
        HWY_UNROLL(9)
        for (int y = 0; y < Side; ++y)
            columns[x][y] = read(y, x);
        transform(columns[x]);
    }
    HWY_UNROLL(9)
    for (int y = 0; y < Rows; ++y) {
        V row[Side];
        HWY_UNROLL(9)
        for (int x = 0; x < Side; ++x)
            row[x] = columns[x][y];
        transform(row);
        take(y, row);
    }
}

HWY_INLINE Shorts loadShorts(const uint8_t *from)
{
    return hn::PromoteTo(ShortTag(), hn::LoadU(hn::Rebind<uint8_t, ShortTag>(), from));
}

template <int Stride>
HWY_FLATTEN void transformBytesAt(BytePicture picture, TileRow row, Points to)
{
    constexpr int side = pointsAcross(Stride);
    constexpr int64_t tileStep = tileVectors(Stride) * kLanes;
    const int64_t pitch = picture.pixels.pitch;
    const int64_t rowStep = picture.size.columns * pitch;
    for (int64_t tile = 0; tile < row.count; ++tile) {
        const auto transformChannels = [&](const auto &pixelAt) HWY_ATTR {
            float *points = to.data + (row.place + tile) * tileStep;
            for (int64_t c = 0; c < picture.channels; c += 2 * kLanes) {
                const uint8_t *from = picture.pixels.data + c;
                transformTile<side>(
                    WholeScheme<Stride>::pixelsToPoints,
                    [&](int y, int x) HWY_ATTR { return pixelAt(from, y, x); },
                    [&](int y, const Shorts(&values)[side]) HWY_ATTR {
                        HWY_UNROLL(9)
                        for (int x = 0; x < side; ++x)
                            hn::Store(hn::BitCast(FloatTag(), values[x]), FloatTag(),
                                      points + (y * side + x) * kLanes);
                    });
                points += to.tiles * tileStep;
            }
        };
        const int64_t left = row.left + tile * kTileSide * Stride;
        if (row.top >= 0 && left >= 0 && row.top + side <= picture.size.rows &&
            left + side <= picture.size.columns) {
            const int64_t corner = row.top * rowStep + left * pitch;
            transformChannels([&](const uint8_t *from, int y, int x) HWY_ATTR {
                return loadShorts(from + corner + y * rowStep + x * pitch);
            });
            continue;
        }
        const auto rows = offsetsInside(row.top, picture.size.rows, rowStep);
        const auto columns = offsetsInside(left, picture.size.columns, pitch);
        transformChannels([&](const uint8_t *from, int y, int x) HWY_ATTR {
            return (rows[y] | columns[x]) >= 0 ? loadShorts(from + rows[y] + columns[x])
                                               : hn::Set(ShortTag(), picture.zero);
        });
    }
}

void transformBytes(const BytePicture &picture, const TileRow &row, const Points &to)
{
    (to.stride == 1 ? transformBytesAt<1> : transformBytesAt<2>)(picture, row, to);
}

template <int Stride>
HWY_FLATTEN void transformSumsAt(Points from, TileRow row, int64_t vectors, SumScaling scaling,
                                 float *output)
{
    constexpr int side = pointsAcross(Stride);
    constexpr int64_t tileStep = tileVectors(Stride) * kLanes;
    constexpr uint32_t inverseOfNine = 0x38e38e39;
    static_assert(inverseOfNine * 9 == 1);
    const int64_t pitch = vectors * kLanes;
    const int64_t rowStep = row.count * kTileSide * pitch;
    for (int64_t v = 0; v < vectors; ++v) {
        const Ints bias = hn::Load(IntTag(), scaling.bias + v * kLanes);
        const Floats scales = loadFloats(scaling.scales + v * kLanes);
        const Floats offsets = loadFloats(scaling.offsets + v * kLanes);
        const float *points = from.data + (v * from.tiles + row.place) * tileStep;
        float *to = output + v * kLanes;
        for (int64_t tile = 0; tile < row.count; ++tile) {
            transformTile<kTileSide>(
                WholeScheme<Stride>::pointsToPixels,
                [&](int y, int x) HWY_ATTR {
                    return hn::BitCast(IntTag(), loadFloats(points + (y * side + x) * kLanes));
                },
                [&](int y, const Ints(&values)[side]) HWY_ATTR {
                    HWY_UNROLL(4)
                    for (int x = 0; x < kTileSide; ++x) {
                        const Ints sums = hn::ShiftRight<bitsLost(Stride)>(
                            hn::Mul(values[x], hn::Set(IntTag(), inverseOfNine)));
                        hn::Store(
                            hn::MulAdd(hn::ConvertTo(FloatTag(), sums + bias), scales, offsets),
                            FloatTag(), to + y * rowStep + x * pitch);
                    }
                });
            points += tileStep;
            to += kTileSide * pitch;
        }
    }
}

void transformSums(const Points &from, const TileRow &row, int64_t vectors,
                   const SumScaling &scaling, float *output)
{
    (from.stride == 1 ? transformSumsAt<1> : transformSumsAt<2>)(from, row, vectors, scaling,
                                                                 output);
}

#else

// Never called, but the dispatch tables name them.
void transformBytes(const BytePicture &, const TileRow &, const Points &) {}
void transformSums(const Points &, const TileRow &, int64_t, const SumScaling &, float *) {}

#endif

} // namespace onnxinfer::cpu::winograd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace onnxinfer::cpu::winograd {

HWY_EXPORT(transformBytes);
HWY_EXPORT(transformSums);

void transformBytes(const BytePicture &picture, const TileRow &row, const Points &to)
{
    HWY_DYNAMIC_DISPATCH(transformBytes)(picture, row, to);
}

void transformSums(const Points &from, const TileRow &row, int64_t vectors,
                   const SumScaling &scaling, float *output)
{
    HWY_DYNAMIC_DISPATCH(transformSums)(from, row, vectors, scaling, output);
}

} // namespace onnxinfer::cpu::winograd
#endif
