// Multiplying the input's points by the weights'.
#include "accelerators/cpu/extensions.h"
#include "accelerators/cpu/winograd/loops.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "accelerators/cpu/winograd/products.cpp"
#include <hwy/foreach_target.h>

// After foreach_target.h, which includes this file again for each instruction set.
#include "accelerators/cpu/conv/arithmetic-inl.h"
#include "accelerators/cpu/winograd/schemes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace onnxinfer::cpu::winograd::HWY_NAMESPACE {

#if ONNXINFER_SIZED_VECTORS

/// One point of a few tiles, and the weights to fetch meanwhile.
struct Product {
    const float *input;
    /// Between vectors of channels, in the input and in the output.
    int64_t vectorStep;
    int64_t channels;
    const float *weights;
    float *output;
    const float *ahead;
    int64_t aheadStep;
    bool adds = false;
};

template <typename Arithmetic, int Stride, int Vectors>
struct PointProduct {
    template <int Tiles>
    static HWY_NOINLINE void of(const Product &product)
    {
        Vector sums[Tiles][Vectors];
        HWY_UNROLL(12)
        for (int t = 0; t < Tiles; ++t) {
            HWY_UNROLL(4)
            for (int v = 0; v < Vectors; ++v)
                sums[t][v] =
                    product.adds
                        ? load(product.output + v * product.vectorStep + t * kTileStep<Stride>)
                        : splat(0);
        }
        const float *weights = product.weights;
        const float *ahead = product.ahead;
        const float *start = product.input;
        for (int64_t left = product.channels; left > 0;
             left -= kLanes, start += product.vectorStep) {
            HWY_UNROLL(1)
            for (const float *from = start; from != start + std::min(left, kLanes); ++from) {
                fetchAhead(std::exchange(ahead, ahead + product.aheadStep));
                Vector factors[Vectors];
                HWY_UNROLL(4)
                for (int v = 0; v < Vectors; ++v, weights += kLanes)
                    factors[v] = load(weights);
                HWY_UNROLL(12)
                for (int t = 0; t < Tiles; ++t) {
                    HWY_UNROLL(4)
                    for (int v = 0; v < Vectors; ++v)
                        Arithmetic::add(sums[t][v], splat(from[t * kTileStep<Stride>]), factors[v]);
                }
            }
        }
        float *to = product.output;
        const int64_t step = product.vectorStep;
        HWY_UNROLL(4)
        for (int v = 0; v < Vectors; ++v, to += step) {
            HWY_UNROLL(12)
            for (int t = 0; t < Tiles; ++t)
                store(sums[t][v], to + t * kTileStep<Stride>);
        }
    }
};

template <typename Arithmetic, int Vectors>
constexpr int kMostTiles = std::min(Arithmetic::kMostSums / Vectors, 12);

/// One point of all tiles.
template <typename Arithmetic, int Stride, int Vectors>
HWY_INLINE void multiplyGroups(const EvenGroups &groups, Product &product)
{
    for (int64_t group = 0; group < groups.count; ++group) {
        const int64_t tiles = groups.size(group);
        kForEachCount<PointProduct<Arithmetic, Stride, Vectors>,
                      kMostTiles<Arithmetic, Vectors>>[tiles - 1](product);
        product.input += tiles * kTileStep<Stride>;
        product.output += tiles * kTileStep<Stride>;
        product.ahead += product.channels * product.aheadStep;
    }
}

/// The input's points along one axis that meet the weights' point `point`.
template <int Stride>
constexpr std::pair<int64_t, int64_t> pointsSharing(int64_t point)
{
    return {point, point < 5 ? point + 1 : pointsAcross(Stride)};
}

template <typename Arithmetic, int Stride, int Vectors>
void multiplyVectors(const Points &input, int64_t channels, const float *weights, float *output)
{
    const EvenGroups groups(input.tiles, kMostTiles<Arithmetic, Vectors>);
    const int64_t pointWeights = channels * Vectors * kLanes;
    Product product{.vectorStep = input.tiles * kTileStep<Stride>, .channels = channels};
    for (int64_t point = 0; point < kWeightPoints; ++point) {
        const auto [top, bottom] = pointsSharing<Stride>(point / 6);
        const auto [left, right] = pointsSharing<Stride>(point % 6);
        const int64_t uses = (bottom - top) * (right - left) * groups.count;
        product.weights = weights + point * pointWeights;
        product.ahead = product.weights + pointWeights;
        product.aheadStep = std::min((Vectors * kLanes + uses - 1) / uses, 2 * kLineFloats);
        for (int64_t y = top; y < bottom; ++y) {
            for (int64_t x = left; x < right; ++x) {
                product.input = input.data + (y * pointsAcross(Stride) + x) * kLanes;
                product.output = output + (y * pointsAcross(Stride) + x) * kLanes;
                multiplyGroups<Arithmetic, Stride, Vectors>(groups, product);
            }
        }
    }
}

