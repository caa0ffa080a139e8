// A product in blocks, in float32. Each invocation keeps a tile of rows by vectors in registers.
#version 450
#define UNIT_VECTORS 1
#include "blocks.glsl"

// Neighbouring invocations take neighbouring rows and vectors, which lie in different banks.
const int kRowLanes = kRows / kTileRows;
const int kColumnLanes = kSumUnits / kTileColumns;
const int kSplitUnits = kRowUnits / kSplits;

vec4 sums[kTileRows][kTileColumns];

// The invocation's first vector, its first row and its split.
ivec3 tile()
{
    uint split = gl_LocalInvocationID.x;
    const int column = take(split, kColumnLanes);
    const int row = take(split, kRowLanes);
    return ivec3(column, row, split);
}

void clearSums()
{
    [[unroll]] for (int r = 0; r < kTileRows; ++r) {
        [[unroll]] for (int c = 0; c < kTileColumns; ++c)
            sums[r][c] = vec4(0);
    }
}

void multiplyStage()
{
    const ivec3 own = tile();
    const int rows = own.y * kRowPitch + own.z * kSplitUnits;
    const int terms = kWeightsStart + 4 * own.z * kSplitUnits * kTermPitch + own.x;
    [[unroll]] for (int unit = 0; unit < kSplitUnits; ++unit) {
        vec4 x[kTileRows];
        [[unroll]] for (int r = 0; r < kTileRows; ++r)
            x[r] = uintBitsToFloat(staged[rows + r * kRowLanes * kRowPitch + unit]);
        [[unroll]] for (int i = 0; i < 4; ++i) {
            [[unroll]] for (int c = 0; c < kTileColumns; ++c) {
                const vec4 w =
                    uintBitsToFloat(staged[terms + (4 * unit + i) * kTermPitch + c * kColumnLanes]);
                [[unroll]] for (int r = 0; r < kTileRows; ++r)
                    sums[r][c] = fma(vec4(x[r][i]), w, sums[r][c]);
            }
        }
    }
}

void stageSums()
{
    const ivec3 own = tile();
    const int first = (own.z * kRows + own.y) * kSumPitch + own.x;
    [[unroll]] for (int r = 0; r < kTileRows; ++r) {
        [[unroll]] for (int c = 0; c < kTileColumns; ++c)
            staged[first + r * kRowLanes * kSumPitch + c * kColumnLanes] =
                floatBitsToUint(sums[r][c]);
    }
}
