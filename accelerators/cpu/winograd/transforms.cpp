// Between pixels or taps, and points.
#include "accelerators/cpu/winograd/loops.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "accelerators/cpu/winograd/transforms.cpp"
#include <hwy/foreach_target.h>

// After foreach_target.h, which includes this file again for each instruction set.
#include "accelerators/cpu/winograd/schemes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace onnxinfer::cpu::winograd::HWY_NAMESPACE {

#if ONNXINFER_SIZED_VECTORS

VectorShape vectorShape()
{
    return {kLanes, kPanelVectors * kLanes};
}

template <int Stride, typename Read>
HWY_INLINE void transformInputTile(const Read &read, float *HWY_RESTRICT to)
{
    constexpr int side = pointsAcross(Stride);
    Vector columns[side][side];
    HWY_UNROLL(9)
    for (int x = 0; x < side; ++x) {
        HWY_UNROLL(9)
        for (int y = 0; y < side; ++y)
            columns[x][y] = read(y, x);
        Scheme<Stride>::pixelsToPoints(columns[x]);
    }
    HWY_UNROLL(9)
    for (int y = 0; y < side; ++y) {
        Vector row[side];
        HWY_UNROLL(9)
        for (int x = 0; x < side; ++x)
            row[x] = columns[x][y];
        Scheme<Stride>::pixelsToPoints(row);
        HWY_UNROLL(9)
        for (int x = 0; x < side; ++x, to += kLanes)
            store(row[x], to);
    }
}

struct InnerTile {
    const float *corner;
    int64_t rowStep;
    int64_t pixelStep;

    HWY_INLINE Vector operator()(int y, int x) const
    {
        return load(corner + y * rowStep + x * pixelStep);
    }
};

struct EdgeTile {
    const float *picture;
    /// Negative outside the picture.
    std::array<int64_t, kMostAcross> rows;
    std::array<int64_t, kMostAcross> columns;

    HWY_INLINE Vector operator()(int y, int x) const
    {
        return (rows[y] | columns[x]) >= 0 ? load(picture + rows[y] + columns[x]) : splat(0);
    }
};

template <int Stride>
void transformInputAt(Rows<const float> picture, Extent size, int64_t channels, const TileRow &row,
                      const Points &to)
{
    constexpr int side = pointsAcross(Stride);
    const int64_t rowStep = size.columns * picture.pitch;
    for (int64_t tile = 0; tile < row.count; ++tile) {
        const int64_t left = row.left + tile * kTileSide * Stride;
        float *points = to.data + (row.place + tile) * kTileStep<Stride>;
        if (row.top >= 0 && left >= 0 && row.top + side <= size.rows &&
            left + side <= size.columns) {
            const float *corner = picture.data + row.top * rowStep + left * picture.pitch;
            for (int64_t c = 0; c < channels; c += kLanes, points += to.tiles * kTileStep<Stride>)
                transformInputTile<Stride>(InnerTile{corner + c, rowStep, picture.pitch}, points);
            continue;
        }
        EdgeTile edge{picture.data, offsetsInside(row.top, size.rows, rowStep),
                      offsetsInside(left, size.columns, picture.pitch)};
        for (int64_t c = 0; c < channels; c += kLanes, points += to.tiles * kTileStep<Stride>) {
            edge.picture = picture.data + c;
            transformInputTile<Stride>(edge, points);
        }
    }
}

void transformInput(Rows<const float> picture, Extent size, int64_t channels, const TileRow &row,
                    const Points &to)
{
    (to.stride == 1 ? transformInputAt<1> : transformInputAt<2>)(picture, size, channels, row, to);
}

template <int Stride>
void transformWeightsAt(const float *taps, int64_t channels, Rows<float> output)
{
    for (int y = 0; y < 6; ++y) {
        for (int64_t c = 0; c < channels; ++c) {
            Vector row[3];
            tapsToRow<Stride>(y, taps + c * 9 * kLanes, row);
            HWY_UNROLL(6)
            for (int x = 0; x < 6; ++x)
                store(Scheme<Stride>::tapsToPoint(x, row[0], row[1], row[2]),
                      output.data + ((y * 6 + x) * channels + c) * output.pitch);
        }
    }
}

void transformWeights(const float *taps, int64_t channels, int64_t stride, Rows<float> output)
{
    (stride == 1 ? transformWeightsAt<1> : transformWeightsAt<2>)(taps, channels, output);
}

/// A vector of filters of one tile, of which `size` lies inside the picture.
struct OutputTile {
    float *pixels;
    const float *residual;
    Extent size;
    int64_t filters;
};