template <typename Arithmetic, int Stride>
struct PanelOfPoints {
    template <int Vectors>
    static void of(const Points &input, int64_t channels, const float *weights, float *output)
    {
        multiplyVectors<Arithmetic, Stride, Vectors>(input, channels, weights, output);
    }
};

template <typename Arithmetic>
auto loopFor(int64_t stride, int64_t vectors)
{
    return (stride == 1 ? kForEachCount<PanelOfPoints<Arithmetic, 1>, kPanelVectors>
                        : kForEachCount<PanelOfPoints<Arithmetic, 2>, kPanelVectors>)[vectors - 1];
}

void multiply(const Points &input, int64_t channels, const float *weights, int64_t vectors,
              float *output)
{
    loopFor<OfFloats>(input.stride, vectors)(input, channels, weights, output);
}

#if ONNXINFER_MANY_REGISTERS

/// A row of six points of a few tiles.
template <int Row>
struct TapProduct {
    template <int Tiles>
    static HWY_NOINLINE void of(const Product &product)
    {
        Vector sums[Tiles][6];
        float *const to = product.output;
        HWY_UNROLL(4)
        for (int t = 0; t < Tiles; ++t) {
            HWY_UNROLL(6)
            for (int x = 0; x < 6; ++x)
                sums[t][x] = product.adds ? load(to + t * kTileStep<1> + x * kLanes) : splat(0);
        }
        const float *taps = product.weights;
        const float *ahead = product.ahead;
        const float *start = product.input;
        for (int64_t left = product.channels; left > 0;
             left -= kLanes, start += product.vectorStep) {
            HWY_UNROLL(1)
            for (const float *from = start; from != start + std::min(left, kLanes); ++from) {
                fetchAhead(ahead);
                fetchAhead(ahead + product.aheadStep / 2);
                ahead += product.aheadStep;
                Vector row[3];
                tapsToRow<1>(Row, std::exchange(taps, taps + 9 * kLanes), row);
                HWY_UNROLL(6)
                for (int x = 0; x < 6; ++x) {
                    const Vector factor = Scheme<1>::tapsToPoint(x, row[0], row[1], row[2]);
                    HWY_UNROLL(4)
                    for (int t = 0; t < Tiles; ++t)
                        sums[t][x] =
                            scaledSum(from[t * kTileStep<1> + x * kLanes], factor, sums[t][x]);
                }
            }
        }
        HWY_UNROLL(4)
        for (int t = 0; t < Tiles; ++t) {
            HWY_UNROLL(6)
            for (int x = 0; x < 6; ++x)
                store(sums[t][x], to + t * kTileStep<1> + x * kLanes);
        }
    }
};

void multiplyByVectorOfTaps(const Points &input, int64_t channels, const float *taps, float *output)
{
    constexpr int mostTiles = kSums / 6;
    static constexpr std::array rows{
        kForEachCount<TapProduct<0>, mostTiles>, kForEachCount<TapProduct<1>, mostTiles>,
        kForEachCount<TapProduct<2>, mostTiles>, kForEachCount<TapProduct<3>, mostTiles>,
        kForEachCount<TapProduct<4>, mostTiles>, kForEachCount<TapProduct<5>, mostTiles>};
    // The taps of this many channels stay in the first-level cache for all rows and tiles.
    constexpr int64_t chunk = 512 / kLanes;
    const EvenGroups groups(input.tiles, mostTiles);
    const int64_t passes = 6 * groups.count;
    Product product{.vectorStep = input.tiles * kTileStep<1>,
                    .aheadStep = (9 * kLanes + passes - 1) / passes};
    for (int64_t first = 0; first < channels; first += chunk) {
        product.channels = std::min(chunk, channels - first);
        product.adds = first > 0;
        product.weights = taps + first * 9 * kLanes;
        product.ahead = product.weights + product.channels * 9 * kLanes;
        for (int64_t group = 0, tile = 0; group < groups.count; tile += groups.size(group++)) {
            for (int64_t row = 0; row < 6; ++row) {
                const int64_t offset = tile * kTileStep<1> + row * 6 * kLanes;
                product.input = input.data + first / kLanes * product.vectorStep + offset;
                product.output = output + offset;
                rows[row][groups.size(group) - 1](product);
                product.ahead += product.channels * product.aheadStep;
            }
        }
    }
}

