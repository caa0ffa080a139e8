// A product in blocks, on a GPU's matrix units: float16 terms and float32 sums. Each subgroup keeps
// a tile of cooperative matrices. The weights are in octets, as product.comp describes them.
//
// Terms go from memory straight into the matrices, as fragments.h explains.
#version 450
#include "matrix_unit.glsl"
#include "blocks.glsl"

// The stages that are on their way from memory at once.
BLOCKS_CONSTANT(0) int kAhead = 1;
// Whether each octet of the source lies at a multiple of eight elements.
BLOCKS_CONSTANT(1) bool kSourceBeginsAtOctets = false;
BLOCKS_CONSTANT(2) int kMatrixRows = 8;
BLOCKS_CONSTANT(3) int kMatrixColumns = 8;
BLOCKS_CONSTANT(4) int kMatrixDepth = 8;
BLOCKS_CONSTANT(5) int kRun = 1;

// As BitWeights.
int weigh(uint weights, int number)
{
    const ivec3 low = (ivec3(number) >> ivec3(0, 1, 2) & 1) *
                      ivec3(uvec3(weights) >> uvec3(0, 4, 8) & 15u);
    const ivec3 high = (ivec3(number) >> ivec3(3, 4, 5) & 1) *
                       ivec3(uvec3(weights) >> uvec3(12, 16, 20) & 15u);
    return low.x + low.y + low.z + high.x + high.y + high.z;
}

// As Fragment.
#define FRAGMENT(name, number)                                                                     \
    BLOCKS_CONSTANT(number) int name##Runs = 1;                                                    \
    BLOCKS_CONSTANT(number + 1) uint name##LineOfLane = 0;                                         \
    BLOCKS_CONSTANT(number + 2) uint name##LineOfRun = 0;                                          \
    BLOCKS_CONSTANT(number + 3) uint name##OctetOfLane = 0;                                        \
    BLOCKS_CONSTANT(number + 4) uint name##OctetOfRun = 0;                                         \
    BLOCKS_CONSTANT(number + 5) uint name##ElementOfRun = 0;                                       \
    BLOCKS_CONSTANT(number + 6) uint name##ElementOfTerm = 0;

FRAGMENT(source, 6)
FRAGMENT(weights, 13)

const bool kReadsOctets = kChannels % 8 == 0 && kSourceBeginsAtOctets && sourceType == kFloat16;
const int kChannelOctets = (kChannels + 7) / 8;
const int kOctets = kTaps * kChannelOctets;
const int kStageOctets = kDepth / 8;
const int kStages = (kOctets + kStageOctets - 1) / kStageOctets;

// For each run that the invocation holds: the first pixel of its window, or its filter's place.
ivec4 corners[kTileRows][sourceRuns];
int filters[kTileColumns][weightsRuns];
uvec4 heldSource[kAhead][kTileRows][sourceRuns];
uvec4 heldWeights[kAhead][kTileColumns][weightsRuns];
SumMatrix sums[kTileRows * kTileColumns];

bool exists(int octet)
{
    return kOctets % kStageOctets == 0 || octet < kOctets;
}

// The terms of eight channels from `channel` on, which lie `at`; or zeros.
uvec4 sourceOctet(bool isThere, int at, int channel)
{
    if (kReadsOctets && kSourceZero == 0)
        return isThere ? sourceVectors[at >> 3] : uvec4(0);

    // Within a branch, converting one octet would hold up the loads of the next.
    at = isThere ? at : 0;
    const bool hasSecond =
        isThere && kChannels > 4 && ((kChannels - 1) % 8 >= 4 || channel + 4 < kChannels);
    const uvec4 first = kReadsOctets ? sourceVectors[at >> 3] : sourceBits(at);
    const uvec4 second = kReadsOctets ? first.zwzw : sourceBits(hasSecond ? at + 4 : at);
    const uvec4 terms = uvec4(toHalves(asTerms(fromBits(sourceType, first), channel)),
                              toHalves(asTerms(fromBits(sourceType, second), channel + 4)));
    return mix(uvec4(0), terms, bvec4(isThere, isThere, hasSecond, hasSecond));
}

