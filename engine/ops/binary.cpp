#include "engine/ops/binary.h"

#include "engine/ops/arithmetic.h"
#include "engine/ops/element_types.h"
#include "engine/ops/indexing.h"

#include <functional>

namespace onnxinfer::ops {
namespace {

using BinaryKind = Binary::Kind;

template <typename T>
T combine(BinaryKind kind, T x, T y)
{
    using namespace arithmetic;
    switch (kind) {
    case BinaryKind::Add: return add(x, y);
    case BinaryKind::Sub: return subtract(x, y);
    case BinaryKind::Mul: return multiply(x, y);
    case BinaryKind::Div: return divide(x, y);
    case BinaryKind::Pow: return power(x, y);
    case BinaryKind::Min: return minimum(x, y);
    case BinaryKind::Max: return maximum(x, y);
    case BinaryKind::Modulo: return modulo(x, y);
    case BinaryKind::Remainder: return arithmetic::remainder(x, y);
    case BinaryKind::PRelu: return isNegative(x) ? multiply(x, y) : x;
    case BinaryKind::BitAnd: return onBits(x, y, std::bit_and());
    case BinaryKind::BitOr: return onBits(x, y, std::bit_or());
    case BinaryKind::BitXor: return onBits(x, y, std::bit_xor());
    case BinaryKind::ShiftLeft: return shiftLeft(x, y);
    case BinaryKind::ShiftRight: return shiftRight(x, y);
    case BinaryKind::Equal: return x == y;
    case BinaryKind::Less: return x < y;
    case BinaryKind::LessOrEqual: break;
    }
    return x <= y;
}

} // namespace

std::string_view Binary::name() const
{
    static constexpr std::array names{"Add",    "Sub",   "Mul",        "Div",       "Pow",
                                      "Min",    "Max",   "Modulo",     "Remainder", "PRelu",
                                      "BitAnd", "BitOr", "BitXor",     "ShiftLeft", "ShiftRight",
                                      "Equal",  "Less",  "LessOrEqual"};
    static_assert(names.size() == static_cast<size_t>(BinaryKind::LessOrEqual) + 1);
    return names[static_cast<size_t>(kind)];
}

TensorType Binary::infer(TypeList inputs) const
{
    requireOneElementType(inputs);
    require(!isBitwise() || !isFloat(inputs[0].element), "it needs integers, but gets {}",
            toString(inputs[0].element));
    return {compares() ? DataType::Bool : inputs[0].element,
            broadcastShapes(inputs[0].shape, inputs[1].shape)};
}

void Binary::evaluate(TensorList inputs, const Tensor &output) const
{
    const std::array strides{repeatingStrides(inputs[0].shape()),
                             repeatingStrides(inputs[1].shape())};
    visitArithmetic(inputs[0].element(), [&]<typename T>(T) {
        const auto x = inputs[0].values<T>();
        const auto y = inputs[1].values<T>();
        const auto fill = [&]<typename Result>(Result *result) {
            forEachOffset(output.shape(), strides, [&](const auto &at) {
                *result++ = static_cast<Result>(combine(kind, x[at[0]], y[at[1]]));
            });
        };
        if (compares())
            fill(output.values<bool>().data());
        else
            fill(output.values<T>().data());
    });
}

TensorType Select::infer(TypeList inputs)
{
    require(inputs[0].element == DataType::Bool, "its condition must be bool, but is {}",
            toString(inputs[0].element));
    requireOneElementType(inputs.subspan(1));
    return {inputs[1].element,
            broadcastShapes(inputs[0].shape, broadcastShapes(inputs[1].shape, inputs[2].shape))};
}

void Select::evaluate(TensorList inputs, const Tensor &output)
{
    const std::array strides{repeatingStrides(inputs[0].shape()),
                             repeatingStrides(inputs[1].shape()),
                             repeatingStrides(inputs[2].shape())};
    const auto condition = inputs[0].values<bool>();
    visitSize(output.element(), [&]<typename T>(T) {
        const auto *first = reinterpret_cast<const T *>(inputs[1].bytes());
        const auto *second = reinterpret_cast<const T *>(inputs[2].bytes());
        auto *result = reinterpret_cast<T *>(output.bytes());
        forEachOffset(output.shape(), strides, [&](const auto &at) {
            *result++ = condition[at[0]] ? first[at[1]] : second[at[2]];
        });
    });
}

} // namespace onnxinfer::ops
