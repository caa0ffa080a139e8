// A product in blocks of pixels by filters, one for each workgroup. Its terms, which are the
// channels of each tap in turn, pass through shared memory a stage at a time, and the next stage is
// fetched while the last is multiplied. The operands are as in product.comp.
//
// Shared memory is counted in units of 16 bytes. A shader that includes this defines UNIT_VECTORS,
// 1 for float32 there and 2 for float16, and the three functions that are only declared here.
#include "layer.glsl"

LAYER_CONSTANT(0) int kChannels = 4;
LAYER_CONSTANT(1) int kRows = 8;
LAYER_CONSTANT(2) int kColumns = 8;
// The terms in a stage, and the parts of the workgroup that divide them.
LAYER_CONSTANT(3) int kDepth = 8;
LAYER_CONSTANT(4) int kSplits = 1;
LAYER_CONSTANT(5) int kTileRows = 1;
LAYER_CONSTANT(6) int kTileColumns = 1;
LAYER_CONSTANT(7) int kSharedUnits = 1;
// Whether each pair of vectors lies together, at a multiple of eight elements.
LAYER_CONSTANT(8) bool kSourceHasPairs = false;
LAYER_CONSTANT(9) bool kWeightsHavePairs = false;
#define BLOCKS_CONSTANT(number) LAYER_CONSTANT(10 + number)

// It holds the source by rows and then the weights by terms; at the end, each split's sums by rows.
// An odd pitch spreads a column over the banks.
shared uvec4 staged[kSharedUnits];
const int kUnit = 4 * UNIT_VECTORS;
const int kRowUnits = kDepth / kUnit, kRowPitch = kRowUnits | 1;
const int kTermUnits = kColumns / kUnit, kTermPitch = kTermUnits | 1;
const int kWeightsStart = kRows * kRowPitch;
const int kSumUnits = kColumns / 4, kSumPitch = kSumUnits | 1;

void clearSums();
void multiplyStage();
void stageSums();

const int kChannelVectors = (kChannels + 3) / 4;
const int kTerms = 4 * kTaps * kChannelVectors;
const int kStages = (kTerms + kDepth - 1) / kDepth;

