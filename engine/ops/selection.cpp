#include "engine/ops/selection.h"

#include "engine/ops/arithmetic.h"
#include "engine/ops/element_types.h"
#include "engine/ops/movement.h"

#include <numeric>

namespace onnxinfer::ops {
namespace {

/// The shape of what `indices` pick from `data`.
Shape pickedShape(const TensorType &data, const TensorType &indices)
{
    assert(data.rank() == 3 && indices.rank() == 3 && indices.element == DataType::Int64);
    assert(indices.shape[0] == data.shape[0] || indices.shape[0] == 1);
    assert(indices.shape[2] == data.shape[2] || indices.shape[2] == 1);
    return {data.shape[0], indices.shape[1], data.shape[2]};
}

/// Calls `visit` with the offset in `data` of each element that `indices` pick, in order.
template <typename Visit>
void forEachPicked(const Tensor &data, const Tensor &indices, const Visit &visit)
{
    const int64_t length = data.shape()[1];
    const int64_t inner = data.shape()[2];
    const auto index = indices.values<int64_t>();
    forEachOffset(
        pickedShape(data.type(), indices.type()),
        std::array{Strides{length * inner, 0, 1}, repeatingStrides(indices.shape())},
        [&](const auto &at) { visit(at[0] + Gather::position(index[at[1]], length) * inner); });
}

template <typename T>
T takeIn(Scatter::Kind kind, T old, T update)
{
    switch (kind) {
    case Scatter::Kind::Replace: break;
    case Scatter::Kind::Add: return arithmetic::add(old, update);
    case Scatter::Kind::Mul: return arithmetic::multiply(old, update);
    case Scatter::Kind::Min: return arithmetic::minimum(old, update);
    case Scatter::Kind::Max: return arithmetic::maximum(old, update);
    }
    return update;
}

} // namespace

TensorType Locate::infer(TypeList inputs) const
{
    const Shape &shape = inputs[0].shape;
    assert(inputs[0].element == DataType::Int64 && shape.back() == std::ssize(space));
    return {DataType::Int64, {shape.begin(), shape.end() - 1}};
}

void Locate::evaluate(TensorList inputs, const Tensor &output) const
{
    const int64_t *coordinate = inputs[0].values<int64_t>().data();
    for (int64_t &position : output.values<int64_t>()) {
        position = 0;
        for (const int64_t length : space)
            position = position * length + Gather::position(*coordinate++, length);
    }
}

TensorType GatherElements::infer(TypeList inputs)
{
    return {inputs[0].element, pickedShape(inputs[0], inputs[1])};
}

void GatherElements::evaluate(TensorList inputs, const Tensor &output)
{
    visitSize(output.element(), [&]<typename T>(T) {
        const auto *data = reinterpret_cast<const T *>(inputs[0].bytes());
        auto *result = reinterpret_cast<T *>(output.bytes());
        forEachPicked(inputs[0], inputs[1], [&](int64_t offset) { *result++ = data[offset]; });
    });
}

TensorType Scatter::infer(TypeList inputs)
{
    requireOneElementType(std::array{inputs[0], inputs[2]});
    assert(inputs[2].shape == pickedShape(inputs[0], inputs[1]));
    return inputs[0];
}

void Scatter::evaluate(TensorList inputs, const Tensor &output) const
{
    std::copy_n(inputs[0].bytes(), output.byteSize(), output.bytes());
    visitArithmetic(output.element(), [&]<typename T>(T) {
        const T *update = inputs[2].values<T>().data();
        const auto result = output.values<T>();
        forEachPicked(inputs[0], inputs[1], [&](int64_t offset) {
            result[offset] = takeIn(kind, result[offset], *update++);
        });
    });
}

TensorType TopK::infer(TypeList inputs) const
{
    Shape shape = inputs[0].shape;
    if (count < 0 || count > shape[axis])
        fail("it cannot choose {} along axis {} of {}", count, axis, toString(shape));
    shape[axis] = count;
    return {DataType::Int64, shape};
}

void TopK::evaluate(TensorList inputs, const Tensor &output) const
{
    const AxisSplit split = splitAt(inputs[0].shape(), axis);
    bool (*isBelow)(const std::byte *, int64_t, int64_t) = nullptr;
    visitArithmetic(inputs[0].element(), [&]<typename T>(T) {
        isBelow = [](const std::byte *bytes, int64_t first, int64_t second) {
            const auto *data = reinterpret_cast<const T *>(bytes);
            return arithmetic::sortsBefore(data[first], data[second]);
        };
    });

    const Tensor scratch({DataType::Int64, {split.length}});
    const auto order = scratch.values<int64_t>();
    const auto result = output.values<int64_t>();
    for (int64_t line = 0; line < split.outer * split.inner; ++line) {
        const int64_t block = line / split.inner;
        const int64_t column = line % split.inner;
        const auto below = [&](int64_t a, int64_t b) {
            return isBelow(inputs[0].bytes(), (block * split.length + a) * split.inner + column,
                           (block * split.length + b) * split.inner + column);
        };
        std::iota(order.begin(), order.end(), 0);
        std::partial_sort(order.begin(), order.begin() + count, order.end(),
                          [&](int64_t a, int64_t b) {
                              if (below(a, b))
                                  return !largest;
                              if (below(b, a))
                                  return largest;
                              return prefersLast ? a > b : a < b;
                          });
        for (int64_t i = 0; i < count; ++i)
            result[(block * count + i) * split.inner + column] = order[i];
    }
}

double TopK::work(TypeList inputs, const TensorType & /*output*/) const
{
    return double(inputs[0].count()) * (1 + std::log2(double(count + 1)));
}

} // namespace onnxinfer::ops
