// Where the elements of a value lie in a block of the GPU's memory.
#pragma once

#include "engine/ops/movement.h"

namespace onnxinfer::gpu {

/// Shaders take this many elements at a time, along a view's last axis.
constexpr int64_t kVector = 4;

constexpr int64_t divideUp(int64_t count, int64_t by)
{
    return (count + by - 1) / by;
}

/// Counts in elements, so that the block's type can be settled later.
struct View {
    int block = 0;
    int64_t offset = 0;
    Shape shape;
    Strides strides;

    int rank() const { return static_cast<int>(shape.size()); }
    bool isDense() const;
    /// Whether every vector is four neighbours at a multiple of four.
    bool isAligned() const;

    View sliced(const ops::Slice &slice) const;
    View sliced(int axis, int64_t start, int64_t length) const;
    View broadcast(Shape to) const;
    /// `axes` may leave out those of length 1, and has -1 where one is to be added.
    View transposed(const Axes &axes) const;
    /// Nothing if that would take a copy.
    std::optional<View> reshaped(Shape to) const;
    /// For a shape that merges only evenly spaced axes.
    View regrouped(Shape to) const;

    /// Whether the elements are the same ones, whatever strides the axes of length 1 have.
    bool operator==(const View &other) const;
};

/// Merges axes of views of one shape, from `first` on, as coalesce() does.
void coalesce(std::span<View> views, int first = 0);

} // namespace onnxinfer::gpu
