#include "engine/ops/movement.h"

#include "engine/ops/element_types.h"

namespace onnxinfer::ops {
namespace {

void copyStrided(const Shape &shape, const Tensor &from, const StridedView &source,
                 const Tensor &to, const StridedView &target)
{
    visitSize(to.element(), [&]<typename T>(T) {
        const auto *input = reinterpret_cast<const T *>(from.bytes());
        auto *output = reinterpret_cast<T *>(to.bytes());
        forEachOffset(shape, std::array{source.strides, target.strides}, [&](const auto &at) {
            output[target.offset + at[1]] = input[source.offset + at[0]];
        });
    });
}

StridedView denseView(const Tensor &tensor)
{
    return {0, denseStrides(tensor.shape())};
}

template <typename Viewing>
void copyView(const Viewing &op, const Tensor &input, const Tensor &output)
{
    copyStrided(output.shape(), input, op.view(input.shape(), denseStrides(input.shape())), output,
                denseView(output));
}

} // namespace

TensorType Reshape::infer(TypeList inputs) const
{
    if (elementCount(shape) != inputs[0].count())
        fail("{} has {} elements, which cannot become {} with {}", toString(inputs[0].shape),
             inputs[0].count(), toString(shape), elementCount(shape));
    return {inputs[0].element, shape};
}

void Reshape::evaluate(TensorList inputs, const Tensor &output)
{
    std::copy_n(inputs[0].bytes(), output.byteSize(), output.bytes());
}

StridedView Transpose::view(const Shape & /*inputShape*/, const Strides &inputStrides) const
{
    return {0, permuted(inputStrides, permutation)};
}

TensorType Transpose::infer(TypeList inputs) const
{
    if (!std::ranges::is_permutation(permutation, identityPermutation(inputs[0].rank())))
        fail("{} is not a permutation of the axes of {}",
             toString(Shape(permutation.begin(), permutation.end())), toString(inputs[0].shape));
    return {inputs[0].element, permuted(inputs[0].shape, permutation)};
}

void Transpose::evaluate(TensorList inputs, const Tensor &output) const
{
    copyView(*this, inputs[0], output);
}

Slice Slice::whole(const Shape &shape)
{
    Slice slice;
    for (const int64_t length : shape)
        slice.ranges.push_back({0, length, 1});
    return slice;
}

StridedView Slice::view(const Shape & /*inputShape*/, const Strides &inputStrides) const
{
    StridedView view{0, inputStrides};
    for (size_t axis = 0; axis < ranges.size(); ++axis) {
        view.offset += ranges[axis].start * inputStrides[axis];
        view.strides[axis] *= ranges[axis].step;
    }
    return view;
}

TensorType Slice::infer(TypeList inputs) const
{
    TensorType type = inputs[0];
    assert(ranges.size() == type.shape.size());
    for (size_t axis = 0; axis < ranges.size(); ++axis) {
        const auto [start, length, step] = ranges[axis];
        const auto inside = [&](int64_t index) { return index >= 0 && index < type.shape[axis]; };
        if (length != 0 && !(inside(start) && inside(start + (length - 1) * step)))
            fail("a slice reaches outside axis {} of {}", axis, toString(inputs[0].shape));
        type.shape[axis] = length;
    }
    return type;
}

void Slice::evaluate(TensorList inputs, const Tensor &output) const
{
    copyView(*this, inputs[0], output);
}

StridedView Broadcast::view(const Shape &inputShape, const Strides &inputStrides)
{
    return {0, repeating(inputShape, inputStrides)};
}

TensorType Broadcast::infer(TypeList inputs) const
{
    return {inputs[0].element, broadcastShapes(inputs[0].shape, shape)};
}

void Broadcast::evaluate(TensorList inputs, const Tensor &output) const
{
    copyView(*this, inputs[0], output);
}

TensorType Concat::infer(TypeList inputs) const
{
    requireOneElementType(inputs);
    TensorType type = inputs[0];
    for (const TensorType &input : inputs.subspan(1)) {
        Shape others = input.shape;
        if (input.rank() == type.rank())
            others[axis] = type.shape[axis];
        if (others != type.shape)
            fail("{} and {} cannot be joined along axis {}: their other axes differ",
                 toString(inputs[0].shape), toString(input.shape), axis);
        type.shape[axis] += input.shape[axis];
    }
    return type;
}

void Concat::evaluate(TensorList inputs, const Tensor &output) const
{
    StridedView target = denseView(output);
    for (const Tensor &input : inputs) {
        copyStrided(input.shape(), input, denseView(input), output, target);
        target.offset += input.shape()[axis] * target.strides[axis];
    }
}

TensorType Pad::infer(TypeList inputs) const
{
    requireOneElementType(inputs);
    require(inputs[1].count() == 1, "its padding value must be one element, but has {}",
            inputs[1].count());
    TensorType type = inputs[0];
    for (int axis = 0; axis < type.rank(); ++axis)
        type.shape[axis] += before[axis] + after[axis];
    return type;
}

void Pad::evaluate(TensorList inputs, const Tensor &output) const
{
    StridedView target = denseView(output);
    copyStrided(output.shape(), inputs[1], {0, Strides(output.rank())}, output, target);
    target.offset = offsetOf(before, target.strides);
    copyStrided(inputs[0].shape(), inputs[0], denseView(inputs[0]), output, target);
}

int64_t Gather::position(int64_t index, int64_t length)
{
    require(index >= -length && index < length, "the index {} is outside an axis of length {}",
            index, length);
    return index < 0 ? index + length : index;
}

TensorType Gather::infer(TypeList inputs) const
{
    assert(inputs[1].element == DataType::Int64);
    TensorType type = inputs[0];
    const auto place = type.shape.erase(type.shape.begin() + axis);
    type.shape.insert(place, inputs[1].shape.begin(), inputs[1].shape.end());
    return type;
}

void Gather::evaluate(TensorList inputs, const Tensor &output) const
{
    const auto [outer, length, inner] = splitAt(inputs[0].shape(), axis);
    const size_t rowBytes = inner * sizeOf(output.element());
    std::byte *result = output.bytes();
    for (int64_t block = 0; block < outer; ++block) {
        for (const int64_t index : inputs[1].values<int64_t>()) {
            const int64_t row = block * length + position(index, length);
            result = std::copy_n(inputs[0].bytes() + row * rowBytes, rowBytes, result);
        }
    }
}

} // namespace onnxinfer::ops
