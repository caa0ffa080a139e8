// Vectorised loops over rows of floats, for the widest instruction set that the processor has.
//
// They may read up to kTensorSlack bytes past a row, and write only the row itself.
#pragma once

#include "engine/ops/binary.h"
#include "engine/ops/unary.h"

namespace onnxinfer::cpu {

template <typename T>
struct Rows {
    T *data;
    int64_t pitch;
    /// 1, or in combine() also 0 for a value that repeats along its row.
    int64_t step = 1;
};

struct Extent {
    int64_t rows;
    int64_t columns;
};

enum class Fold : uint8_t { Sum, Max };

/// The output may be an input, here and in combine().
void apply(const ops::Unary &op, Rows<const float> input, Rows<float> output, Extent extent);

bool canCombine(ops::Binary::Kind kind);
void combine(ops::Binary::Kind kind, Rows<const float> left, Rows<const float> right,
             Rows<float> output, Extent extent);

/// output[c] = scale x the fold of column c.
void foldColumns(Fold fold, Rows<const float> input, Extent extent, float scale, float *output);
/// output[r x outputPitch] = scale x the fold of row r.
void foldRows(Fold fold, Rows<const float> input, Extent extent, float scale, Rows<float> output);

/// The same as foldColumns() for rows that lie anywhere. Each further row of the output is for
/// the pixels `step` floats on.
void foldPixels(Fold fold, std::span<const float *const> pixels, int64_t step, float scale,
                Rows<float> output, Extent extent);
/// The sum of the pixels, each times its weight.
void blendPixels(std::span<const float *const> pixels, const float *weights, int64_t channels,
                 float *output);
/// The same for each row of the output, which has an equal share of the offsets and the weights.
void blendAlongRow(const float *input, std::span<const int64_t> offsets, const float *weights,
                   Rows<float> output, Extent extent);

/// Along each row of a dense block.
void softmax(const float *input, float *output, Extent extent);

/// One row of an ops::LayerNorm.
void normalise(const float *input, int64_t columns, float epsilon, const float *gains,
               const float *shifts, float *output);

} // namespace onnxinfer::cpu
