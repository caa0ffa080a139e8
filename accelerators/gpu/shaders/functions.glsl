// The functions of ops::Unary that a GPU computes precisely enough.

// As Unary::Kind.
const int kAbs = 1, kCeil = 8, kClamp = 9, kElu = 12, kErf = 13, kExp = 14, kExpm1 = 15,
          kFloor = 16, kGelu = 17, kHardSigmoid = 18, kHardSwish = 19, kLeakyRelu = 20, kLog = 21,
          kLog1p = 22, kQuantise = 23, kRound = 24, kSigmoid = 25, kSilu = 26, kSoftplus = 29,
          kSqrt = 30, kTanh = 32;

bvec4 isWithin(vec4 x, float bound)
{
    return lessThan(abs(x), vec4(bound));
}

bvec4 isNegative(vec4 x)
{
    return lessThan(x, vec4(0));
}

vec4 clampTo(vec4 x, float lowest, float highest)
{
    return keepNan(x, min(max(x, lowest), highest));
}

// GLSL's division may be off by 2.5 units of the last place, which turns ties.
vec4 quotient(vec4 x, vec4 y)
{
    precise vec4 estimate = x / y;
    precise vec4 rest = fma(-estimate, y, x) / y;
    // Without a fused fma() the rest is rounding noise, of one unit or none.
    const vec4 corrected = estimate + rest;
    return where(lessThan(abs(fma(-corrected, y, x)), abs(fma(-estimate, y, x))), corrected,
                 estimate);
}

vec4 expm1(vec4 x)
{
    const vec4 series =
        x * (1 + x * (1.0 / 2 + x * (1.0 / 6 + x * (1.0 / 24 + x * (1.0 / 120 + x / 720)))));
    return where(isWithin(x, 0.25), series, exp(x) - 1);
}

// log(1 + x) by the series of atanh. Near 1, GLSL's log() has only an absolute precision.
vec4 logNearOne(vec4 x)
{
    const vec4 s = x / (2 + x);
    const vec4 t = s * s;
    return 2 * s * (1 + t * (1.0 / 3 + t * (1.0 / 5 + t * (1.0 / 7 + t / 9))));
}

vec4 logarithm(vec4 x)
{
    vec4 y = where(isWithin(x - 1, 0.3), logNearOne(x - 1), log(x));
    y = where(equal(x, vec4(0)), vec4(-INFINITY), y);
    y = where(equal(x, vec4(INFINITY)), x, y);
    return keepNan(x, where(isNegative(x), vec4(NAN), y));
}

vec4 log1p(vec4 x)
{
    return where(isWithin(x, 0.3), logNearOne(x), logarithm(1 + x));
}

vec4 hyperbolicTangent(vec4 x)
{
    const vec4 e = expm1(-2 * abs(x));
    return withSignOf(x, abs(e) / (e + 2));
}

// For x >= 0, within 1.2e-7 of the result: the Chebyshev fit of Numerical Recipes.
vec4 erfc(vec4 x)
{
    const float terms[] = {-0.82215223, 1.48851587, -1.13520398, 0.27886807, -0.18628806,
                           0.09678418,  0.37409196, 1.00002368,  -1.26551223};
    const vec4 t = 1 / (1 + x / 2);
    vec4 sum = vec4(0.17087277);
    [[unroll]] for (int i = 0; i < terms.length(); ++i)
        sum = sum * t + terms[i];
    return t * exp(sum - x * x);
}

vec4 erf(vec4 x)
{
    const vec4 t = x * x;
    const vec4 series =
        1.128379167 * x * (1 - t * (1.0 / 3 - t * (1.0 / 10 - t * (1.0 / 42 - t / 216))));
    return where(isWithin(x, 0.4), series, withSignOf(x, 1 - erfc(abs(x))));
}

vec4 gelu(vec4 x)
{
    const vec4 tail = erfc(abs(x) * 0.707106781) / 2;
    return x * where(isNegative(x), tail, 1 - tail);
}

vec4 apply(int kind, float alpha, float beta, float gamma, vec4 x)
{
    switch (kind) {
    case kAbs: return abs(x);
    case kCeil: return ceil(x);
    case kClamp: return clampTo(x, alpha, beta);
    case kElu: return where(isNegative(x), alpha * expm1(x), x);
    case kErf: return keepNan(x, erf(x));
    case kExp: return keepNan(x, exp(x));
    case kExpm1: return keepNan(x, expm1(x));
    case kFloor: return floor(x);
    case kGelu: return gelu(x);
    case kHardSigmoid: return clampTo(alpha * x + beta, 0, 1);
    case kHardSwish: return x * clamp(alpha * x + beta, 0, 1);
    case kLeakyRelu: return where(isNegative(x), alpha * x, x);
    case kLog: return logarithm(x);
    case kLog1p: return log1p(x);
    case kQuantise:
        x = where(isNan(x), vec4(alpha), clamp(roundEven(quotient(x, vec4(gamma))), alpha, beta));
        // There is no negative zero among integers.
        return uintBitsToFloat(floatBitsToUint(x) * uvec4(notEqual(x, vec4(0))));
    case kRound: return roundEven(x);
    case kSigmoid: return keepNan(x, 1 / (1 + exp(-x)));
    case kSilu: return x / (1 + exp(-x));
    case kSoftplus: return keepNan(x, max(x, 0) + log1p(exp(-abs(x))));
    case kSqrt: return where(isNegative(x), vec4(NAN), sqrt(x));
    case kTanh: return keepNan(x, hyperbolicTangent(x));
    }
    return x;
}

// A function that four of the shader's own constants describe.
#define FUNCTION(name, number)                                                                     \
    OWN_CONSTANT(number) int name##Kind = 0;                                                       \
    OWN_CONSTANT(number + 1) float name##Alpha = 0;                                                \
    OWN_CONSTANT(number + 2) float name##Beta = 0;                                                 \
    OWN_CONSTANT(number + 3) float name##Gamma = 0;                                                \
    vec4 name(vec4 x)                                                                              \
    {                                                                                              \
        return apply(name##Kind, name##Alpha, name##Beta, name##Gamma, x);                         \
    }
