#include "engine/ops/bytes.h"

#include "engine/ops/indexing.h"

#include <cmath>

namespace onnxinfer::ops {
namespace {

Tensor decoded(const Tensor &bytes, Coding coding)
{
    Tensor numbers({DataType::Float32, bytes.shape()});
    std::ranges::transform(bytes.values<uint8_t>(), numbers.values<float>().begin(),
                           [&](uint8_t byte) { return coding.apply(byte); });
    return numbers;
}

} // namespace

uint8_t Rounding::apply(float x) const
{
    const float byte = std::nearbyint(x / step) + static_cast<float>(zero);
    return static_cast<uint8_t>(std::fmin(std::fmax(byte, lowest), highest));
}

void ToBytes::evaluate(TensorList inputs, const Tensor &output) const
{
    std::ranges::transform(inputs[0].values<float>(), output.values<uint8_t>().begin(),
                           [this](float x) { return rounding.apply(x); });
}

std::optional<Coding> Lookup::coding() const
{
    if (table.element() != DataType::Float32)
        return std::nullopt;
    const auto values = table.values<float>();
    const int zero = static_cast<int>(std::ranges::find(values, 0.0f) - values.begin());
    if (zero == kByteValues)
        return std::nullopt;
    const Coding coding{zero, zero == 0 ? values[1] : -values[zero - 1]};
    for (int byte = 0; byte < kByteValues; ++byte) {
        if (coding.apply(byte) != values[byte])
            return std::nullopt;
    }
    return coding;
}

void Lookup::evaluate(TensorList inputs, const Tensor &output) const
{
    visitType(table.element(), [&]<typename T>(T) {
        std::ranges::transform(inputs[0].values<uint8_t>(), output.values<T>().begin(),
                               [values = table.values<T>()](uint8_t byte) { return values[byte]; });
    });
}

bool ByteBinary::fillsRows(const Shape &input, const Shape &output)
{
    for (size_t axis = output.size(); axis-- > 0;) {
        if (output[axis] > 1)
            return input[axis] > 1;
    }
    return true;
}

TensorType ByteBinary::infer(TypeList inputs)
{
    return {DataType::UInt8, broadcastShapes(inputs[0].shape, inputs[1].shape)};
}

void ByteBinary::evaluate(TensorList inputs, const Tensor &output) const
{
    const Tensor result({DataType::Float32, output.shape()});
    Binary{kind}.evaluate(std::array{decoded(inputs[0], left), decoded(inputs[1], right)}, result);
    ToBytes{rounding}.evaluate({&result, 1}, output);
}

TensorType ByteMean::infer(TypeList inputs) const
{
    return pool().infer(std::array{TensorType{DataType::Float32, inputs[0].shape}});
}

void ByteMean::evaluate(TensorList inputs, const Tensor &output) const
{
    pool().evaluate(std::array{decoded(inputs[0], coding)}, output);
}

} // namespace onnxinfer::ops
