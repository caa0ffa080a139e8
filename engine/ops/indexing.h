// Walking over the elements of tensors.
#pragma once

#include "engine/base/tensor_type.h"

#include <array>

namespace onnxinfer {

/// For each axis, the distance in elements between neighbours.
using Strides = std::vector<int64_t>;
/// Axis numbers. As a permutation, entry i is the input's axis that becomes the output's axis i.
using Axes = std::vector<int>;

Strides denseStrides(const Shape &shape);
/// `strides` with zero on every axis of length 1, so that it repeats under a larger shape.
Strides repeating(const Shape &shape, Strides strides);
inline Strides repeatingStrides(const Shape &shape)
{
    return repeating(shape, denseStrides(shape));
}
int64_t offsetOf(const Shape &index, const Strides &strides);

/// Steps to the next index in row-major order; false, and all zeros, after the last.
bool advance(Shape &index, const Shape &shape);

/// The shape that two shapes of one rank broadcast to. Throws if there is none.
Shape broadcastShapes(const Shape &left, const Shape &right);

/// A shape seen as [outer, length of one axis, inner].
struct AxisSplit {
    int64_t outer;
    int64_t length;
    int64_t inner;
};
AxisSplit splitAt(const Shape &shape, int axis);

Axes identityPermutation(int rank);
Axes inverse(const Axes &permutation);

template <typename T>
std::vector<T> permuted(const std::vector<T> &values, const Axes &permutation)
{
    std::vector<T> result;
    result.reserve(permutation.size());
    for (const int axis : permutation)
        result.push_back(values[axis]);
    return result;
}

/// Drops axes of length 1 and merges neighbours that every operand walks as one. At least one axis
/// remains.
void coalesce(Shape &shape, std::span<Strides> operands);

/// Calls `visit` for each index of `shape`, in order, with its offset in each operand.
template <size_t N, typename Visit>
void forEachOffset(Shape shape, std::array<Strides, N> operands, Visit &&visit)
{
    if (elementCount(shape) == 0)
        return;
    coalesce(shape, operands);
    const int64_t rowLength = shape.back();
    shape.back() = 1;
    Shape row(shape.size());
    do {
        std::array<int64_t, N> offsets;
        std::array<int64_t, N> steps;
        for (size_t n = 0; n < N; ++n) {
            offsets[n] = offsetOf(row, operands[n]);
            steps[n] = operands[n].back();
        }
        for (int64_t i = 0; i < rowLength; ++i) {
            visit(offsets);
            for (size_t n = 0; n < N; ++n)
                offsets[n] += steps[n];
        }
    } while (advance(row, shape));
}

} // namespace onnxinfer
