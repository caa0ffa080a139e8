#version 450
// A region of a frame -> a picture in a tensor, in the steps of engine/vision/convert/converter.cpp.
#include "invocation.glsl"
#include "numbers.glsl"
#include "tone_map.glsl"

const uint kGray = 0;
const uint kYuv = 2;
const uint kBilinear = 0;
const uint kBicubic = 2;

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
CONSTANT(24) uint kResize = 0;

// The frame's light.
CONSTANT(25) bool kMapsTones = false;
CONSTANT(26) uint kTransfer = 0;
// The matrix to BT.709 keeps white, so its diagonal follows from these.
CONSTANT(27) float kRedFromGreen = 0;
CONSTANT(28) float kRedFromBlue = 0;
CONSTANT(29) float kGreenFromRed = 0;
CONSTANT(30) float kGreenFromBlue = 0;
CONSTANT(31) float kBlueFromRed = 0;
CONSTANT(32) float kBlueFromGreen = 0;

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
    // The stored pixels that may be read, and the centres of the tensor's from their corner.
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

vec3 inChannels(vec3 color)
{
    if (kLuma)
        return vec3(color.g + (color.r - color.g) * 0.299 + (color.b - color.g) * 0.114);
    return kBgr ? color.bgr : color;
}

// Tones are mapped after the resize, and from red, green and blue.
vec3 asResized(vec3 color)
{
    return kMapsTones ? color : inChannels(color);
}

vec3 rounded(vec3 color)
{
    return kWide ? color : floor(color + 0.5);
}

vec3 interpolated(vec2 position)
{
    const vec2 centre = clamp(position, vec2(0), vec2(last));
    const ivec2 near = ivec2(centre);
    const ivec2 far = min(near + 1, last);
    const vec2 weight = centre - vec2(near);
    return asResized(
        blend(blend(colorAt(near.x, near.y), colorAt(far.x, near.y), weight.x),
              blend(colorAt(near.x, far.y), colorAt(far.x, far.y), weight.x), weight.y));
}

// A triangle, or the Catmull-Rom spline.
float weightAt(float away)
{
    if (kResize != kBicubic)
        return max(1 - away, 0);
    const float beyond = min(away - 2, 0);
    return away < 1 ? 1 + away * away * (1.5 * away - 2.5) : 0.5 * (1 - away) * beyond * beyond;
}

// `sum` has the total weight for its last component.
vec3 levelsOf(vec4 sum)
{
    return rounded(clamp(sum.rgb / sum.a, 0, 255));
}

// As Pillow: across the upright picture, to grey levels, and then down. Pairs are upright here.
vec3 filtered(vec2 position)
{
    const ivec2 edge = kTransposed ? last.yx : last;
    const vec2 centre = clamp(kTransposed ? position.yx : position, vec2(-0.5), vec2(edge) + 0.5);
    const vec2 spread = max(abs(kTransposed ? stride.yx : stride), 1);
    const vec2 reach = (kResize == kBicubic ? 2 : 1) * spread;
    const ivec2 from = max(ivec2(ceil(centre - reach)), 0);
    const ivec2 to = min(ivec2(centre + reach), edge);

    vec4 sum = vec4(0);
    for (int y = from.y; y <= to.y; ++y) {
        vec4 row = vec4(0);
        for (int x = from.x; x <= to.x; ++x) {
            const vec3 color = asResized(kTransposed ? colorAt(y, x) : colorAt(x, y));
            row += vec4(color, 1) * weightAt(abs(x - centre.x) / spread.x);
        }
        sum += vec4(levelsOf(row), 1) * weightAt(abs(y - centre.y) / spread.y);
    }
    return levelsOf(sum);
}

vec3 resampled(ivec2 index)
{
    const vec2 position = firstCentre + vec2(index) * stride;
    const vec3 color = kResize == kBilinear ? interpolated(position) : filtered(position);
    if (!kMapsTones)
        return rounded(color);
    const mat3 toBt709 = mat3(1 - kRedFromGreen - kRedFromBlue, kRedFromGreen, kRedFromBlue,
                              kGreenFromRed, 1 - kGreenFromRed - kGreenFromBlue, kGreenFromBlue,
                              kBlueFromRed, kBlueFromGreen, 1 - kBlueFromRed - kBlueFromGreen);
    return rounded(inChannels(toneMapped(color, kTransfer, toBt709)));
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
