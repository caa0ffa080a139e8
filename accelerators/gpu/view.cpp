#include "accelerators/gpu/view.h"

namespace onnxinfer::gpu {

bool View::operator==(const View &other) const
{
    return block == other.block && offset == other.offset && shape == other.shape &&
           repeating(shape, strides) == repeating(shape, other.strides);
}

bool View::isDense() const
{
    return repeating(shape, strides) == repeatingStrides(shape);
}

bool View::isAligned() const
{
    Strides steps = repeating(shape, strides);
    if (!steps.empty()) {
        if (shape.back() > 1 && steps.back() != 1)
            return false;
        steps.pop_back();
    }
    steps.push_back(offset);
    return std::ranges::all_of(steps, [](int64_t step) { return step % kVector == 0; });
}

View View::sliced(const ops::Slice &slice) const
{
    ops::StridedView part = slice.view(shape, strides);
    Shape lengths(shape.size());
    std::ranges::transform(slice.ranges, lengths.begin(), &ops::Slice::Range::length);
    return {block, offset + part.offset, std::move(lengths), std::move(part.strides)};
}

View View::sliced(int axis, int64_t start, int64_t length) const
{
    ops::Slice slice = ops::Slice::whole(shape);
    slice.ranges[axis] = {start, length};
    return sliced(slice);
}

View View::broadcast(Shape to) const
{
    return {block, offset, std::move(to), repeating(shape, strides)};
}

View View::transposed(const Axes &axes) const
{
    View result{block, offset};
    for (const int axis : axes) {
        result.shape.push_back(axis < 0 ? 1 : shape[axis]);
        result.strides.push_back(axis < 0 ? 0 : strides[axis]);
    }
    return result;
}

std::optional<View> View::reshaped(Shape to) const
{
    // Each run of evenly spaced elements must divide into whole axes.
    View runs = *this;
    coalesce({&runs, 1});
    Strides steps(to.size());
    for (size_t axis = to.size(); axis-- > 0;) {
        if (runs.shape.back() == 1 && runs.rank() > 1) {
            runs.shape.pop_back();
            runs.strides.pop_back();
        }
        if (runs.shape.back() % to[axis] != 0)
            return std::nullopt;
        steps[axis] = runs.strides.back();
        runs.shape.back() /= to[axis];
        runs.strides.back() *= to[axis];
    }
    return View{block, offset, std::move(to), std::move(steps)};
}

View View::regrouped(Shape to) const
{
    std::optional<View> result = reshaped(std::move(to));
    if (!result)
        throw std::logic_error("a view cannot be regrouped");
    return std::move(*result);
}

void coalesce(std::span<View> views, int first)
{
    Shape shape(views[0].shape.begin() + first, views[0].shape.end());
    std::vector<Strides> strides;
    for (const View &view : views)
        strides.emplace_back(view.strides.begin() + first, view.strides.end());
    onnxinfer::coalesce(shape, strides);
    for (size_t i = 0; i < views.size(); ++i) {
        views[i].shape.resize(first);
        views[i].shape.insert(views[i].shape.end(), shape.begin(), shape.end());
        views[i].strides.resize(first);
        views[i].strides.insert(views[i].strides.end(), strides[i].begin(), strides[i].end());
    }
}

} // namespace onnxinfer::gpu
