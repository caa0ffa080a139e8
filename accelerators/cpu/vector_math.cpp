#include "accelerators/cpu/vector_math.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "accelerators/cpu/vector_math.cpp"
#include <hwy/foreach_target.h>

// After foreach_target.h, which includes this file again for each instruction set.
#include "accelerators/cpu/functions-inl.h"

HWY_BEFORE_NAMESPACE();
namespace onnxinfer::cpu::HWY_NAMESPACE {

constexpr int64_t kLanes = hn::MaxLanes(Floats());

HWY_INLINE Vector load(const float *from)
{
    return hn::LoadU(Floats(), from);
}

/// output[c] = vectorAt(c), a vector at a time.
template <typename VectorAt>
HWY_INLINE void fillRow(float *output, int64_t columns, const VectorAt &vectorAt)
{
    int64_t column = 0;
    for (; column + kLanes <= columns; column += kLanes)
        hn::StoreU(vectorAt(column), Floats(), output + column);
    if (column < columns) {
        // Masked stores are slow on AMD, and not safe beside another thread's row elsewhere.
        HWY_ALIGN float tail[kLanes];
        hn::Store(vectorAt(column), Floats(), tail);
        std::copy_n(tail, columns - column, output + column);
    }
}

template <typename Function>
HWY_INLINE void mapRows(Rows<const float> input, Rows<float> output, Extent extent,
                        const Function &function)
{
    if (input.pitch == extent.columns && output.pitch == extent.columns)
        extent = {1, extent.rows * extent.columns};
    for (int64_t row = 0; row < extent.rows; ++row) {
        const float *from = input.data + row * input.pitch;
        fillRow(output.data + row * output.pitch, extent.columns,
                [&](int64_t column) HWY_ATTR { return function(load(from + column)); });
    }
}

void apply(const ops::Unary &op, Rows<const float> input, Rows<float> output, Extent extent)
{
    using Kind = ops::Unary::Kind;
    const Vector alpha = splat(op.alpha);
    const Vector beta = splat(op.beta);
    const Vector gamma = splat(op.gamma);
    const auto map = [&](const auto &function)
                         HWY_ATTR { mapRows(input, output, extent, function); };
    switch (op.kind) {
    case Kind::Identity: return map([](Vector x) HWY_ATTR { return x; });
    case Kind::Abs: return map([](Vector x) HWY_ATTR { return hn::Abs(x); });
    case Kind::Ceil: return map([](Vector x) HWY_ATTR { return hn::Ceil(x); });
    case Kind::Clamp:
        return map([=](Vector x) HWY_ATTR { return atMost(atLeast(x, alpha), beta); });
    case Kind::Elu:
        return map([=](Vector x) HWY_ATTR {
            return whereNegative(x, hn::MulSub(alpha, boundedExp(x), alpha));
        });
    case Kind::Erf: return map([](Vector x) HWY_ATTR { return errorFunction(x); });
    case Kind::Exp: return map([](Vector x) HWY_ATTR { return exponential(x); });
    case Kind::Floor: return map([](Vector x) HWY_ATTR { return hn::Floor(x); });
    case Kind::Gelu: return map([](Vector x) HWY_ATTR { return gelu(x); });
    case Kind::HardSigmoid:
        return map([=](Vector x) HWY_ATTR { return hardSigmoid(x, alpha, beta); });
    case Kind::HardSwish:
        return map([=](Vector x) HWY_ATTR { return hn::Mul(x, hardSigmoid(x, alpha, beta)); });
    case Kind::LeakyRelu:
        return map([=](Vector x) HWY_ATTR { return whereNegative(x, hn::Mul(x, alpha)); });
    case Kind::Quantise:
        if (op.gamma == 1)
            return map([=](Vector x) HWY_ATTR { return nearestStep(x, alpha, beta); });
        return map([=](Vector x) HWY_ATTR { return nearestStep(hn::Div(x, gamma), alpha, beta); });
    case Kind::Round: return map([](Vector x) HWY_ATTR { return hn::Round(x); });
    case Kind::Sigmoid: return map([](Vector x) HWY_ATTR { return logistic(splat(1), x); });
    case Kind::Silu: return map([](Vector x) HWY_ATTR { return logistic(x, x); });
    case Kind::Softplus: return map([](Vector x) HWY_ATTR { return softplus(x); });
    case Kind::Sqrt: return map([](Vector x) HWY_ATTR { return hn::Sqrt(x); });
    case Kind::Tanh: return map([](Vector x) HWY_ATTR { return hyperbolicTangent(x); });
    default:
        for (int64_t row = 0; row < extent.rows; ++row) {
            const float *from = input.data + row * input.pitch;
            std::transform(from, from + extent.columns, output.data + row * output.pitch,
                           [&](float x) { return static_cast<float>(op.apply(x)); });
        }
    }
}

template <typename Function>
HWY_INLINE void combineRows(Rows<const float> left, Rows<const float> right, Rows<float> output,
                            Extent extent, const Function &function)
{
    for (int64_t row = 0; row < extent.rows; ++row) {
        const float *x = left.data + row * left.pitch;
        const float *y = right.data + row * right.pitch;
        const Vector firstX = splat(*x);
        const Vector firstY = splat(*y);
        fillRow(output.data + row * output.pitch, extent.columns, [&](int64_t column) HWY_ATTR {
            return function(left.step != 0 ? load(x + column) : firstX,
                            right.step != 0 ? load(y + column) : firstY);
        });
    }
}

void combine(ops::Binary::Kind kind, Rows<const float> left, Rows<const float> right,
             Rows<float> output, Extent extent)
{
    using Kind = ops::Binary::Kind;
    const auto map = [&](const auto &function)
                         HWY_ATTR { combineRows(left, right, output, extent, function); };
    switch (kind) {
    case Kind::Add: return map([](Vector x, Vector y) HWY_ATTR { return hn::Add(x, y); });
    case Kind::Sub: return map([](Vector x, Vector y) HWY_ATTR { return hn::Sub(x, y); });
    case Kind::Mul: return map([](Vector x, Vector y) HWY_ATTR { return hn::Mul(x, y); });
    case Kind::Div: return map([](Vector x, Vector y) HWY_ATTR { return hn::Div(x, y); });
    case Kind::Min:
        return map([](Vector x, Vector y)
                       HWY_ATTR { return hn::IfThenElse(hn::IsNaN(y), y, atMost(x, y)); });
    case Kind::Max:
        return map([](Vector x, Vector y)
                       HWY_ATTR { return hn::IfThenElse(hn::IsNaN(y), y, atLeast(x, y)); });
    default:
        assert(kind == Kind::PRelu);
        return map([](Vector x, Vector y) HWY_ATTR { return whereNegative(x, hn::Mul(x, y)); });
    }
}

HWY_INLINE Vector folded(Fold fold, Vector total, Vector next)
{
    return fold == Fold::Sum ? hn::Add(total, next) : hn::Max(total, next);
}

/// `count` is at least 1.
template <typename RowAt>
HWY_INLINE void foldAcross(Fold fold, int64_t count, const RowAt &rowAt, int64_t columns,
                           float scale, float *output)
{
    fillRow(output, columns, [&](int64_t column) HWY_ATTR {
        // Two chains hide the latency of each other's additions.
        Vector even = load(rowAt(0) + column);
        Vector odd = fold == Fold::Sum ? splat(0) : even;
        int64_t row = 1;
        for (; row + 1 < count; row += 2) {
            odd = folded(fold, odd, load(rowAt(row) + column));
            even = folded(fold, even, load(rowAt(row + 1) + column));
        }
        if (row < count)
            odd = folded(fold, odd, load(rowAt(row) + column));
        return hn::Mul(folded(fold, even, odd), splat(scale));
    });
}

void foldColumns(Fold fold, Rows<const float> input, Extent extent, float scale, float *output)
{
    foldAcross(
        fold, extent.rows, [&](int64_t row) { return input.data + row * input.pitch; },
        extent.columns, scale, output);
}

void foldPixels(Fold fold, std::span<const float *const> pixels, int64_t step, float scale,
                Rows<float> output, Extent extent)
{
    for (int64_t window = 0; window < extent.rows; ++window) {
        foldAcross(
            fold, std::ssize(pixels), [&](int64_t row) { return pixels[row] + window * step; },
            extent.columns, scale, output.data + window * output.pitch);
    }
}

HWY_INLINE float foldRow(Fold fold, const float *row, int64_t columns)
{
    float total = row[0];
    int64_t column = 1;
    if (columns >= kLanes) {
        Vector totals = load(row);
        for (column = kLanes; column + kLanes <= columns; column += kLanes)
            totals = folded(fold, totals, load(row + column));
        total = hn::GetLane(fold == Fold::Sum ? hn::SumOfLanes(Floats(), totals)
                                              : hn::MaxOfLanes(Floats(), totals));
    }
    for (; column < columns; ++column)
        total = fold == Fold::Sum ? total + row[column] : std::max(total, row[column]);
    return total;
}

void foldRows(Fold fold, Rows<const float> input, Extent extent, float scale, Rows<float> output)
{
    for (int64_t row = 0; row < extent.rows; ++row)
        output.data[row * output.pitch] =
            scale * foldRow(fold, input.data + row * input.pitch, extent.columns);
}

void blendPixels(std::span<const float *const> pixels, const float *weights, int64_t channels,
                 float *output)
{
    fillRow(output, channels, [&](int64_t channel) HWY_ATTR {
        Vector sum = splat(0);
        for (size_t i = 0; i < pixels.size(); ++i)
            sum = hn::MulAdd(load(pixels[i] + channel), splat(weights[i]), sum);
        return sum;
    });
}

template <typename Count>
HWY_INLINE void blendEach(const float *input, const int64_t *offsets, const float *weights,
                          Count taps, Rows<float> output, Extent extent)
{
    const int64_t rounded = (extent.columns + kLanes - 1) / kLanes * kLanes;
    for (int64_t row = 0; row < extent.rows; ++row, offsets += taps, weights += taps) {
        // Whole vectors may reach into the rows that are still to be written.
        const bool mayReach =
            output.pitch == extent.columns && rounded <= (extent.rows - row) * extent.columns;
        fillRow(output.data + row * output.pitch, mayReach ? rounded : extent.columns,
                [&](int64_t column) HWY_ATTR {
                    Vector sum = splat(0);
                    for (int64_t i = 0; i < taps; ++i)
                        sum = hn::MulAdd(load(input + offsets[i] + column), splat(weights[i]), sum);
                    return sum;
                });
    }
}

void blendAlongRow(const float *input, std::span<const int64_t> offsets, const float *weights,
                   Rows<float> output, Extent extent)
{
    if (const int64_t taps = std::ssize(offsets) / extent.rows; taps == 2)
        blendEach(input, offsets.data(), weights, std::integral_constant<int, 2>(), output, extent);
    else
        blendEach(input, offsets.data(), weights, taps, output, extent);
}

HWY_INLINE Vector expOfNonPositive(Vector x)
{
    return hn::IfThenZeroElse(hn::Lt(x, splat(-87)), boundedExp(x));
}

/// The row has a vector or more. Its last one, which may overlap the one before, is read first and
/// written last.
HWY_INLINE void softmaxOfLongRow(const float *input, float *output, int64_t columns)
{
    const int64_t last = columns - kLanes;
    Vector tail = load(input + last);
    Vector even = tail;
    Vector odd = tail;
    for (int64_t i = 0; i < last; i += 2 * kLanes) {
        even = hn::Max(even, load(input + i));
        odd = hn::Max(odd, load(input + std::min(i + kLanes, last)));
    }
    const Vector largest = hn::MaxOfLanes(Floats(), hn::Max(even, odd));

    tail = expOfNonPositive(hn::Sub(tail, largest));
    const int64_t overlap = (kLanes - columns % kLanes) % kLanes;
    Vector sums = hn::IfThenZeroElse(hn::FirstN(Floats(), overlap), tail);
    for (int64_t i = 0; i < last; i += kLanes) {
        const Vector value = expOfNonPositive(hn::Sub(load(input + i), largest));
        sums = hn::Add(sums, value);
        hn::StoreU(value, Floats(), output + i);
    }

    const Vector scale = hn::Div(splat(1), hn::SumOfLanes(Floats(), sums));
    for (int64_t i = 0; i < last; i += kLanes)
        hn::StoreU(hn::Mul(load(output + i), scale), Floats(), output + i);
    hn::StoreU(hn::Mul(tail, scale), Floats(), output + last);
}

void softmax(const float *input, float *output, Extent extent)
{
    if (extent.columns >= kLanes) {
        for (int64_t row = 0; row < extent.rows; ++row)
            softmaxOfLongRow(input + row * extent.columns, output + row * extent.columns,
                             extent.columns);
        return;
    }
    // The exponentials are taken over the whole block, as rows may be as short as two classes.
    const int64_t count = extent.rows * extent.columns;
    for (int64_t first = 0; first < count; first += extent.columns) {
        const float largest = foldRow(Fold::Max, input + first, extent.columns);
        for (int64_t i = first; i < first + extent.columns; ++i)
            output[i] = input[i] - largest;
    }
    fillRow(output, count, [&](int64_t i) HWY_ATTR { return expOfNonPositive(load(output + i)); });
    for (int64_t first = 0; first < count; first += extent.columns) {
        const float scale = 1 / foldRow(Fold::Sum, output + first, extent.columns);
        for (int64_t i = first; i < first + extent.columns; ++i)
            output[i] *= scale;
    }
}

/// Of term(x) along a row, in every lane.
template <typename Term>
HWY_INLINE Vector meanOf(const float *row, int64_t columns, const Term &term)
{
    // Two chains hide the latency of each other's additions.
    Vector even = splat(0);
    Vector odd = even;
    int64_t i = 0;
    for (; i + 2 * kLanes <= columns; i += 2 * kLanes) {
        even = hn::Add(even, term(load(row + i)));
        odd = hn::Add(odd, term(load(row + i + kLanes)));
    }
    for (; i < columns; i += kLanes)
        even = hn::Add(even,
                       hn::IfThenElseZero(hn::FirstN(Floats(), columns - i), term(load(row + i))));
    return hn::Div(hn::SumOfLanes(Floats(), hn::Add(even, odd)), splat(float(columns)));
}

void normalise(const float *input, int64_t columns, float epsilon, const float *gains,
               const float *shifts, float *output)
{
    const Vector mean = meanOf(input, columns, [](Vector x) HWY_ATTR { return x; });
    const Vector variance = meanOf(input, columns, [&](Vector x) HWY_ATTR {
        return hn::Mul(hn::Sub(x, mean), hn::Sub(x, mean));
    });
    const Vector inverse = hn::Div(splat(1), hn::Sqrt(hn::Add(variance, splat(epsilon))));
    fillRow(output, columns, [&](int64_t i) HWY_ATTR {
        return hn::MulAdd(hn::Mul(hn::Sub(load(input + i), mean), inverse), load(gains + i),
                          load(shifts + i));
    });
}

} // namespace onnxinfer::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace onnxinfer::cpu {

