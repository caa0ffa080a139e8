// What convolution and pooling share. Positions are [N, depth, height, width, group, channel].
#include "operands.glsl"
#include "functions.glsl"

INPUT(source, 1)
INPUT(weights, 2)
INPUT(bias, 3)
INPUT(scales, 4)
INPUT(residual, 5)

FUNCTION(activation, 0)
FUNCTION(finalActivation, 4)
OWN_CONSTANT(8) bool kHasBias = false;
OWN_CONSTANT(9) bool kHasScales = false;
OWN_CONSTANT(10) bool kHasResidual = false;
OWN_CONSTANT(11) bool kIsPadded = false;

#define AXES_CONSTANT(name, number)                                                                \
    OWN_CONSTANT(number) int name##0 = 1;                                                          \
    OWN_CONSTANT(number + 1) int name##1 = 1;                                                      \
    OWN_CONSTANT(number + 2) int name##2 = 1;                                                      \
    const ivec3 name = ivec3(name##0, name##1, name##2);

AXES_CONSTANT(kSourceSize, 12)
AXES_CONSTANT(kWindow, 15)
AXES_CONSTANT(kStride, 18)
AXES_CONSTANT(kDilation, 21)
AXES_CONSTANT(kPadBefore, 24)
OWN_CONSTANT(27) bool kReadsHalves = false;
// The bytes that stand for zero: taken from the source, and added to the result.
OWN_CONSTANT(28) int kSourceZero = 0;
OWN_CONSTANT(29) int kResultZero = 0;
const int kTaps = kWindow0 * kWindow1 * kWindow2;

#define LAYER_CONSTANT(number) OWN_CONSTANT(30 + number)

int pixelCount()
{
    const ivec4 lengths = shape().outer;
    return lengths.x * lengths.y * lengths.z * lengths.w;
}

int filterVectors()
{
    return fours(lengthOf(shape5));
}

ivec3 placeInWindow(int tap)
{
    uint rest = uint(tap);
    const int column = take(rest, kWindow2);
    const int row = take(rest, kWindow1);
    return ivec3(kWindow0 == 1 ? 0 : rest, row, column);
}

// Whoever overhangs the result repeats its last pixel, and does not store it.
ivec4 pixelOf(int number)
{
    uint rest = uint(min(number, pixelCount() - 1));
    const bool isOneRow = shape0 == 1 && shape1 == 1 && shape2 == 1;
    return isOneRow ? ivec4(0, 0, 0, rest) : takeOuter(rest, shape().outer);
}

// From the source's values as they are stored to the terms of a sum.
vec4 asRead(vec4 values)
{
    if (kSourceZero != 0)
        return values - kSourceZero;
    return kReadsHalves && sourceType == kFloat32 ? roundToHalf(values) : values;
}

// The source's pixel under a tap of the window of the result's `pixel`.
ivec4 pixelUnder(ivec4 pixel, ivec3 tap)
{
    return ivec4(pixel.x, pixel.yzw * kStride - kPadBefore + tap * kDilation);
}

// From the first pixel of a window to this tap's.
ivec4 shiftOf(int tap)
{
    return ivec4(0, placeInWindow(kTaps == 1 ? 0 : tap) * kDilation);
}

bool isInside(ivec4 pixel)
{
    return !kIsPadded || (uint(pixel.y) < uint(lengthOf(kSourceSize0)) &&
                          uint(pixel.z) < uint(lengthOf(kSourceSize1)) &&
                          uint(pixel.w) < uint(lengthOf(kSourceSize2)));
}

// A filter's own values, which all pixels share.
struct Adjustment {
    vec4 bias;
    vec4 scale;
};

Adjustment adjustmentAt(ivec2 channel)
{
    const Index position = Index(ivec4(0), channel);
    return Adjustment(kHasBias ? bias(position) : vec4(0), kHasScales ? scales(position) : vec4(1));
}

vec4 addedAt(Index position)
{
    return kHasResidual ? residual(position) : vec4(0);
}

void finish(Index position, Adjustment adjustment, vec4 added, vec4 sum)
{
    vec4 values = activation((sum + adjustment.bias) * adjustment.scale);
    values = finalActivation(kHasResidual ? values + added : values);
    store(position, kResultZero != 0 ? values + kResultZero : values);
}
