// A product in blocks, on a GPU's matrix units: float16 terms and float32 sums. Each subgroup keeps
// a tile of cooperative matrices. The weights are float16.
#version 450
#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require
#extension GL_KHR_cooperative_matrix : require
#extension GL_KHR_memory_scope_semantics : require
#extension GL_KHR_shader_subgroup_basic : require
#define UNIT_VECTORS 2
#include "blocks.glsl"

BLOCKS_CONSTANT(0) int kMatrixRows = 8;
BLOCKS_CONSTANT(1) int kMatrixColumns = 8;
BLOCKS_CONSTANT(2) int kMatrixDepth = 8;

#define SourceMatrix coopmat<float16_t, gl_ScopeSubgroup, kMatrixRows, kMatrixDepth, gl_MatrixUseA>
#define WeightMatrix                                                                               \
    coopmat<float16_t, gl_ScopeSubgroup, kMatrixDepth, kMatrixColumns, gl_MatrixUseB>
#define SumMatrix                                                                                  \
    coopmat<float, gl_ScopeSubgroup, kMatrixRows, kMatrixColumns, gl_MatrixUseAccumulator>

const int kByRows = gl_CooperativeMatrixLayoutRowMajor;
const int kSplitDepth = kDepth / kSplits;

SumMatrix sums[kTileRows * kTileColumns];

// The subgroup's first column, its first row and its split.
ivec3 tile()
{
    const ivec2 size = ivec2(kTileColumns * kMatrixColumns, kTileRows * kMatrixRows);
    uint split = gl_SubgroupID;
    const int column = take(split, kColumns / size.x);
    const int row = take(split, kRows / size.y);
    return ivec3(ivec2(column, row) * size, split);
}

void clearSums()
{
    [[unroll]] for (int i = 0; i < kTileRows * kTileColumns; ++i)
        sums[i] = SumMatrix(0.0);
}

void multiplyStage()
{
    const ivec3 own = tile();
    const int rows = own.y * kRowPitch + own.z * (kSplitDepth / kUnit);
    const int terms = kWeightsStart + own.z * kSplitDepth * kTermPitch + (own.x >> 3);
    [[unroll]] for (int term = 0; term < kSplitDepth; term += kMatrixDepth) {
        WeightMatrix w[kTileColumns];
        [[unroll]] for (int c = 0; c < kTileColumns; ++c)
            coopMatLoad(w[c], staged, terms + term * kTermPitch + c * kMatrixColumns / kUnit,
                        kTermPitch, kByRows);
        [[unroll]] for (int r = 0; r < kTileRows; ++r) {
            SourceMatrix x;
            coopMatLoad(x, staged, rows + r * kMatrixRows * kRowPitch + term / kUnit, kRowPitch,
                        kByRows);
            [[unroll]] for (int c = 0; c < kTileColumns; ++c)
                sums[r * kTileColumns + c] = coopMatMulAdd(x, w[c], sums[r * kTileColumns + c]);
        }
    }
}

void stageSums()
{
    const ivec3 own = tile();
    const int first = (own.z * kRows + own.y) * kSumPitch + (own.x >> 2);
    [[unroll]] for (int r = 0; r < kTileRows; ++r) {
        [[unroll]] for (int c = 0; c < kTileColumns; ++c)
            coopMatStore(sums[r * kTileColumns + c], staged,
                         first + r * kMatrixRows * kSumPitch + c * kMatrixColumns / 4, kSumPitch,
                         kByRows);
    }
}
