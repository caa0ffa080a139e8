// Convolution, and so matrix products, whose batch is the groups. The source and the weights are
// packed. The weights are [taps, group, channel, filter], or else in octets for matrices.comp:
// [group, octet, filter, 8], where each tap's channels are padded to whole octets.
//
// An invocation keeps a tile of pixels by filters in registers. Where that would leave a GPU idle,
// several share a tile, each summing over some of the channels.
//
// With HALF_ARITHMETIC, which doubles many GPUs' rate, both operands are float16 and so are short
// sums of their products. Those are added up in float32, so a long sum does not stall.
#version 450
#ifdef HALF_ARITHMETIC
#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require
#endif
#include "layer.glsl"

// The whole vectors of channels.
LAYER_CONSTANT(0) int kChannelVectors = 1;
LAYER_CONSTANT(1) int kTilePixels = 1;
LAYER_CONSTANT(2) int kTileVectors = 1;
// Neighbouring invocations that read the same pixels.
LAYER_CONSTANT(3) int kFilterLanes = 1;
LAYER_CONSTANT(4) int kSplits = 1;
// The vectors of channels that are read ahead. It divides each split's share of them.
LAYER_CONSTANT(5) int kUnrolled = 1;
LAYER_CONSTANT(6) bool kWeightsAreInOctets = false;
LAYER_CONSTANT(7) int kLastChannels = 0;

const int kTile = kTilePixels * kTileVectors;
const int kLanes = int(kGroupSize) / kSplits;

shared vec4 partial[kSplits > 1 ? kTile * int(kGroupSize) : 1];

// The vectors of channels in a short sum.
const int kShortSum = 8;

vec4 sums[kTile];

#ifdef HALF_ARITHMETIC
#define Terms f16vec4
Terms shortSums[kTile];

Terms termsIn(uvec2 bits)
{
    return Terms(unpackFloat2x16(bits.x), unpackFloat2x16(bits.y));
}

#define sourceTerms(vector) termsIn(sourceHalves[vector])
#define weightsTerms(vector) termsIn(weightsHalves[vector])

void settleShortSums()
{
    [[unroll]] for (int i = 0; i < kTile; ++i) {
        sums[i] += vec4(shortSums[i]);
        shortSums[i] = Terms(0);
    }
}
#else
#define Terms vec4
#define shortSums sums
#define sourceTerms(vector) asRead(sourcePacked(vector))
#define weightsTerms weightsPacked
#define settleShortSums()
#endif

// Where the weights of a tap begin, for a vector of filters. It counts vectors.
int weightsOf(int tap, int group, int vector)
{
    const int octets = (4 * lengthOf(kChannelVectors) + kLastChannels + 7) / 8;
    if (kWeightsAreInOctets)
        return weightsAt(Index(ivec4(0, 0, group, tap * octets), ivec2(4 * vector, 0))) >> 2;
    return (weightsAt(Index(ivec4(0, 0, tap, group), ivec2(0))) >> 2) + vector;
}

// Those of channel `c` in vector `channel`.
Terms weightsFrom(int first, int channel, int c)
{
    if (!kWeightsAreInOctets)
        return weightsTerms(first + (4 * channel + c) * (lengthOf(weightsStrides4) / 4));
    const int at = first + (channel >> 1) * (lengthOf(weightsStrides3) / 4) + (channel & 1);
    return Terms(weightsTerms(at)[c], weightsTerms(at + 2)[c], weightsTerms(at + 4)[c],
                 weightsTerms(at + 6)[c]);
}

// Adds the products of `count` channels from vector `channel` on.
void accumulate(int pixels[kTilePixels], int filters[kTileVectors], int channel, const int count)
{
    Terms x[kTilePixels];
    [[unroll]] for (int p = 0; p < kTilePixels; ++p) {
        x[p] = sourceTerms((kIsPadded ? max(pixels[p], 0) : pixels[p]) + channel);
        if (kIsPadded && pixels[p] < 0)
            x[p] = Terms(0);
    }
    [[unroll]] for (int c = 0; c < count; ++c) {
        [[unroll]] for (int v = 0; v < kTileVectors; ++v) {
            const Terms w = weightsFrom(filters[v], channel, c);
            [[unroll]] for (int p = 0; p < kTilePixels; ++p) {
                const int i = p * kTileVectors + v;
                shortSums[i] = fma(Terms(x[p][c]), w, shortSums[i]);
            }
        }
    }
}

