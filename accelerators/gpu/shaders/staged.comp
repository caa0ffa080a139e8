// A product in blocks, in float32. Each stage passes through shared memory, and the next is fetched
// while it is multiplied. An invocation keeps a tile of rows by vectors in registers.
#version 450
#include "blocks.glsl"

const int kChannelVectors = (kChannels + 3) / 4;
const int kTerms = 4 * kTaps * kChannelVectors;
const int kStages = (kTerms + kDepth - 1) / kDepth;

// `staged` holds the source by rows, and then the weights by terms.
const int kRowVectors = kDepth / 4, kRowPitch = kRowVectors | 1;
const int kWeightsStart = kRows * kRowPitch;
SHARE(sourceShare, kRows, kRowVectors)
SHARE(weightsShare, kDepth, kSumVectors)

// Neighbouring invocations take neighbouring rows and vectors, which lie in different banks.
const int kRowLanes = kRows / kTileRows;
const int kColumnLanes = kSumVectors / kTileColumns;
const int kSplitVectors = kRowVectors / kSplits;

// The first pixel of each pass's window.
ivec4 corners[sourceSharePasses];
// The next stage, as it was read: converting it any sooner would wait for memory.
uvec4 heldSource[sourceSharePasses];
uvec4 heldWeights[weightsSharePasses];
vec4 sums[kTileRows][kTileColumns];

void fetchSource(int stage)
{
    const vec2 zero = vec2(kSourceZero);
    const uint padding = sourceType == kFloat32 ? floatBitsToUint(zero.x) : packHalf2x16(zero);
    uint tap = uint(stage * kRowVectors + sourceShareColumn());
    const int channel = 4 * take(tap, kChannelVectors);
    const ivec4 shift = shiftOf(int(tap));
    const int beyond = distanceTo(Index(shift, ivec2(group, channel)), sourceStrides());
    [[unroll]] for (int p = 0; p < sourceSharePasses; ++p) {
        heldSource[p] = uvec4(padding);
        if (sourceShareHas(p) && (kTerms % kDepth == 0 || tap < kTaps) &&
            isInside(corners[p] + shift))
            heldSource[p] = sourceBits(sourceAt(Index(corners[p], ivec2(0))) + beyond);
    }
}

void fetchWeights(int stage)
{
    const bool tapsAdjoin =
        kChannels % 4 == 0 && (kTaps == 1 || weightsStrides2 == kChannels * weightsStrides4);
    const int column = firstFilter + 4 * weightsShareColumn();
    [[unroll]] for (int p = 0; p < weightsSharePasses; ++p) {
        const int term = stage * kDepth + weightsShareRow(p);
        uint tap = uint(term);
        const int channel = take(tap, 4 * kChannelVectors);
        const int row = tapsAdjoin ? weightsAt(Index(ivec4(0, 0, 0, group), ivec2(term, 0)))
                                   : weightsAt(Index(ivec4(0, 0, tap, group), ivec2(channel, 0)));
        heldWeights[p] = uvec4(0);
        if (weightsShareHas(p) && (kTerms % kDepth == 0 || term < kTerms) &&
            (kChannels % 4 == 0 || channel < kChannels) &&
            (shape5 % kColumns == 0 || column < shape5))
            heldWeights[p] = weightsBits(row + column);
    }
}

void stash(int stage)
{
    const int channel = 4 * int(uint(stage * kRowVectors + sourceShareColumn()) % kChannelVectors);
    [[unroll]] for (int p = 0; p < sourceSharePasses; ++p) {
        if (sourceShareHas(p))
            staged[sourceShareRow(p) * kRowPitch + sourceShareColumn()] =
                asTerms(fromBits(sourceType, heldSource[p]), channel);
    }
    [[unroll]] for (int p = 0; p < weightsSharePasses; ++p) {
        if (weightsShareHas(p))
            staged[kWeightsStart + weightsShareRow(p) * kSumPitch + weightsShareColumn()] =
                fromBits(weightsType, heldWeights[p]);
    }
}

// `own` is the invocation's first vector, its first row and its split.
void multiplyStage(ivec3 own)
{
    const int rows = own.y * kRowPitch + own.z * kSplitVectors;
    const int terms = kWeightsStart + 4 * own.z * kSplitVectors * kSumPitch + own.x;
    [[unroll]] for (int vector = 0; vector < kSplitVectors; ++vector) {
        vec4 x[kTileRows];
        [[unroll]] for (int r = 0; r < kTileRows; ++r)
            x[r] = staged[rows + r * kRowLanes * kRowPitch + vector];
        [[unroll]] for (int i = 0; i < 4; ++i) {
            [[unroll]] for (int c = 0; c < kTileColumns; ++c) {
                const vec4 w = staged[terms + (4 * vector + i) * kSumPitch + c * kColumnLanes];
                [[unroll]] for (int r = 0; r < kTileRows; ++r)
                    sums[r][c] = fma(vec4(x[r][i]), w, sums[r][c]);
            }
        }
    }
}

void sumBlock()
{
    uint split = gl_LocalInvocationID.x;
    const int column = take(split, kColumnLanes);
    const int row = take(split, kRowLanes);

    [[unroll]] for (int p = 0; p < sourceSharePasses; ++p)
        corners[p] = pixelUnder(pixelOf(firstPixel + sourceShareRow(p)), ivec3(0));
    [[unroll]] for (int r = 0; r < kTileRows; ++r) {
        [[unroll]] for (int c = 0; c < kTileColumns; ++c)
            sums[r][c] = vec4(0);
    }

    fetchWeights(0);
    fetchSource(0);
    [[dont_unroll]] for (int stage = 0; stage < kStages; ++stage) {
        stash(stage);
        barrier();
        if (stage + 1 < kStages) {
            fetchWeights(stage + 1);
            fetchSource(stage + 1);
        }
        multiplyStage(ivec3(column, row, split));
        barrier();
    }

    const int first = (int(split) * kRows + row) * kSumPitch + column;
    [[unroll]] for (int r = 0; r < kTileRows; ++r) {
        [[unroll]] for (int c = 0; c < kTileColumns; ++c)
            staged[first + r * kRowLanes * kSumPitch + c * kColumnLanes] = sums[r][c];
    }
}
