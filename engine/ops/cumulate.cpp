#include "engine/ops/cumulate.h"

#include "engine/ops/arithmetic.h"
#include "engine/ops/element_types.h"
#include "engine/ops/indexing.h"

namespace onnxinfer::ops {
namespace {

template <typename T>
T logAddExp(T x, T y)
{
    const T larger = arithmetic::maximum(x, y);
    return std::isfinite(larger) ? larger + std::log1p(std::exp(-std::abs(x - y))) : larger;
}

template <typename T, T (*Combine)(T, T)>
void cumulateAlong(int axis, const Tensor &input, const Tensor &output)
{
    const auto [outer, length, inner] = splitAt(input.shape(), axis);
    const T *from = input.values<T>().data();
    T *to = output.values<T>().data();
    for (int64_t block = 0; block < outer; ++block, from += length * inner, to += length * inner) {
        std::copy_n(from, inner, to);
        for (int64_t i = inner; i < length * inner; ++i)
            to[i] = Combine(to[i - inner], from[i]);
    }
}

} // namespace

TensorType Cumulate::infer(TypeList inputs) const
{
    if (kind == Kind::LogSumExp)
        requireFloat(inputs[0]);
    return inputs[0];
}

void Cumulate::evaluate(TensorList inputs, const Tensor &output) const
{
    visitArithmetic(output.element(), [&]<typename T>(T) {
        if (kind == Kind::Sum)
            cumulateAlong<T, arithmetic::add<T>>(axis, inputs[0], output);
        else if (kind == Kind::Product)
            cumulateAlong<T, arithmetic::multiply<T>>(axis, inputs[0], output);
        else if constexpr (std::is_floating_point_v<T>)
            cumulateAlong<T, logAddExp<T>>(axis, inputs[0], output);
    });
}

} // namespace onnxinfer::ops
