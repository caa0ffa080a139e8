// Tells whether packHalf2x16() differs from roundToHalf(). An invocation's number is a float's
// sign, its exponent, the digits that float16 keeps, and the one that makes a tie.
#version 450
#include "invocation.glsl"
#include "numbers.glsl"

layout(binding = 0) writeonly buffer Verdict { uint differs; };

// As they would be stored, but with one value for every NaN.
uvec4 halvesOf(vec4 x)
{
    const uvec2 words = uvec2(packHalf2x16(x.xy), packHalf2x16(x.zw));
    const uvec4 halves = words.xxyy >> uvec4(0, 16, 0, 16) & 0xffffu;
    return halves | uvec4(greaterThan(halves & 0x7fffu, uvec4(0x7c00u))) * 0xffffu;
}

void main()
{
    const vec4 x = uintBitsToFloat(invocationNumber() << 12 | uvec4(0, 1, 0x800, 0xfff));
    if (halvesOf(x) != halvesOf(roundToHalf(x)))
        differs = 1;
}
