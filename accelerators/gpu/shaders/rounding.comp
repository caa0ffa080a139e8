// Tells whether packHalf2x16() differs from roundToHalf(). An invocation's number is a float's sign,
// its exponent, the digits that float16 keeps, and the one that makes a tie.
#version 450
#include "invocation.glsl"
#include "numbers.glsl"

layout(binding = 0) writeonly buffer Verdict { uint differs; };

void main()
{
    const vec4 x = uintBitsToFloat(invocationNumber() << 12 | uvec4(0, 1, 0x800, 0xfff));
    const vec4 got = vec4(unpackHalf2x16(packHalf2x16(x.xy)), unpackHalf2x16(packHalf2x16(x.zw)));
    const vec4 expected = roundToHalf(x);
    if (floatBitsToUint(where(isNan(got), vec4(NAN), got)) !=
        floatBitsToUint(where(isNan(expected), vec4(NAN), expected)))
        differs = 1;
}
