// The inner loops of Winograd's method for 3x3 windows. The input under a tile of 4x4 output pixels
// becomes points, and so do the weights. Their products, 36 at stride 1 and 81 at stride 2, give
// the tile, for which a direct convolution takes 144.
#pragma once

#include "accelerators/cpu/conv/loops.h"

#include <array>

namespace onnxinfer::cpu::winograd {

constexpr int64_t kTileSide = 4;
/// At either stride, since some points of the input share one.
constexpr int64_t kWeightPoints = 36;

constexpr int64_t pointsAcross(int64_t stride)
{
    return (kTileSide - 1) * stride + 3;
}

/// From one tile's points to the next one's. Odd, so that they fall in different cache sets.
constexpr int64_t tileVectors(int64_t stride)
{
    return (pointsAcross(stride) * pointsAcross(stride)) | 1;
}

constexpr int kMostAcross = pointsAcross(2);

/// Of the pixels under a tile along one axis. Negative outside the picture.
inline std::array<int64_t, kMostAcross> offsetsInside(int64_t first, int64_t length, int64_t step)
{
    std::array<int64_t, kMostAcross> offsets;
    for (int i = 0; i < kMostAcross; ++i)
        offsets[i] = first + i >= 0 && first + i < length ? (first + i) * step : -1;
    return offsets;
}

/// With no lanes on a processor for which there are no loops.
VectorShape vectorShape();

/// For each vector of channels and each tile, tileVectors() vectors.
struct Points {
    float *data;
    int64_t tiles;
    int64_t stride;
};

/// Tiles that lie side by side, from the first one's top left pixel.
struct TileRow {
    int64_t top;
    int64_t left;
    int64_t count;
    /// Of the first among the Points.
    int64_t place;
};

/// `picture` has `size` pixels, and zeros around them.
void transformInput(Rows<const float> picture, Extent size, int64_t channels, const TileRow &row,
                    const Points &to);

/// `taps` has nine vectors of filters for each channel. Point p of channel c is row
/// p `channels` + c of the output.
void transformWeights(const float *taps, int64_t channels, int64_t stride, Rows<float> output);

/// By transformed weights, for `vectors` of filters.
void multiply(const Points &input, int64_t channels, const float *weights, int64_t vectors,
              float *output);

/// The same where each 32 bits of the input and the weights are a pair of int16, and of the output
/// an int32 that wraps round. Only with eight lanes or more.
void multiplyShorts(const Points &input, int64_t pairs, const float *weights, int64_t vectors,
                    float *output);

constexpr int kTapVectors = 2;

/// At stride 1, by the taps of up to kTapVectors of filters, one vector's after the other's. To
/// transform them on the way costs half as much again, but reads a quarter of the memory.
void multiplyByTaps(const Points &input, int64_t channels, const float *taps, int64_t vectors,
                    float *output);

/// The stage has no scales, and its residual is laid out as the picture.
void transformOutput(const Points &from, const TileRow &row, const float *bias, int64_t filters,
                     const OutputStage &stage, Rows<float> picture, Extent size);

} // namespace onnxinfer::cpu::winograd