HWY_EXPORT(apply);
HWY_EXPORT(combine);
HWY_EXPORT(foldColumns);
HWY_EXPORT(foldRows);
HWY_EXPORT(foldPixels);
HWY_EXPORT(blendPixels);
HWY_EXPORT(blendAlongRow);
HWY_EXPORT(softmax);
HWY_EXPORT(normalise);

void apply(const ops::Unary &op, Rows<const float> input, Rows<float> output, Extent extent)
{
    HWY_DYNAMIC_DISPATCH(apply)(op, input, output, extent);
}

bool canCombine(ops::Binary::Kind kind)
{
    using enum ops::Binary::Kind;
    return kind == Add || kind == Sub || kind == Mul || kind == Div || kind == Min || kind == Max ||
           kind == PRelu;
}

void combine(ops::Binary::Kind kind, Rows<const float> left, Rows<const float> right,
             Rows<float> output, Extent extent)
{
    HWY_DYNAMIC_DISPATCH(combine)(kind, left, right, output, extent);
}

void foldColumns(Fold fold, Rows<const float> input, Extent extent, float scale, float *output)
{
    HWY_DYNAMIC_DISPATCH(foldColumns)(fold, input, extent, scale, output);
}

void foldRows(Fold fold, Rows<const float> input, Extent extent, float scale, Rows<float> output)
{
    HWY_DYNAMIC_DISPATCH(foldRows)(fold, input, extent, scale, output);
}

void foldPixels(Fold fold, std::span<const float *const> pixels, int64_t step, float scale,
                Rows<float> output, Extent extent)
{
    HWY_DYNAMIC_DISPATCH(foldPixels)(fold, pixels, step, scale, output, extent);
}

void blendPixels(std::span<const float *const> pixels, const float *weights, int64_t channels,
                 float *output)
{
    HWY_DYNAMIC_DISPATCH(blendPixels)(pixels, weights, channels, output);
}

void blendAlongRow(const float *input, std::span<const int64_t> offsets, const float *weights,
                   Rows<float> output, Extent extent)
{
    HWY_DYNAMIC_DISPATCH(blendAlongRow)(input, offsets, weights, output, extent);
}

void softmax(const float *input, float *output, Extent extent)
{
    HWY_DYNAMIC_DISPATCH(softmax)(input, output, extent);
}

void normalise(const float *input, int64_t columns, float epsilon, const float *gains,
               const float *shifts, float *output)
{
    HWY_DYNAMIC_DISPATCH(normalise)(input, columns, epsilon, gains, shifts, output);
}

} // namespace onnxinfer::cpu
#endif