void multiplyByTaps(const Points &input, int64_t channels, const float *taps, int64_t vectors,
                    float *output)
{
    for (int64_t v = 0; v < vectors; ++v)
        multiplyByVectorOfTaps(input, channels, taps + v * channels * 9 * kLanes,
                               output + v * input.tiles * kTileStep<1>);
}

#else

/// With few registers, a row of points of some channels passes through the first-level cache.
template <int Vectors>
void multiplyByVectorsOfTaps(const Points &input, int64_t channels, const float *taps,
                             float *output)
{
    constexpr int64_t chunk = 32;
    HWY_ALIGN float points[6][chunk][Vectors * kLanes];
    const EvenGroups groups(input.tiles, kMostTiles<OfFloats, Vectors>);
    const int64_t vectorTaps = channels * 9 * kLanes;
    Product product{.vectorStep = input.tiles * kTileStep<1>,
                    .aheadStep = (kLanes / 2 + groups.count - 1) / groups.count};
    for (int64_t first = 0; first < channels; first += chunk) {
        product.channels = std::min(chunk, channels - first);
        product.adds = first > 0;
        const float *const next =
            taps + (first + chunk < channels ? (first + chunk) * 9 * kLanes : Vectors * vectorTaps);
        HWY_UNROLL(6)
        for (int y = 0; y < 6; ++y) {
            for (int64_t c = 0; c < product.channels; ++c) {
                HWY_UNROLL(2)
                for (int v = 0; v < Vectors; ++v) {
                    Vector row[3];
                    tapsToRow<1>(y, taps + v * vectorTaps + (first + c) * 9 * kLanes, row);
                    HWY_UNROLL(6)
                    for (int x = 0; x < 6; ++x)
                        store(Scheme<1>::tapsToPoint(x, row[0], row[1], row[2]),
                              &points[x][c][v * kLanes]);
                }
            }
            product.ahead = next + y % Vectors * vectorTaps + y / Vectors * 3 * chunk * kLanes;
            for (int x = 0; x < 6; ++x) {
                product.weights = points[x][0];
                product.input =
                    input.data + first / kLanes * product.vectorStep + (y * 6 + x) * kLanes;
                product.output = output + (y * 6 + x) * kLanes;
                multiplyGroups<OfFloats, 1, Vectors>(groups, product);
            }
        }
    }
}

void multiplyByTaps(const Points &input, int64_t channels, const float *taps, int64_t vectors,
                    float *output)
{
    (vectors == 1 ? multiplyByVectorsOfTaps<1>
                  : multiplyByVectorsOfTaps<kTapVectors>)(input, channels, taps, output);
}

#endif

#else

// Never called, but the dispatch tables name them.
void multiply(const Points &, int64_t, const float *, int64_t, float *) {}
void multiplyByTaps(const Points &, int64_t, const float *, int64_t, float *) {}

#endif

void multiplyShorts([[maybe_unused]] const Points &input, [[maybe_unused]] int64_t pairs,
                    [[maybe_unused]] const float *weights, [[maybe_unused]] int64_t vectors,
                    [[maybe_unused]] float *output)
{
#if HWY_TARGET <= HWY_AVX2
    const bool hasVnni = HWY_TARGET == HWY_AVX2 ? extensions().avxVnni : extensions().avx512Vnni;
    const auto loop = hasVnni ? loopFor<OfShortsWithVnni>(input.stride, vectors)
                              : loopFor<OfShorts>(input.stride, vectors);
    loop(input, pairs, weights, output);
#endif
}

} // namespace onnxinfer::cpu::winograd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace onnxinfer::cpu::winograd {

HWY_EXPORT(multiply);
HWY_EXPORT(multiplyByTaps);
HWY_EXPORT(multiplyShorts);

void multiplyShorts(const Points &input, int64_t pairs, const float *weights, int64_t vectors,
                    float *output)
{
    HWY_DYNAMIC_DISPATCH(multiplyShorts)(input, pairs, weights, vectors, output);
}

void multiply(const Points &input, int64_t channels, const float *weights, int64_t vectors,
              float *output)
{
    HWY_DYNAMIC_DISPATCH(multiply)(input, channels, weights, vectors, output);
}

void multiplyByTaps(const Points &input, int64_t channels, const float *taps, int64_t vectors,
                    float *output)
{
    HWY_DYNAMIC_DISPATCH(multiplyByTaps)(input, channels, taps, vectors, output);
}

} // namespace onnxinfer::cpu::winograd
#endif
