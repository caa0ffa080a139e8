// What GLSL leaves undefined or imprecise: infinity, NaN and rounding to float16.

#define INFINITY uintBitsToFloat(0x7f800000u)
#define NAN uintBitsToFloat(0x7fc00000u)

// By the bits, since a driver may take isnan() to be false.
bvec4 isNan(vec4 x)
{
    return greaterThan(floatBitsToUint(x) & 0x7fffffffu, uvec4(0x7f800000u));
}

// `x` where `condition` holds.
vec4 where(bvec4 condition, vec4 x, vec4 otherwise)
{
    return mix(otherwise, x, condition);
}

vec4 keepNan(vec4 x, vec4 result)
{
    return where(isNan(x), x, result);
}

vec4 withSignOf(vec4 x, vec4 size)
{
    return uintBitsToFloat(floatBitsToUint(size) | floatBitsToUint(x) & 0x80000000u);
}

// NaN wins in these two.
vec4 minimum(vec4 x, vec4 y)
{
    return keepNan(x, keepNan(y, min(x, y)));
}

vec4 maximum(vec4 x, vec4 y)
{
    return keepNan(x, keepNan(y, max(x, y)));
}

// Ties to even. packHalf2x16() alone may truncate, which would shrink every layer's values.
vec4 roundToHalf(vec4 x)
{
    const float subnormalSteps = 16777216.0;
    const vec4 size = abs(x);
    const uvec4 bits = floatBitsToUint(size);
    vec4 rounded = uintBitsToFloat(bits + 0xfffu + (bits >> 13 & 1u) & ~0x1fffu);
    rounded = where(lessThan(size, vec4(1.0 / 16384)),
                    roundEven(size * subnormalSteps) * (1 / subnormalSteps), rounded);
    rounded = where(greaterThan(rounded, vec4(65504)), vec4(INFINITY), rounded);
    return keepNan(x, withSignOf(x, rounded));
}
