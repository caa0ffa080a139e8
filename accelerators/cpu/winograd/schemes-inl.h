// Winograd's transforms along one axis. Highway compiles this once for each instruction set.
#if defined(ONNXINFER_CPU_WINOGRAD_SCHEMES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef ONNXINFER_CPU_WINOGRAD_SCHEMES_INL_H
#undef ONNXINFER_CPU_WINOGRAD_SCHEMES_INL_H
#else
#define ONNXINFER_CPU_WINOGRAD_SCHEMES_INL_H
#endif

#include "accelerators/cpu/conv/registers-inl.h"
#include "accelerators/cpu/winograd/loops.h"

HWY_BEFORE_NAMESPACE();
namespace onnxinfer::cpu::winograd::HWY_NAMESPACE {

#if ONNXINFER_SIZED_VECTORS

using namespace cpu::HWY_NAMESPACE;

template <int Stride>
constexpr int64_t kTileStep = tileVectors(Stride) * kLanes;

template <int Stride>
struct Scheme;

/// F(4, 3), with polynomials evaluated at 0, +-a, +-b and infinity. With a b = 1, that costs no
/// more than the usual 1 and 2, and rounds less.
template <>
struct Scheme<1> {
    static constexpr float kA = 2.0f / 3;
    static constexpr float kB = 3.0f / 2;
    /// What interpolation divides their products by.
    static constexpr float kOverA = 1 / (2 * kA * kA * (kA * kA - kB * kB));
    static constexpr float kOverB = 1 / (2 * kB * kB * (kB * kB - kA * kA));

    static HWY_INLINE void pixelsToPoints(Vector (&x)[6])
    {
        constexpr float squares = kA * kA + kB * kB;
        const Vector evenA = scaledSum(-kB * kB, x[2], x[4]);
        const Vector oddA = scaledSum(-kB * kB, x[1], x[3]);
        const Vector evenB = scaledSum(-kA * kA, x[2], x[4]);
        const Vector oddB = scaledSum(-kA * kA, x[1], x[3]);
        x[0] = scaledSum(-squares, x[2], hn::Add(x[0], x[4]));
        x[5] = scaledSum(-squares, x[3], hn::Add(x[1], x[5]));
        x[1] = scaledSum(kA, oddA, evenA);
        x[2] = hn::NegMulAdd(splat(kA), oddA, evenA);
        x[3] = scaledSum(kB, oddB, evenB);
        x[4] = hn::NegMulAdd(splat(kB), oddB, evenB);
    }

    /// One of the six points of three taps.
    static HWY_INLINE Vector tapsToPoint(int point, Vector first, Vector middle, Vector last)
    {
        if (point == 0 || point == 5)
            return point == 0 ? first : last;
        const float at = point < 3 ? kA : kB;
        const Vector even = scaledSum(at * at, last, first);
        return point % 2 == 1 ? scaledSum(at, middle, even)
                              : hn::NegMulAdd(splat(at), middle, even);
    }

    /// Leaves four pixels in the first places.
    static HWY_INLINE void pointsToPixels(Vector (&x)[6])
    {
        const Vector sumA = hn::Add(x[1], x[2]);
        const Vector sumB = hn::Add(x[3], x[4]);
        const Vector differenceA = hn::Sub(x[1], x[2]);
        const Vector differenceB = hn::Sub(x[3], x[4]);
        x[0] = scaledSum(kOverB, sumB, scaledSum(kOverA, sumA, x[0]));
        x[1] = scaledSum(kOverB * kB, differenceB, hn::Mul(splat(kOverA * kA), differenceA));
        x[2] = scaledSum(kOverB * kB * kB, sumB, hn::Mul(splat(kOverA * kA * kA), sumA));
        x[3] = scaledSum(kOverB * kB * kB * kB, differenceB,
                         scaledSum(kOverA * kA * kA * kA, differenceA, x[5]));
    }
};

/// The five even pixels meet the outer taps in F(4, 2), evaluated at 0, +-1, c and infinity. The
/// four odd ones are points as they are, and share the middle tap.
template <>
struct Scheme<2> {
    static constexpr float kC = 0.5f;

    static HWY_INLINE void pixelsToPoints(Vector (&x)[9])
    {
        const Vector even[] = {x[0], x[2], x[4], x[6], x[8]};
        const Vector odd[] = {x[1], x[3], x[5], x[7]};
        const Vector upper = scaledSum(-kC, even[2], even[3]);
        const Vector lower = scaledSum(-kC, even[1], even[2]);
        x[3] = hn::Sub(even[3], even[1]);
        x[0] = scaledSum(kC, hn::Sub(even[0], even[2]), x[3]);
        x[1] = hn::Add(upper, lower);
        x[2] = hn::Sub(upper, lower);
        x[4] = scaledSum(-kC, x[3], hn::Sub(even[4], even[2]));
        HWY_UNROLL(4)
        for (int i = 0; i < 4; ++i)
            x[5 + i] = odd[i];
    }

    static HWY_INLINE Vector tapsToPoint(int point, Vector first, Vector middle, Vector last)
    {
        if (point > 3)
            return point == 4 ? last : middle;
        constexpr float at[] = {0, 1, -1, kC};
        constexpr float divisors[] = {kC, 2 * (1 - kC), -2 * (1 + kC), kC * (kC * kC - 1)};
        return hn::Div(scaledSum(at[point], last, first), splat(divisors[point]));
    }

    static HWY_INLINE void pointsToPixels(Vector (&x)[9])
    {
        const Vector sum = hn::Add(x[1], x[2]);
        const Vector difference = hn::Sub(x[1], x[2]);
        x[0] = hn::Add(hn::Add(x[0], x[5]), hn::Add(sum, x[3]));
        x[1] = scaledSum(kC, x[3], hn::Add(difference, x[6]));
        x[2] = scaledSum(kC * kC, x[3], hn::Add(sum, x[7]));
        x[3] = scaledSum(kC * kC * kC, x[3], hn::Add(difference, hn::Add(x[4], x[8])));
    }
};

/// Three columns of one of the six rows of the weights' points.
template <int Stride>
HWY_INLINE void tapsToRow(int row, const float *taps, Vector (&columns)[3])
{
    HWY_UNROLL(3)
    for (int x = 0; x < 3; ++x, taps += kLanes)
        columns[x] = Scheme<Stride>::tapsToPoint(row, load(taps), load(taps + 3 * kLanes),
                                                 load(taps + 6 * kLanes));
}

#endif

} // namespace onnxinfer::cpu::winograd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
