#version 450
// A region of a frame -> a picture in a tensor, in the steps of engine/vision/converter.cpp.
#include "invocation.glsl"
#include "numbers.glsl"

const uint kGray = 0;
const uint kYuv = 2;

// The frame's samples.
CONSTANT(1) uint kModel = 0;
CONSTANT(2) bool kWide = false;
CONSTANT(3) bool kBigEndian = false;
CONSTANT(4) uint kMask = 0;
CONSTANT(5) float kLevelGain = 1;
CONSTANT(6) float kLevelBias = 0;
CONSTANT(7) float kChromaZero = 0;
CONSTANT(8) float kRedFromV = 0;
CONSTANT(9) float kGreenFromU = 0;
CONSTANT(10) float kGreenFromV = 0;
CONSTANT(11) float kBlueFromU = 0;
// These three have a byte for each component, from the least significant.
CONSTANT(12) uint kSampleStrides = 0;
CONSTANT(13) uint kSubsampleX = 0;
CONSTANT(14) uint kSubsampleY = 0;

// The tensor's values.
CONSTANT(15) bool kTransposed = false;
CONSTANT(16) bool kLuma = false;
CONSTANT(17) bool kBgr = false;
CONSTANT(18) uint kChannels = 3;
CONSTANT(19) bool kInterleaved = false;
CONSTANT(20) uint kBits = 32;
CONSTANT(21) bool kFloat = true;
CONSTANT(22) float kLowest = 0;
CONSTANT(23) float kHighest = 0;

layout(binding = 0) writeonly buffer Tensor { uint tensor[]; };
layout(binding = 1) readonly buffer Frame { uint frame[]; };

// Pairs are along the frame's stored x and y, apart from `size`.
layout(push_constant) uniform Parameters {
    uvec3 firstSamples;
    uint firstWord;
    uvec3 rowStrides;
    float padValue;
    vec4 gain;
    vec4 bias;
    uvec2 size;
    // The tensor pixels that show the picture.
    ivec2 start;
    ivec2 count;
    // The region, and the centres of those pixels from its corner.
    ivec2 origin;
    ivec2 last;
    vec2 firstCentre;
    vec2 stride;
};

uint byteAt(uint address)
{
    return frame[address >> 2] >> (address & 3u) * 8u & 0xffu;
}

uint ofComponent(uint bytes, uint component)
{
    return bytes >> component * 8u & 0xffu;
}

float sampleAt(uvec2 pixel, uint component)
{
    const uint address =
        firstSamples[component] +
        (pixel.y >> ofComponent(kSubsampleY, component)) * rowStrides[component] +
        (pixel.x >> ofComponent(kSubsampleX, component)) * ofComponent(kSampleStrides, component);
    uint word = byteAt(address);
    if (kWide)
        word = kBigEndian ? word << 8 | byteAt(address + 1) : word | byteAt(address + 1) << 8;
    return float(word & kMask);
}

// Red, green and blue in 0..255.
vec3 colorAt(int x, int y)
{
    const uvec2 pixel = uvec2(origin + ivec2(x, y));
    vec3 color = vec3(sampleAt(pixel, 0) * kLevelGain + kLevelBias);
    if (kModel != kGray) {
        const vec2 others = vec2(sampleAt(pixel, 1), sampleAt(pixel, 2));
        const vec2 uv = others - kChromaZero;
        if (kModel == kYuv)
            color += vec3(uv.y * kRedFromV, uv.x * kGreenFromU + uv.y * kGreenFromV,
                          uv.x * kBlueFromU);
        else
            color.gb = others * kLevelGain + kLevelBias;
    }
    return clamp(color, 0, 255);
}

// Unlike mix(), it keeps a flat colour exact.
vec3 blend(vec3 first, vec3 second, float weight)
{
    return first + (second - first) * weight;
}

vec3 resampled(ivec2 index)
{
    const vec2 centre = clamp(firstCentre + vec2(index) * stride, vec2(0), vec2(last));
    const ivec2 near = ivec2(centre);
    const ivec2 far = min(near + 1, last);
    const vec2 weight = centre - vec2(near);
    vec3 color = blend(blend(colorAt(near.x, near.y), colorAt(far.x, near.y), weight.x),
                       blend(colorAt(near.x, far.y), colorAt(far.x, far.y), weight.x), weight.y);
    if (kLuma)
        color = vec3(color.g + (color.r - color.g) * 0.299 + (color.b - color.g) * 0.114);
    if (!kWide)
        color = floor(color + 0.5);
    return kBgr ? color.bgr : color;
}

// The channels of a pixel of the tensor, each in the low bits of a word.
uvec4 valuesOf(uint pixel)
{
    const ivec2 place = ivec2(pixel % size.x, pixel / size.x);
    const ivec2 index = (kTransposed ? place.yx : place) - start;
    vec4 values = vec4(padValue);
    if (all(lessThan(uvec2(index), uvec2(count))))
        values.rgb = resampled(index);
    values = values * gain + bias;

    if (!kFloat)
        return uvec4(ivec4(clamp(roundEven(values), kLowest, kHighest))) & ~0u >> 32 - kBits;
    if (kBits == 32)
        return floatBitsToUint(values);
    values = roundToHalf(values);
    return uvec4(packHalf2x16(vec2(values.r, 0)), packHalf2x16(vec2(values.g, 0)),
                 packHalf2x16(vec2(values.b, 0)), 0);
}

void writePixel(uint pixel, uint area)
{
    if (pixel >= area)
        return;
    const uvec4 values = valuesOf(pixel);
    [[unroll]] for (uint c = 0; c < kChannels; ++c)
        tensor[firstWord + (kInterleaved ? pixel * kChannels + c : c * area + pixel)] = values[c];
}

// Narrower stores are an optional feature, so one invocation makes all the values in a word.
void writeWord(uint number, uint area)
{
    const uint first = number * (32 / kBits);
    if (first >= area * kChannels)
        return;
    uint word = 0;
    [[dont_unroll]] for (uint i = 0; i < 32 / kBits; ++i) {
        const uint value = min(first + i, area * kChannels - 1);
        const uint pixel = kInterleaved ? value / kChannels : value % area;
        word |= valuesOf(pixel)[kInterleaved ? value % kChannels : value / area] << i * kBits;
    }
    tensor[firstWord + number] = word;
}

void main()
{
    if (kBits == 32)
        writePixel(invocationNumber(), size.x * size.y);
    else
        writeWord(invocationNumber(), size.x * size.y);
}