template <int Stride, bool IsWhole>
HWY_INLINE void transformOutputTile(const float *points, Vector bias, const OutputStage &stage,
                                    const OutputTile &tile, int64_t pitch, int64_t width)
{
    constexpr int side = pointsAcross(Stride);
    Vector columns[side][side];
    HWY_UNROLL(9)
    for (int x = 0; x < side; ++x) {
        HWY_UNROLL(9)
        for (int y = 0; y < side; ++y)
            columns[x][y] = load(points + (y * side + x) * kLanes);
        Scheme<Stride>::pointsToPixels(columns[x]);
    }
    HWY_UNROLL(4)
    for (int y = 0; y < kTileSide; ++y) {
        Vector row[side];
        HWY_UNROLL(9)
        for (int x = 0; x < side; ++x)
            row[x] = columns[x][y];
        Scheme<Stride>::pointsToPixels(row);
        HWY_UNROLL(4)
        for (int x = 0; x < kTileSide; ++x) {
            if (!IsWhole && (y >= tile.size.rows || x >= tile.size.columns))
                continue;
            Vector sum = hn::Add(row[x], bias);
            if (tile.residual)
                sum = hn::Add(sum, load(tile.residual + (y * width + x) * stage.residual.pitch));
            storeFirst(IsWhole ? kLanes : tile.filters,
                       clamp(sum, splat(stage.lowest), splat(stage.highest)),
                       tile.pixels + (y * width + x) * pitch);
        }
    }
}

template <int Stride>
void transformOutputAt(const Points &from, const TileRow &row, const float *bias, int64_t filters,
                       OutputStage stage, Rows<float> picture, Extent size)
{
    for (int64_t index = 0; index < row.count; ++index) {
        const int64_t left = row.left + index * kTileSide;
        const int64_t pixel = row.top * size.columns + left;
        const float *points = from.data + (row.place + index) * kTileStep<Stride>;
        for (int64_t f = 0; f < filters; f += kLanes, points += from.tiles * kTileStep<Stride>) {
            const OutputTile tile{picture.data + pixel * picture.pitch + f,
                                  stage.residual.data
                                      ? stage.residual.data + pixel * stage.residual.pitch + f
                                      : nullptr,
                                  {size.rows - row.top, size.columns - left},
                                  filters - f};
            if (std::min(tile.size.rows, tile.size.columns) >= kTileSide && tile.filters >= kLanes)
                transformOutputTile<Stride, true>(points, load(bias + f), stage, tile,
                                                  picture.pitch, size.columns);
            else
                transformOutputTile<Stride, false>(points, load(bias + f), stage, tile,
                                                   picture.pitch, size.columns);
        }
    }
}

void transformOutput(const Points &from, const TileRow &row, const float *bias, int64_t filters,
                     const OutputStage &stage, Rows<float> picture, Extent size)
{
    (from.stride == 1 ? transformOutputAt<1> : transformOutputAt<2>)(from, row, bias, filters,
                                                                     stage, picture, size);
}

#else

// With no lanes, the others are never called, but the dispatch tables name them.
VectorShape vectorShape()
{
    return {};
}
void transformInput(Rows<const float>, Extent, int64_t, const TileRow &, const Points &) {}
void transformWeights(const float *, int64_t, int64_t, Rows<float>) {}
void transformOutput(const Points &, const TileRow &, const float *, int64_t, const OutputStage &,
                     Rows<float>, Extent)
{
}

#endif

} // namespace onnxinfer::cpu::winograd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace onnxinfer::cpu::winograd {

HWY_EXPORT(vectorShape);
HWY_EXPORT(transformInput);
HWY_EXPORT(transformWeights);
HWY_EXPORT(transformOutput);

VectorShape vectorShape()
{
    return HWY_DYNAMIC_DISPATCH(vectorShape)();
}

void transformInput(Rows<const float> picture, Extent size, int64_t channels, const TileRow &row,
                    const Points &to)
{
    HWY_DYNAMIC_DISPATCH(transformInput)(picture, size, channels, row, to);
}

void transformWeights(const float *taps, int64_t channels, int64_t stride, Rows<float> output)
{
    HWY_DYNAMIC_DISPATCH(transformWeights)(taps, channels, stride, output);
}

void transformOutput(const Points &from, const TileRow &row, const float *bias, int64_t filters,
                     const OutputStage &stage, Rows<float> picture, Extent size)
{
    HWY_DYNAMIC_DISPATCH(transformOutput)(from, row, bias, filters, stage, picture, size);
}

} // namespace onnxinfer::cpu::winograd
#endif
