// The kinds of product that the inner loops are made for. Each multiplies "words" of 32 bits, which
// travel as floats whatever they hold, and adds what a word gives to the sum in its lane.
//
// The assembly reaches instructions that Highway's target lacks.
#if defined(ONNXINFER_CPU_CONV_ARITHMETIC_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef ONNXINFER_CPU_CONV_ARITHMETIC_INL_H
#undef ONNXINFER_CPU_CONV_ARITHMETIC_INL_H
#else
#define ONNXINFER_CPU_CONV_ARITHMETIC_INL_H
#endif

#include "accelerators/cpu/conv/registers-inl.h"

HWY_BEFORE_NAMESPACE();
namespace onnxinfer::cpu::HWY_NAMESPACE {

#if ONNXINFER_SIZED_VECTORS

struct OfFloats {
    static constexpr int kMostSums = kSums;
    /// Whether sums are float32 all along. If not, they start from zero, and widened() ends them.
    static constexpr bool kSumsFloats = true;

    static HWY_INLINE void add(Vector &sums, Vector words, Vector weights)
    {
        sums = hn::MulAdd(words, weights, sums);
    }
};

/// Pairs of bfloat16 on any processor, and slower than floats. It stands in for the instructions
/// where they cannot be tested.
struct OfBFloatsPortably : OfFloats {
    static HWY_INLINE void add(Vector &sums, Vector words, Vector weights)
    {
        const hn::RebindToUnsigned<Floats> bits;
        const auto first = [&](Vector pairs) HWY_ATTR {
            return hn::BitCast(Floats(), hn::ShiftLeft<16>(hn::BitCast(bits, pairs)));
        };
        const Vector second = hn::BitCast(Floats(), hn::Set(bits, 0xffff0000));
        sums = hn::MulAdd(hn::And(words, second), hn::And(weights, second), sums);
        sums = hn::MulAdd(first(words), first(weights), sums);
    }
};

#if HWY_TARGET <= HWY_AVX2

struct OfShorts {
    /// AMD's cores spread the multiplications and additions over their units better with fewer.
    static constexpr int kMostSums = ONNXINFER_MANY_REGISTERS ? kSums : 8;

    static HWY_INLINE void add(Vector &sums, Vector words, Vector weights)
    {
        auto total = sums.raw;
        decltype(total) products;
        asm("vpmaddwd %3, %2, %1\n\tvpaddd %1, %0, %0"
            : "+v"(total), "=&v"(products)
            : "v"(words.raw), "v"(weights.raw));
        sums.raw = total;
    }
};

struct OfShortsWithVnni {
    static constexpr int kMostSums = kSums;

    static HWY_INLINE void add(Vector &sums, Vector words, Vector weights)
    {
        auto total = sums.raw;
        if constexpr (HWY_TARGET == HWY_AVX2)
            asm("%{vex%} vpdpwssd %2, %1, %0" : "+v"(total) : "v"(words.raw), "v"(weights.raw));
        else
            asm("vpdpwssd %2, %1, %0" : "+v"(total) : "v"(words.raw), "v"(weights.raw));
        sums.raw = total;
    }
};

#endif

#if HWY_TARGET == HWY_AVX3

struct OfBFloats : OfFloats {
    static HWY_INLINE void add(Vector &sums, Vector words, Vector weights)
    {
        auto total = sums.raw;
        asm("vdpbf16ps %2, %1, %0" : "+v"(total) : "v"(words.raw), "v"(weights.raw));
        sums.raw = total;
    }
};

#elif HWY_TARGET == HWY_NEON && HWY_ARCH_ARM_A64

struct OfBFloats : OfFloats {
    static HWY_INLINE void add(Vector &sums, Vector words, Vector weights)
    {
        auto total = sums.raw;
        asm(".arch armv8.2-a+fp16+bf16\n\tbfdot %0.4s, %1.8h, %2.8h"
            : "+w"(total)
            : "w"(words.raw), "w"(weights.raw));
        sums.raw = total;
    }
};

/// A lane holds two sums in float16, since no product that widens is quicker than float32's. So
/// panels are kept shallow, and their sums are added up in float32.
struct OfHalves {
    static constexpr int kMostSums = kSums;
    static constexpr bool kSumsFloats = false;

    static HWY_INLINE void add(Vector &sums, Vector words, Vector weights)
    {
        auto total = sums.raw;
        asm(".arch armv8.2-a+fp16+bf16\n\tfmla %0.8h, %1.8h, %2.8h"
            : "+w"(total)
            : "w"(words.raw), "w"(weights.raw));
        sums.raw = total;
    }

    static HWY_INLINE Vector widened(Vector sums)
    {
        const float16x8_t halves = vreinterpretq_f16_f32(sums.raw);
        return Vector(vpaddq_f32(vcvt_f32_f16(vget_low_f16(halves)), vcvt_high_f32_f16(halves)));
    }
};

#endif

#endif

} // namespace onnxinfer::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
