// softmax(queries x keys) x values, with no matrix of scores in memory. The operands are packed,
// and all three are [batch..., row, channel].
//
// A team of kLanes invocations takes four queries, one in each component of its vectors, through
// the keys a block at a time. It keeps the largest score so far, and scales its sums down as that
// rises. Where a GPU would idle, several teams divide the blocks and join their sums at the end.
#version 450
#include "operands.glsl"

INPUT(queries, 1)
INPUT(keys, 2)
INPUT(values, 3)

OWN_CONSTANT(0) int kKeys = 1;
OWN_CONSTANT(1) int kChannels = 4;
// Each scores four keys of a block, and sums one vector of the values.
OWN_CONSTANT(2) int kLanes = 4;
OWN_CONSTANT(3) int kSplits = 1;

const int kBlock = 4 * kLanes;
const int kBlocks = (kKeys + kBlock * kSplits - 1) / (kBlock * kSplits);
// Finite, so that a team with no keys has a weight of zero and not NaN.
const float kLowest = -3.402823e38;

shared vec4 peaks[kGroupSize];
shared vec4 totals[kGroupSize];
// Each key's shares, and at the end each invocation's sums.
shared vec4 shares[4 * kGroupSize];

ivec4 batch;
int firstQuery;

vec4 exponential(vec4 x)
{
    return keepNan(x, exp(x));
}

// Adds the products of `count` channels. Column k of `scores` is for the key firstKey + k * kLanes.
void addProducts(inout mat4 scores, int firstKey, int channel, const int count)
{
    const bvec4 exists = lessThan(ivec4(0, 1, 2, 3), ivec4(count));
    mat4 rows;
    [[unroll]] for (int q = 0; q < 4; ++q) {
        const Index position = Index(batch, ivec2(min(firstQuery + q, shape4 - 1), channel));
        rows[q] = where(exists, queriesPacked(queriesAt(position) >> 2), vec4(0));
    }
    [[unroll]] for (int k = 0; k < 4; ++k) {
        const Index position = Index(batch, ivec2(min(firstKey + k * kLanes, kKeys - 1), channel));
        scores[k] += where(exists, keysPacked(keysAt(position) >> 2), vec4(0)) * rows;
    }
}

mat4 scoresFrom(int firstKey)
{
    mat4 scores = mat4(0);
    for (int channel = 0; channel + 4 <= kChannels; channel += 4)
        addProducts(scores, firstKey, channel, 4);
    if (kChannels % 4 != 0)
        addProducts(scores, firstKey, kChannels / 4 * 4, kChannels % 4);
    return scores;
}

void main()
{
    const int self = int(gl_LocalInvocationID.x);
    uint number = invocationNumber();
    const int lane = take(number, kLanes);
    const int split = take(number, kSplits);
    const int column = 4 * (take(number, (shape5 + kBlock - 1) / kBlock) * kLanes + lane);
    firstQuery = 4 * take(number, fours(shape4));
    batch = takeOuter(number, shape().outer);
    const int team = self - lane;
    const int firstValue = valuesAt(Index(batch, ivec2(0, min(column, 4 * fours(shape5) - 4))));

    vec4 peak = vec4(kLowest);
    vec4 total = vec4(0);
    mat4 sums = mat4(0); // A column for each query.
    [[dont_unroll]] for (int block = 0; block < kBlocks; ++block) {
        const int start = (block * kSplits + split) * kBlock;
        const mat4 scores = scoresFrom(start + lane);
        // Past the last key it repeats, which leaves the largest score as it is.
        peaks[self] = max(max(scores[0], scores[1]), max(scores[2], scores[3]));
        barrier();

        const vec4 before = peak;
        for (int other = 0; other < kLanes; ++other)
            peak = max(peak, peaks[team + other]);
        const vec4 decay = exponential(before - peak);
        total *= decay;
        [[unroll]] for (int k = 0; k < 4; ++k) {
            const int key = lane + k * kLanes;
            const vec4 share = start + key < kKeys ? exponential(scores[k] - peak) : vec4(0);
            shares[4 * team + key] = share;
            total += share;
            sums[k] *= decay[k];
        }
        barrier();

        [[dont_unroll]] for (int first = 0; first < kBlock; first += 8) {
            [[unroll]] for (int i = 0; i < 8; ++i) {
                const int key = start + first + i;
                const vec4 value =
                    valuesPacked((firstValue + min(key, kKeys - 1) * valuesStrides4) >> 2);
                sums += outerProduct(key < kKeys ? value : vec4(0), shares[4 * team + first + i]);
            }
        }
    }

    barrier();
    peaks[self] = peak;
    barrier();
    const int firstTeam = team - split * kLanes;
    vec4 highest = peak;
    for (int other = 0; other < kSplits; ++other)
        highest = max(highest, peaks[firstTeam + other * kLanes]);
    const vec4 weight = exponential(peak - highest);
    totals[self] = total * weight;
    [[unroll]] for (int q = 0; q < 4; ++q)
        shares[q * int(kGroupSize) + self] = sums[q] * weight[q];
    barrier();

    total = vec4(0);
    for (int other = 0; other < kSplits * kLanes; ++other)
        total += totals[firstTeam + other];
    for (int q = split; q < 4 && firstQuery + q < shape4 && column < shape5 && number == 0;
         q += kSplits) {
        vec4 sum = vec4(0);
        for (int other = 0; other < kSplits; ++other)
            sum += shares[q * int(kGroupSize) + firstTeam + other * kLanes + lane];
        store(Index(batch, ivec2(firstQuery + q, column)), sum / total[q]);
    }
}
