// Vectorised searches for the largest or smallest of some floats, in the order of ops::TopK.
//
// They may read up to kTensorSlack bytes past a row.
#pragma once

#include "accelerators/cpu/vector_math.h"

#include <bit>

namespace onnxinfer::cpu {

constexpr int32_t kNanKey = 0x7f800001;

/// An integer that sorts as the float does, with NaN last.
inline int32_t sortKey(float value)
{
    const auto bits = std::bit_cast<int32_t>(value);
    const int32_t magnitude = bits & INT32_MAX;
    const int32_t key = bits < 0 ? -magnitude : magnitude;
    return magnitude >= kNanKey ? kNanKey : key;
}

/// For each row, the first column that holds its extreme.
void findRowWinners(bool largest, Rows<const float> input, Extent extent, int64_t *winners);
/// For each column, the first row that holds its extreme.
void findColumnWinners(bool largest, Rows<const float> input, Extent extent, int64_t *winners);

} // namespace onnxinfer::cpu
