#include "engine/ops/reduce.h"

#include "engine/ops/arithmetic.h"
#include "engine/ops/element_types.h"

#include <utility>

namespace onnxinfer::ops {
namespace {

using ReduceKind = Reduce::Kind;

template <typename T>
void reduce(ReduceKind kind, const Tensor &input, const Tensor &output)
{
    using namespace arithmetic;
    using Wide = std::conditional_t<std::is_floating_point_v<T>, double,
                                    std::conditional_t<std::is_signed_v<T>, int64_t, uint64_t>>;
    const Wide start = kind == ReduceKind::Min   ? highest<T>()
                       : kind == ReduceKind::Max ? lowest<T>()
                                                 : T(kind == ReduceKind::Product);
    Wide (*const combine)(Wide, Wide) = kind == ReduceKind::Min       ? minimum<Wide>
                                        : kind == ReduceKind::Max     ? maximum<Wide>
                                        : kind == ReduceKind::Product ? multiply<Wide>
                                                                      : add<Wide>;

    // The elements that make one result, as rows.
    Shape rows(input.rank());
    std::ranges::transform(input.shape(), output.shape(), rows.begin(),
                           [](int64_t from, int64_t to) { return from == to ? 1 : from; });
    const int64_t terms = elementCount(rows);
    const Strides strides = denseStrides(input.shape());
    Strides rowStrides = strides;
    coalesce(rows, {&rowStrides, 1});
    const int64_t rowLength = std::exchange(rows.back(), 1);

    const T *data = input.values<T>().data();
    T *result = output.values<T>().data();
    Shape row(rows.size());
    forEachOffset(output.shape(), std::array{strides}, [&](const auto &at) {
        Wide total = start;
        for (int64_t done = 0; done < terms; done += rowLength, advance(row, rows)) {
            const T *first = data + at[0] + offsetOf(row, rowStrides);
            for (int64_t i = 0; i < rowLength; ++i)
                total = combine(total, first[i * rowStrides.back()]);
        }
        *result++ = static_cast<T>(kind == ReduceKind::Mean ? divide(total, Wide(terms)) : total);
    });
}

template <typename T>
void softmaxAlong(const T *input, T *output, int64_t length, int64_t stride)
{
    double largest = arithmetic::lowest<double>();
    for (int64_t i = 0; i < length; ++i)
        largest = std::max<double>(largest, input[i * stride]);
    double sum = 0;
    for (int64_t i = 0; i < length; ++i)
        sum += std::exp(input[i * stride] - largest);
    for (int64_t i = 0; i < length; ++i)
        output[i * stride] = static_cast<T>(std::exp(input[i * stride] - largest) / sum);
}

} // namespace

std::string_view Reduce::name() const
{
    static constexpr std::array names{"ReduceSum", "ReduceMean", "ReduceProduct", "ReduceMin",
                                      "ReduceMax"};
    return names[static_cast<size_t>(kind)];
}

TensorType Reduce::infer(TypeList inputs) const
{
    TensorType type = inputs[0];
    for (const int axis : axes)
        type.shape[axis] = 1;
    return type;
}

void Reduce::evaluate(TensorList inputs, const Tensor &output) const
{
    visitArithmetic(output.element(), [&]<typename T>(T) { reduce<T>(kind, inputs[0], output); });
}

TensorType Softmax::infer(TypeList inputs)
{
    requireFloat(inputs[0]);
    return inputs[0];
}

void Softmax::evaluate(TensorList inputs, const Tensor &output) const
{
    const AxisSplit split = splitAt(output.shape(), axis);
    visitFloat(output.element(), [&]<typename T>(T) {
        const T *from = inputs[0].values<T>().data();
        T *to = output.values<T>().data();
        for (int64_t block = 0; block < split.outer; ++block) {
            for (int64_t i = 0; i < split.inner; ++i) {
                const int64_t first = block * split.length * split.inner + i;
                softmaxAlong(from + first, to + first, split.length, split.inner);
            }
        }
    });
}

} // namespace onnxinfer::ops
