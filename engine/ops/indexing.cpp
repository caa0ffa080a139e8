#include "engine/ops/indexing.h"

#include "engine/base/error.h"

#include <algorithm>
#include <numeric>

namespace onnxinfer {

Strides denseStrides(const Shape &shape)
{
    Strides strides(shape.size());
    std::exclusive_scan(shape.rbegin(), shape.rend(), strides.rbegin(), int64_t{1},
                        std::multiplies());
    return strides;
}

Strides repeating(const Shape &shape, Strides strides)
{
    for (size_t axis = 0; axis < shape.size(); ++axis) {
        if (shape[axis] == 1)
            strides[axis] = 0;
    }
    return strides;
}

int64_t offsetOf(const Shape &index, const Strides &strides)
{
    return std::inner_product(index.begin(), index.end(), strides.begin(), int64_t{0});
}

bool advance(Shape &index, const Shape &shape)
{
    for (size_t axis = shape.size(); axis-- > 0;) {
        if (++index[axis] < shape[axis])
            return true;
        index[axis] = 0;
    }
    return false;
}

Shape broadcastShapes(const Shape &left, const Shape &right)
{
    const bool compatible = std::ranges::equal(
        left, right, [](int64_t a, int64_t b) { return a == b || a == 1 || b == 1; });
    if (!compatible)
        fail("the shapes {} and {} do not broadcast together", toString(left), toString(right));
    Shape shape(left.size());
    std::ranges::transform(left, right, shape.begin(),
                           [](int64_t a, int64_t b) { return a == 1 ? b : a; });
    return shape;
}

AxisSplit splitAt(const Shape &shape, int axis)
{
    const std::span lengths(shape);
    return {elementCount(lengths.first(axis)), shape[axis],
            elementCount(lengths.subspan(axis + 1))};
}

Axes identityPermutation(int rank)
{
    Axes axes(rank);
    std::iota(axes.begin(), axes.end(), 0);
    return axes;
}

Axes inverse(const Axes &permutation)
{
    Axes result(permutation.size());
    for (int axis = 0; axis < std::ssize(permutation); ++axis)
        result[permutation[axis]] = axis;
    return result;
}

void coalesce(Shape &shape, std::span<Strides> operands)
{
    size_t kept = 0;
    for (size_t axis = 0; axis < shape.size(); ++axis) {
        const int64_t length = shape[axis];
        if (length == 1)
            continue;
        const bool continuesLast = kept > 0 && std::ranges::all_of(operands, [&](auto &strides) {
                                       return strides[kept - 1] == strides[axis] * length;
                                   });
        if (continuesLast)
            shape[kept - 1] *= length;
        else
            shape[kept++] = length;
        for (Strides &strides : operands)
            strides[kept - 1] = strides[axis];
    }
    shape.resize(kept);
    for (Strides &strides : operands)
        strides.resize(kept);
    if (kept == 0) {
        shape = {1};
        std::ranges::fill(operands, Strides{1});
    }
}

} // namespace onnxinfer
