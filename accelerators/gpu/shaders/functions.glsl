// The functions of ops::Unary that a GPU computes precisely enough.

// As Unary::Kind.
const int kIdentity = 0, kAbs = 1, kCeil = 8, kClamp = 9, kElu = 12, kErf = 13, kExp = 14,
          kExpm1 = 15, kFloor = 16, kGelu = 17, kHardSigmoid = 18, kHardSwish = 19,
          kLeakyRelu = 20, kLog = 21, kLog1p = 22, kQuantise = 23, kRound = 24, kSigmoid = 25,
          kSilu = 26, kSoftplus = 29, kSqrt = 30, kTanh = 32;

bvec4 isWithin(vec4 x, float bound)
{
    return lessThan(abs(x), vec4(bound));
}

bvec4 isNegative(vec4 x)
{
    return lessThan(x, vec4(0));
}

// Rounded as on the CPU, unless an operand or the result is subnormal. GLSL's division may be off
// by 2.5 units of the last place, which turns ties, and by anything for a divisor past 2^126. Its
// fma() need not be fused, so integers correct it.
vec4 quotient(vec4 x, vec4 y)
{
    const ivec4 xBits = floatBitsToInt(abs(x)), yBits = floatBitsToInt(abs(y));
    const ivec4 own = xBits & 0x7fffff | 0x800000, divisor = yBits & 0x7fffff | 0x800000;
    const ivec4 isDoubled = ivec4(lessThan(own, divisor));
    const ivec4 dividend = own << isDoubled;

    ivec4 digits = ivec4(vec4(dividend) / vec4(divisor) * 0x800000);
    // Both terms wrap around, but their difference is small.
    ivec4 rest = ivec4((uvec4(dividend) << 23) - uvec4(digits) * uvec4(divisor));
    const ivec4 missing = ivec4(round(vec4(rest) / vec4(divisor)));
    rest -= missing * divisor;
    digits += missing + ivec4(greaterThan(2 * rest, divisor)) - ivec4(lessThan(2 * rest, -divisor));

    const ivec4 xExponent = xBits >> 23, yExponent = yBits >> 23;
    const ivec4 exponent = xExponent - yExponent + 127 - isDoubled;
    const uvec4 furthest =
        max(uvec4(exponent - 1), max(uvec4(xExponent - 1), uvec4(yExponent - 1)));
    const vec4 sign = uintBitsToFloat(floatBitsToUint(x) ^ floatBitsToUint(y));
    // Infinity stays, whatever finite number divides it.
    const vec4 tamed =
        where(greaterThan(xExponent, max(yExponent, 254)), withSignOf(y, vec4(1)), y);
    return where(lessThan(furthest, uvec4(254)),
                 withSignOf(sign, intBitsToFloat((exponent - 1 << 23) + digits)), x / tamed);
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

// `excess` is x - 1, which a caller may know more precisely.
vec4 logarithm(vec4 x, vec4 excess)
{
    vec4 y = where(isWithin(excess, 0.3), logNearOne(excess), log(x));
    y = where(equal(x, vec4(0)), vec4(-INFINITY), y);
    y = where(equal(x, vec4(INFINITY)), x, y);
    return where(isNegative(x), vec4(NAN), y);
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

// erf(x) near 0, where 1 - erfc(x) cancels.
vec4 erfNearZero(vec4 x)
{
    const vec4 t = x * x;
    return 1.128379167 * x * (1 - t * (1.0 / 3 - t * (1.0 / 10 - t * (1.0 / 42 - t / 216))));
}

// Drivers inline all of this before they drop what `kind` leaves unused, which is much of their
// time. So each long helper is called once.
vec4 ofNumber(int kind, float alpha, float beta, float gamma, vec4 x)
{
    const vec4 growth = expm1(kind == kTanh ? -2 * abs(x) : x);
    const vec4 tail = erfc(abs(x) * (kind == kGelu ? 0.707106781 : 1));
    const vec4 excess = kind == kSoftplus ? exp(-abs(x)) : kind == kLog ? x - 1 : x;
    const vec4 logged = logarithm(kind == kLog ? x : 1 + excess, excess);
    const bvec4 negative = isNegative(x);
    switch (kind) {
    case kAbs: return abs(x);
    case kCeil: return ceil(x);
    case kClamp: return min(max(x, alpha), beta);
    case kElu: return mix(x, alpha * growth, negative);
    case kErf: return where(isWithin(x, 0.4), erfNearZero(x), sign(x) * (1 - tail));
    case kExp: return exp(x);
    case kExpm1: return growth;
    case kFloor: return floor(x);
    case kGelu: return x * mix(1 - tail / 2, tail / 2, negative);
    case kHardSigmoid: return clamp(alpha * x + beta, 0, 1);
    case kHardSwish: return x * clamp(alpha * x + beta, 0, 1);
    case kLeakyRelu: return mix(x, alpha * x, negative);
    case kLog:
    case kLog1p: return logged;
    case kQuantise:
        x = clamp(roundEven(gamma == 1 ? x : quotient(x, vec4(gamma))), alpha, beta);
        // There is no negative zero among integers.
        return uintBitsToFloat(floatBitsToUint(x) * uvec4(notEqual(x, vec4(0))));
    case kRound: return roundEven(x);
    case kSigmoid: return 1 / (1 + exp(-x));
    case kSilu: return x / (1 + exp(-x));
    case kSoftplus: return max(x, 0) + logged;
    case kSqrt: return mix(sqrt(x), vec4(NAN), negative);
    case kTanh: return withSignOf(x, abs(growth) / (growth + 2));
    }
    return x;
}

vec4 apply(int kind, float alpha, float beta, float gamma, vec4 x)
{
    if (kind == kIdentity)
        return x;
    return where(isNan(x), kind == kQuantise ? vec4(alpha) : x,
                 ofNumber(kind, alpha, beta, gamma, x));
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
