// Depthwise convolution and pooling. The source is packed, as are the weights: [taps, channel].
//
// An invocation computes a run of pixels in a row, and reads each pixel under them once.
#version 450
#include "layer.glsl"

LAYER_CONSTANT(0) int kKind = 0;
LAYER_CONSTANT(1) int kRunPixels = 1;
// The taps that are taken together: a row of the window, or one.
LAYER_CONSTANT(2) int kRunTaps = 1;

// As Sliding.
const int kLargest = 0, kAverage = 1, kWeighted = 2;
const int kRunColumns = (kRunPixels - 1) * kStride2 + kRunTaps;

void main()
{
    Index runs = shape();
    const int width = runs.outer.w;
    runs.outer.w = (width + kRunPixels - 1) / kRunPixels;
    Index position;
    if (!locate(invocationNumber(), runs, position))
        return;
    position.outer.w *= kRunPixels;

    const Adjustment adjustment = adjustmentAt(position.inner);
    vec4 sums[kRunPixels];
    float counts[kRunPixels];
    [[unroll]] for (int p = 0; p < kRunPixels; ++p) {
        sums[p] = vec4(kKind == kLargest ? -INFINITY : 0);
        counts[p] = 0;
    }

    for (int tap = 0; tap < kTaps; tap += kRunTaps) {
        vec4 w[kRunTaps];
        [[unroll]] for (int t = 0; t < kRunTaps && kKind == kWeighted; ++t)
            w[t] = weightsPacked(weightsAt(Index(ivec4(0, 0, 0, tap + t), position.inner)) >> 2);

        [[unroll]] for (int column = 0; column < kRunColumns; ++column) {
            const ivec4 pixel =
                pixelUnder(position.outer, placeInWindow(tap)) + ivec4(0, 0, 0, column);
            // A run may overhang a source that has no padding.
            const bool inside = isInside(pixel) && pixel.w < lengthOf(kSourceSize2);
            vec4 x =
                asRead(sourcePacked(inside ? sourceAt(Index(pixel, position.inner)) >> 2 : 0));
            if (!inside)
                x = vec4(kKind == kLargest ? -INFINITY : 0);
            [[unroll]] for (int p = 0; p < kRunPixels; ++p) {
                const int t = column - p * kStride2;
                if (t < 0 || t >= kRunTaps)
                    continue;
                sums[p] = kKind == kWeighted  ? fma(x, w[t], sums[p])
                          : kKind == kLargest ? maximum(x, sums[p])
                                              : sums[p] + x;
                counts[p] += float(inside);
            }
        }
    }

    [[unroll]] for (int p = 0; p < kRunPixels; ++p, ++position.outer.w) {
        if (width % kRunPixels == 0 || position.outer.w < width)
            finish(position, adjustment, addedAt(position),
                   kKind == kAverage ? sums[p] / counts[p] : sums[p]);
    }
}