// `first` is the subgroup's first octet in the stage.
void fetch(int first, int slot)
{
    const int lane = int(gl_SubgroupInvocationID);
    [[unroll]] for (int run = 0; run < weightsRuns; ++run) {
        const int octet = first + weigh(weightsOctetOfLane, lane) + weigh(weightsOctetOfRun, run);
        [[unroll]] for (int c = 0; c < kTileColumns; ++c) {
            heldWeights[slot][c][run] = uvec4(0);
            if (exists(octet))
                heldWeights[slot][c][run] =
                    weightsVectors[filters[c][run] + octet * (weightsStrides3 / 8)];
        }
    }
    [[unroll]] for (int run = 0; run < sourceRuns; ++run) {
        const int octet = first + weigh(sourceOctetOfLane, lane) + weigh(sourceOctetOfRun, run);
        uint tap = uint(octet);
        const int channel = 8 * (kTaps == 1 ? octet : take(tap, kChannelOctets));
        const ivec4 shift = shiftOf(int(tap));
        const int beyond = distanceTo(Index(shift, ivec2(group, channel)), sourceStrides());
        [[unroll]] for (int r = 0; r < kTileRows; ++r)
            heldSource[slot][r][run] =
                sourceOctet(exists(octet) && isInside(corners[r][run] + shift),
                            sourceAt(Index(corners[r][run], ivec2(0))) + beyond, channel);
    }
}

// Each run's terms from `first` on.
#define FILL(matrix, name, octets, first)                                                          \
    [[unroll]] for (int run = 0; run < name##Runs; ++run) {                                        \
        [[unroll]] for (int term = 0; term < kRun; ++term)                                         \
            matrix[weigh(name##ElementOfRun, run) + weigh(name##ElementOfTerm, term)] =            \
                unpackFloat2x16(octets[run][(first + term) / 2])[(first + term) % 2];              \
    }

void multiply(int slot)
{
    [[unroll]] for (int first = 0; first < 8; first += kRun) {
        WeightMatrix w[kTileColumns];
        [[unroll]] for (int c = 0; c < kTileColumns; ++c)
            FILL(w[c], weights, heldWeights[slot][c], first)
        [[unroll]] for (int r = 0; r < kTileRows; ++r) {
            SourceMatrix x;
            FILL(x, source, heldSource[slot][r], first)
            [[unroll]] for (int c = 0; c < kTileColumns; ++c)
                sums[r * kTileColumns + c] = coopMatMulAdd(x, w[c], sums[r * kTileColumns + c]);
        }
    }
}

void sumBlock()
{
    const int width = kTileColumns * kMatrixColumns, height = kTileRows * kMatrixRows;
    const int lane = int(gl_SubgroupInvocationID);
    uint split = gl_SubgroupID;
    const int column = take(split, kColumns / width) * width;
    const int row = take(split, kRows / height) * height;

    [[unroll]] for (int c = 0; c < kTileColumns; ++c) {
        [[unroll]] for (int run = 0; run < weightsRuns; ++run) {
            const int own = firstFilter + column + c * kMatrixColumns +
                            weigh(weightsLineOfLane, lane) + weigh(weightsLineOfRun, run);
            filters[c][run] = (weightsAt(Index(ivec4(0, 0, group, 0), ivec2(0))) >> 3) +
                              (shape5 % kColumns == 0 ? own : min(own, shape5 - 1));
        }
    }
    [[unroll]] for (int r = 0; r < kTileRows; ++r) {
        [[unroll]] for (int run = 0; run < sourceRuns; ++run) {
            const int own = firstPixel + row + r * kMatrixRows + weigh(sourceLineOfLane, lane) +
                            weigh(sourceLineOfRun, run);
            corners[r][run] = pixelUnder(pixelOf(own), ivec3(0));
        }
    }
    [[unroll]] for (int i = 0; i < kTileRows * kTileColumns; ++i)
        sums[i] = SumMatrix(0.0);

    const int firstOctet = int(split) * (kStageOctets / kSplits);
    [[unroll]] for (int slot = 0; slot < kAhead; ++slot)
        fetch(firstOctet + slot * kStageOctets, slot);
    [[dont_unroll]] for (int first = 0; first < kStages; first += kAhead) {
        [[unroll]] for (int slot = 0; slot < kAhead; ++slot) {
            const int stage = first + slot;
            if (kStages % kAhead == 0 || stage < kStages)
                multiply(slot);
            if (kStages > kAhead && stage + kAhead < kStages)
                fetch(firstOctet + (stage + kAhead) * kStageOctets, slot);
        }
    }

    const int first = (int(split) * kRows + row) * kSumPitch + column / 4;
    [[unroll]] for (int r = 0; r < kTileRows; ++r) {
        [[unroll]] for (int c = 0; c < kTileColumns; ++c)
            coopMatStore(sums[r * kTileColumns + c], staged,
                         first + r * kMatrixRows * kSumPitch + c * kMatrixColumns / 4, kSumPitch,
                         gl_CooperativeMatrixLayoutRowMajor);
    }
}
