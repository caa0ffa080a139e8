// Winograd's transforms in whole numbers, for processors with eight lanes or more.
//
// The points of bytes and of weights fit int16. Their products' sums wrap round in 32 bits, and
// come out as a multiple of the true ones. Its odd factor can be undone, so that only its power of
// two takes from their range, and they are exact.
#pragma once

#include "accelerators/cpu/winograd/loops.h"

namespace onnxinfer::cpu::winograd {

/// For each stride, what the three taps are multiplied by for each of their six points.
constexpr int kTapFactors[2][6][3] = {
    {{6, 0, 0}, {-4, -4, -4}, {-4, 4, -4}, {1, 2, 4}, {1, -2, 4}, {0, 0, 6}},
    {{3, 0, 0}, {-3, 0, -3}, {-1, 0, 1}, {1, 0, 2}, {0, 0, 6}, {0, 6, 0}},
};
/// No point of a window is further from zero than this many of its largest weight.
constexpr int kMostTapGrowth = 12 * 12;

/// Sums come out 9 x 2^this times too large.
constexpr int bitsLost(int64_t stride)
{
    return stride == 1 ? 6 : 2;
}

struct BytePicture {
    Rows<const uint8_t> pixels;
    Extent size;
    int64_t channels;
    /// What lies around it.
    uint8_t zero;
};

/// A vector of the points holds a pair of channels in each lane.
void transformBytes(const BytePicture &picture, const TileRow &row, const Points &to);

/// As in an IntegerConv, each from a panel's first filter and padded to whole vectors.
struct SumScaling {
    const int32_t *bias;
    const float *scales;
    const float *offsets;
};

/// Writes the scaled sums of whole tiles, as four rows of pixels that have `vectors` each.
void transformSums(const Points &from, const TileRow &row, int64_t vectors,
                   const SumScaling &scaling, float *output);

} // namespace onnxinfer::cpu::winograd
