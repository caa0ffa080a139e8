// Combines corresponding elements of up to three views, and applies a function. With one view and
// no function, that is a copy.
#version 450
#include "operands.glsl"
#include "functions.glsl"

INPUT(first, 1)
INPUT(second, 2)
INPUT(third, 3)

FUNCTION(function, 0)
OWN_CONSTANT(4) int kOperation = 0;

// As Binary::Kind, and then as Mapping.
const int kAdd = 0, kSub = 1, kMul = 2, kDiv = 3, kPow = 4, kMin = 5, kMax = 6, kPRelu = 9,
          kEqual = 15, kLess = 16, kLessOrEqual = 17;
const int kSelect = 33, kToBool = 34, kToWhole = 35, kToHalf = 36;

vec4 power(vec4 x, vec4 y)
{
    const vec4 one = vec4(1);
    vec4 size = exp(y * logarithm(abs(x), abs(x) - 1));
    size = where(equal(abs(x), one), one, size);
    const vec4 whole = where(equal(fract(y / 2), vec4(0.5)), withSignOf(x, size), size);
    const vec4 root = where(equal(x, vec4(-INFINITY)), size, where(isNegative(x), vec4(NAN), size));
    const vec4 result = where(equal(y, floor(y)), whole, root);
    return where(equal(y, vec4(0)), one, where(equal(x, one), one, keepNan(x, keepNan(y, result))));
}

vec4 truth(bvec4 holds, vec4 x, vec4 y)
{
    return vec4(holds) * vec4(not(isNan(x))) * vec4(not(isNan(y)));
}

vec4 combine(Index position)
{
    const vec4 x = first(position);
    switch (kOperation) {
    case kToBool: return vec4(notEqual(floatBitsToUint(x) << 1, uvec4(0)));
    case kToWhole: return where(isNan(x), vec4(0), trunc(x));
    case kToHalf: return roundToHalf(x);
    }
    const vec4 y = second(position);
    switch (kOperation) {
    case kAdd: return x + y;
    case kSub: return x - y;
    case kMul: return x * y;
    case kDiv: return quotient(x, y);
    case kPow: return power(x, y);
    case kMin: return minimum(x, y);
    case kMax: return maximum(x, y);
    case kPRelu: return where(isNegative(x), x * y, x);
    case kEqual: return truth(equal(x, y), x, y);
    case kLess: return truth(lessThan(x, y), x, y);
    case kLessOrEqual: return truth(lessThanEqual(x, y), x, y);
    case kSelect: return where(notEqual(x, vec4(0)), y, third(position));
    }
    return x;
}

void main()
{
    Index position;
    if (locate(invocationNumber(), shape(), position))
        store(position, function(combine(position)));
}
