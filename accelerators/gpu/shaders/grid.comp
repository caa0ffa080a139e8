// Samples a picture at computed places. Positions are [N, place, channel].
#version 450
#include "operands.glsl"

INPUT(source, 1) // [N, height, width, channel]
INPUT(places, 2) // [N, place, x and y]

OWN_CONSTANT(0) int kWidth = 1;
OWN_CONSTANT(1) int kHeight = 1;
OWN_CONSTANT(2) bool kIsLinear = true;
OWN_CONSTANT(3) bool kRepeatsBorder = false;
OWN_CONSTANT(4) int kCoordinates = 0;

// As GridSample::Coordinates.
const int kEdges = 0, kCentres = 1;
const ivec2 kSize = ivec2(kWidth, kHeight);

vec4 pixelAt(Index position, ivec2 pixel)
{
    const ivec2 inside = clamp(pixel, ivec2(0), kSize - 1);
    const vec4 values =
        source(Index(ivec4(0, 0, position.outer.w, inside.y), ivec2(inside.x, position.inner.y)));
    return kRepeatsBorder || pixel == inside ? values : vec4(0);
}

void main()
{
    Index position;
    if (!locate(invocationNumber(), shape(), position))
        return;

    const vec4 given = placesLoad(placesAt(Index(position.outer, ivec2(position.inner.x, 0))), 2);
    precise vec2 place = kCoordinates == kEdges     ? ((given.xy + 1) * kSize - 1) / 2
                         : kCoordinates == kCentres ? (given.xy + 1) / 2 * (kSize - 1)
                                                    : given.xy;
    // NaN lies far before the first pixel.
    place = mix(clamp(place, vec2(-2), vec2(kSize + 1)), vec2(-2), isNan(given).xy);

    const ivec2 corner = ivec2(kIsLinear ? floor(place) : roundEven(place));
    const vec2 fraction = kIsLinear ? place - floor(place) : vec2(0);
    vec4 sum = vec4(0);
    [[unroll]] for (int tap = 0; tap < (kIsLinear ? 4 : 1); ++tap) {
        const ivec2 along = ivec2(tap % 2, tap / 2);
        const vec2 weights = mix(1 - fraction, fraction, bvec2(along));
        sum += weights.x * weights.y * pixelAt(position, corner + along);
    }
    store(position, sum);
}