void sumOverWindow(int firstPixel, int group, int firstVector, int split)
{
    [[unroll]] for (int i = 0; i < kTile; ++i) {
        sums[i] = vec4(0);
        shortSums[i] = Terms(0);
    }
    ivec4 corners[kTilePixels];
    [[unroll]] for (int p = 0; p < kTilePixels; ++p)
        corners[p] = pixelOf(firstPixel + p);

    uint trips = 0;
    [[dont_unroll]] for (int tap = 0; tap < kTaps; ++tap) {
        int pixels[kTilePixels];
        [[unroll]] for (int p = 0; p < kTilePixels; ++p) {
            const ivec4 pixel = pixelUnder(corners[p], placeInWindow(tap));
            pixels[p] = isInside(pixel) ? sourceAt(Index(pixel, ivec2(group, 0))) >> 2 : -1;
        }
        int filters[kTileVectors];
        [[unroll]] for (int v = 0; v < kTileVectors; ++v)
            filters[v] = weightsOf(tap, group, min(firstVector + v, filterVectors() - 1));
        [[dont_unroll]] for (int channel = split; channel < lengthOf(kChannelVectors);
                             channel += kSplits * kUnrolled) {
            [[unroll]] for (int i = 0; i < kUnrolled; ++i)
                accumulate(pixels, filters, channel + i * kSplits, 4);
            if (++trips % (kShortSum / kUnrolled) == 0)
                settleShortSums();
        }
        if (kLastChannels != 0 && split == kSplits - 1) {
            accumulate(pixels, filters, lengthOf(kChannelVectors), kLastChannels);
            settleShortSums();
        }
    }
    settleShortSums();
}

vec4 sumOfSplits(int entry, int lane)
{
    vec4 sum = vec4(0);
    for (int split = 0; split < kSplits; ++split)
        sum += partial[entry * int(kGroupSize) + split * kLanes + lane];
    return sum;
}

void main()
{
    const int lane = int(gl_LocalInvocationID.x) % kLanes;
    const int split = kSplits > 1 ? int(gl_LocalInvocationID.x) / kLanes : 0;
    uint number = groupNumber() * uint(kLanes) + uint(lane);
    const int filterLanes = lengthOf(kFilterLanes);
    const int filterLane = take(number, filterLanes);
    const int firstPixel =
        take(number, (pixelCount() + kTilePixels - 1) / kTilePixels) * kTilePixels;
    const int filterTiles = (filterVectors() + kTileVectors - 1) / kTileVectors;
    const int firstVector =
        (take(number, filterTiles / filterLanes) * filterLanes + filterLane) * kTileVectors;
    const int group = take(number, lengthOf(shape4));
    const bool isSpare = number != 0;
    if (kSplits == 1 && isSpare)
        return;

    sumOverWindow(firstPixel, group, firstVector, split);
    if (kSplits > 1) {
        [[unroll]] for (int i = 0; i < kTile; ++i)
            partial[i * int(kGroupSize) + int(gl_LocalInvocationID.x)] = sums[i];
        barrier();
    }

    Adjustment adjustments[kTileVectors];
    [[unroll]] for (int v = 0; v < kTileVectors; ++v)
        adjustments[v] = adjustmentAt(ivec2(group, 4 * min(firstVector + v, filterVectors() - 1)));
    [[unroll]] for (int i = split; i < kTile; i += kSplits) {
        const int pixel = firstPixel + i / kTileVectors;
        const int vector = firstVector + i % kTileVectors;
        if (isSpare || (pixelCount() % kTilePixels != 0 && pixel >= pixelCount()) ||
            (filterVectors() % kTileVectors != 0 && vector >= filterVectors()))
            continue;
        const Index position = Index(pixelOf(pixel), ivec2(group, 4 * vector));
        finish(position, adjustments[i % kTileVectors], addedAt(position),
               kSplits == 1 ? sums[i] : sumOfSplits(i, lane));
    }
}