// An invocation's share of one of those tables is a column, in one row for each pass.
#define SHARE(name, rows, columns)                                                                 \
    const int name##Step = int(kGroupSize) / columns;                                              \
    const int name##Passes = (rows + name##Step - 1) / name##Step;                                 \
    int name##Column()                                                                             \
    {                                                                                              \
        return int(gl_LocalInvocationID.x % uint(columns));                                        \
    }                                                                                              \
    int name##Row(int pass)                                                                        \
    {                                                                                              \
        return int(gl_LocalInvocationID.x / uint(columns)) + pass * name##Step;                    \
    }                                                                                              \
    bool name##Has(int pass)                                                                       \
    {                                                                                              \
        return (int(kGroupSize) % columns == 0 || name##Row(0) < name##Step) &&                    \
               ((pass + 1) * name##Step <= rows || name##Row(pass) < rows);                        \
    }

SHARE(sourceShare, kRows, kRowUnits)
SHARE(weightsShare, kDepth, kTermUnits)
SHARE(sumsShare, kRows, kSumUnits)

int firstPixel;
int firstFilter;
int group;

// The first pixel of each pass's window.
ivec4 corners[sourceSharePasses];
// The next stage, as it was read: converting it any sooner would wait for memory.
uvec4 heldSource[sourceSharePasses][UNIT_VECTORS];
uvec4 heldWeights[weightsSharePasses][UNIT_VECTORS];

const bool kReadsSourcePairs = UNIT_VECTORS == 2 && kSourceHasPairs && sourceType == kFloat16;
const bool kReadsWeightPairs = UNIT_VECTORS == 2 && kWeightsHavePairs && weightsType == kFloat16;

int sourceVector(int stage, int v)
{
    return stage * (kDepth / 4) + sourceShareColumn() * UNIT_VECTORS + v;
}

void fetchSource(int stage)
{
    const vec2 zero = vec2(kSourceZero);
    const uint padding = sourceType == kFloat32 ? floatBitsToUint(zero.x) : packHalf2x16(zero);
    [[unroll]] for (int v = 0; v < (kReadsSourcePairs ? 1 : UNIT_VECTORS); ++v) {
        uint tap = uint(sourceVector(stage, v));
        const int channel = 4 * take(tap, kChannelVectors);
        const ivec4 shift = ivec4(0, placeInWindow(kTaps == 1 ? 0 : int(tap)) * kDilation);
        const int beyond = distanceTo(Index(shift, ivec2(group, channel)), sourceStrides());
        [[unroll]] for (int p = 0; p < sourceSharePasses; ++p) {
            heldSource[p][v] = uvec4(padding);
            if (sourceShareHas(p) && (kTerms % kDepth == 0 || tap < kTaps) &&
                isInside(corners[p] + shift))
                heldSource[p][v] =
                    sourceBits(sourceAt(Index(corners[p], ivec2(0))) + beyond, kReadsSourcePairs);
        }
    }
}

void fetchWeights(int stage)
{
    const bool tapsAdjoin =
        kChannels % 4 == 0 && (kTaps == 1 || weightsStrides2 == kChannels * weightsStrides4);
    [[unroll]] for (int p = 0; p < weightsSharePasses; ++p) {
        const int term = stage * kDepth + weightsShareRow(p);
        uint tap = uint(term);
        const int channel = take(tap, 4 * kChannelVectors);
        const int row = tapsAdjoin ? weightsAt(Index(ivec4(0, 0, 0, group), ivec2(term, 0)))
                                   : weightsAt(Index(ivec4(0, 0, tap, group), ivec2(channel, 0)));
        const bool exists = weightsShareHas(p) && (kTerms % kDepth == 0 || term < kTerms) &&
                            (kChannels % 4 == 0 || channel < kChannels);
        [[unroll]] for (int v = 0; v < (kReadsWeightPairs ? 1 : UNIT_VECTORS); ++v) {
            const int column = firstFilter + weightsShareColumn() * kUnit + 4 * v;
            heldWeights[p][v] = uvec4(0);
            if (exists && (shape5 % kColumns == 0 || column < shape5))
                heldWeights[p][v] = weightsBits(row + column, kReadsWeightPairs);
        }
    }
}

// A source vector of which only the first `count` elements mean anything, as it is staged.
uvec4 asStaged(uvec4 bits, int count)
{
    const uint low = 0xffffu;
    if (sourceType == kFloat16 && UNIT_VECTORS == 2 && kSourceZero == 0)
        return bits & uvec4(count > 1 ? ~0u : low, count > 3 ? ~0u : count > 2 ? low : 0, 0, 0);
    const bvec4 exists = lessThan(ivec4(0, 1, 2, 3), ivec4(count));
    const vec4 values = where(exists, asRead(fromBits(sourceType, bits)), vec4(0));
    return UNIT_VECTORS == 1 ? floatBitsToUint(values) : uvec4(toHalves(values), 0, 0);
}

void stash(int stage)
{
    [[unroll]] for (int p = 0; p < sourceSharePasses; ++p) {
        uvec4 unit;
        [[unroll]] for (int v = 0; v < UNIT_VECTORS; ++v) {
            const bool isLast = uint(sourceVector(stage, v) + 1) % uint(kChannelVectors) == 0;
            const uvec4 vector =
                asStaged(kReadsSourcePairs && v == 1 ? heldSource[p][0].zwzw : heldSource[p][v],
                         kChannels % 4 != 0 && isLast ? kChannels % 4 : 4);
            unit = v == 0 ? vector : uvec4(unit.xy, vector.xy);
        }
        if (sourceShareHas(p))
            staged[sourceShareRow(p) * kRowPitch + sourceShareColumn()] = unit;
    }
    [[unroll]] for (int p = 0; p < weightsSharePasses; ++p) {
        uvec4 unit = heldWeights[p][0];
        if (UNIT_VECTORS == 1)
            unit = floatBitsToUint(fromBits(weightsType, unit));
        else if (!kReadsWeightPairs)
            unit.zw = heldWeights[p][UNIT_VECTORS - 1].xy;
        if (weightsShareHas(p))
            staged[kWeightsStart + weightsShareRow(p) * kTermPitch + weightsShareColumn()] = unit;
    }
}

void main()
{
    uint number = groupNumber();
    firstFilter = take(number, (shape5 + kColumns - 1) / kColumns) * kColumns;
    firstPixel = take(number, (kPixels + kRows - 1) / kRows) * kRows;
    group = take(number, shape4);
    if (number != 0)
        return;

    [[unroll]] for (int p = 0; p < sourceSharePasses; ++p)
        corners[p] = pixelUnder(pixelOf(firstPixel + sourceShareRow(p)), ivec3(0));
    const int column = firstFilter + 4 * sumsShareColumn();
    const ivec2 channel = ivec2(group, min(column, 4 * (kFilterVectors - 1)));
    const Adjustment adjustment = adjustmentAt(channel);

    clearSums();
    fetchSource(0);
    fetchWeights(0);
    [[dont_unroll]] for (int stage = 0; stage < kStages; ++stage) {
        stash(stage);
        barrier();
        if (stage + 1 < kStages) {
            fetchSource(stage + 1);
            fetchWeights(stage + 1);
        }
        multiplyStage();
        barrier();
    }

    vec4 residuals[sumsSharePasses];
    [[unroll]] for (int p = 0; p < sumsSharePasses; ++p)
        residuals[p] = addedAt(Index(pixelOf(firstPixel + sumsShareRow(p)), channel));
    stageSums();
    barrier();
    [[unroll]] for (int p = 0; p < sumsSharePasses; ++p) {
        const int row = sumsShareRow(p);
        if (!sumsShareHas(p) || (kPixels % kRows != 0 && firstPixel + row >= kPixels) ||
            (shape5 % kColumns != 0 && column >= shape5))
            continue;
        vec4 sum = vec4(0);
        [[unroll]] for (int split = 0; split < kSplits; ++split)
            sum += uintBitsToFloat(staged[(split * kRows + row) * kSumPitch + sumsShareColumn()]);
        finish(Index(pixelOf(firstPixel + row), channel), adjustment, residuals[p], sum);
    }
}
