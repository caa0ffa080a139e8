// Vectorised loops over rows of bytes, which give exactly what the operators of ops/bytes.h do.
// Only a smooth activation is as approximate as it is in floats.
//
// They may read up to kTensorSlack bytes past a row, and write only the row itself.
#pragma once

#include "accelerators/cpu/vector_math.h"
#include "engine/ops/integer_conv.h"

namespace onnxinfer::cpu {

using ByteRows = Rows<const uint8_t>;

void roundToBytes(const ops::Rounding &rounding, Rows<const float> input, Rows<uint8_t> output,
                  Extent extent);
void copyBytes(ByteRows input, Rows<uint8_t> output, Extent extent);
/// Between the same steps as uint8 and as int8. The output may be the input, as in lookUpBytes().
void flipSigns(ByteRows input, Rows<uint8_t> output, Extent extent);
void decodeBytes(ops::Coding coding, ByteRows input, Rows<float> output, Extent extent);
void lookUpBytes(const uint8_t *table, ByteRows input, Rows<uint8_t> output, Extent extent);
void combineBytes(const ops::ByteBinary &op, ByteRows left, ByteRows right, Rows<uint8_t> output,
                  Extent extent);

/// All of an IntegerConv that follows its scales, but for its table. It may overwrite `numbers`.
/// The output has bytes if the layer rounds, and else floats. Its pitch is in bytes.
void finishLayer(const ops::IntegerConv &layer, int64_t firstFilter, Rows<float> numbers,
                 ByteRows residual, Rows<std::byte> output, Extent extent);

/// The input rows under one row of a pool.
struct PoolRows {
    ByteRows pixels;
    Extent extent; ///< In pixels.
    ops::WindowAxis horizontal;
};

// The output's rows are pixels.
void poolLargestBytes(const PoolRows &input, Rows<uint8_t> output, Extent extent);
void poolMeansOfBytes(ops::Coding coding, const PoolRows &input, Rows<float> output, Extent extent);

constexpr int64_t kMostInterleavedRows = 4;
constexpr int64_t kShortestInterleavedRow = 16;

/// Transposes dense blocks of two or more rows.
void interleaveBytes(const uint8_t *input, int64_t blocks, Extent extent, uint8_t *output);

} // namespace onnxinfer::cpu
