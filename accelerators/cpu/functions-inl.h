// Functions of vectors of floats. Highway compiles this once for each instruction set.
#if defined(ONNXINFER_CPU_FUNCTIONS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef ONNXINFER_CPU_FUNCTIONS_INL_H
#undef ONNXINFER_CPU_FUNCTIONS_INL_H
#else
#define ONNXINFER_CPU_FUNCTIONS_INL_H
#endif

#include <hwy/contrib/math/math-inl.h>
#include <hwy/highway.h>

#include <limits>
#include <numbers>

HWY_BEFORE_NAMESPACE();
namespace onnxinfer::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

// No wider than kTensorSlack.
using Floats = hn::CappedTag<float, 16>;
using Vector = hn::Vec<Floats>;

HWY_INLINE Vector splat(float value)
{
    return hn::Set(Floats(), value);
}

/// x where it is NaN, unlike the processor's own instructions.
HWY_INLINE Vector atLeast(Vector x, Vector lowest)
{
    return hn::IfThenElse(hn::Lt(x, lowest), lowest, x);
}

HWY_INLINE Vector atMost(Vector x, Vector highest)
{
    return hn::IfThenElse(hn::Gt(x, highest), highest, x);
}

/// Highest power first.
template <typename... Rest>
HWY_INLINE Vector polynomial(Vector x, float leading, Rest... rest)
{
    Vector sum = splat(leading);
    for (const float coefficient : {rest...})
        sum = hn::MulAdd(sum, x, splat(coefficient));
    return sum;
}

/// e^(Sign x), as two factors. It is good to about 3e-7 near zero, and 2e-6 at the ends of -87..87,
/// beyond which it stays constant. Half the work of an exact one, and enough under a sigmoid or a
/// softmax.
template <int Sign>
HWY_INLINE void factorExp(Vector x, Vector &twoToTheN, Vector &fraction)
{
    // With the constant first, a NaN passes through on x86 as it does on Arm.
    x = hn::Min(splat(87), hn::Max(splat(-87), x));
    // Adding 1.5 x 2^23 rounds to a whole n, and leaves n + 127 in the low bits.
    const Vector rounding = splat(0x1.8p23f + 127);
    const Vector shifted = hn::MulAdd(x, splat(Sign * std::numbers::log2e_v<float>), rounding);
    twoToTheN = hn::BitCast(
        Floats(), hn::ShiftLeft<23>(hn::BitCast(hn::RebindToUnsigned<Floats>(), shifted)));
    const Vector rest =
        hn::NegMulAdd(hn::Sub(shifted, rounding), splat(Sign * std::numbers::ln2_v<float>), x);
    // A minimax fit of e^r for |r| <= ln(2) / 2.
    fraction = polynomial(rest, Sign * 0.00829031464f, 0.0418979303f, Sign * 0.166676362f,
                          0.499991495f, Sign * 0.999999707f, 1.0f);
}

HWY_INLINE Vector boundedExp(Vector x)
{
    Vector twoToTheN;
    Vector fraction;
    factorExp<1>(x, twoToTheN, fraction);
    return hn::Mul(twoToTheN, fraction);
}

HWY_INLINE Vector exponential(Vector x)
{
    // Highway's is valid up to 104, where the result has long been infinite.
    return hn::IfThenElse(hn::IsNaN(x), x, hn::Exp(Floats(), hn::Min(x, splat(100))));
}

/// numerator / (1 + e^-x).
HWY_INLINE Vector logistic(Vector numerator, Vector x)
{
    // Its loops wait on this chain of steps, so every one that is saved counts.
    Vector twoToTheN;
    Vector fraction;
    factorExp<-1>(x, twoToTheN, fraction);
    return hn::Div(numerator, hn::MulAdd(twoToTheN, fraction, splat(1)));
}

/// Abramowitz and Stegun's formula 7.1.26, within 2e-7.
HWY_INLINE Vector errorFunction(Vector x)
{
    const Vector t = hn::Div(splat(1), hn::MulAdd(hn::Abs(x), splat(0.3275911f), splat(1)));
    const Vector series =
        polynomial(t, 1.061405429f, -1.453152027f, 1.421413741f, -0.284496736f, 0.254829592f, 0.0f);
    return hn::CopySign(hn::NegMulAdd(series, boundedExp(hn::Neg(hn::Mul(x, x))), splat(1)), x);
}

HWY_INLINE Vector gelu(Vector x)
{
    const Vector half = hn::Mul(x, splat(0.5f));
    return hn::MulAdd(half, errorFunction(hn::Mul(x, splat(1 / std::numbers::sqrt2_v<float>))),
                      half);
}

HWY_INLINE Vector hyperbolicTangent(Vector x)
{
    return hn::IfThenElse(hn::IsNaN(x), x, hn::Tanh(Floats(), x));
}

HWY_INLINE Vector softplus(Vector x)
{
    return hn::Add(atLeast(x, splat(0)), hn::Log1p(Floats(), boundedExp(hn::Neg(hn::Abs(x)))));
}

HWY_INLINE Vector hardSigmoid(Vector x, Vector alpha, Vector beta)
{
    return hn::Min(splat(1), hn::Max(splat(0), hn::MulAdd(x, alpha, beta)));
}

/// A whole number in lowest..highest. NaN becomes the lowest, and zero has no sign.
HWY_INLINE Vector nearestStep(Vector x, Vector lowest, Vector highest)
{
    return hn::Add(hn::Round(hn::Min(hn::IfThenElse(hn::Gt(x, lowest), x, lowest), highest)),
                   splat(0));
}

HWY_INLINE Vector whereNegative(Vector x, Vector replacement)
{
    return hn::IfThenElse(hn::Lt(x, splat(0)), replacement, x);
}

} // namespace onnxinfer::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
