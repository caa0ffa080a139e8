// From float32 to the 16-bit factors of a Panel, rounded to the nearest.
//
// These may read up to kTensorSlack bytes past a row.
#pragma once

#include "accelerators/cpu/conv/loops.h"
#include "accelerators/cpu/kernel.h"

namespace onnxinfer::cpu {

/// How many words a run of so many 16-bit values takes.
inline int64_t wordsFor(int64_t values, const VectorShape &shape)
{
    return roundUp(divideRoundingUp(values, 2), shape.runGranule);
}

/// Each row of the output is filled with zeros up to `width`.
void narrowRows(Factors factors, Rows<const float> input, Extent extent, Rows<uint16_t> output,
                int64_t width);

/// Makes a row of words from each two rows, up to `words`, whose columns are whole vectors. Rows
/// that the input lacks are zeros.
void narrowRowPairs(Factors factors, Rows<const float> input, int64_t rows, float *output,
                    Extent words);

} // namespace onnxinfer::cpu
