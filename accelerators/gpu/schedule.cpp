#include "accelerators/gpu/schedule.h"

#include "engine/base/memory_quota.h"

#include <fmt/core.h>

#include <cassert>

namespace onnxinfer::gpu {
namespace {

Tensor rearranged(const Tensor &source, const View &from, const View &to, int64_t count)
{
    const Tensor floats = source.as(DataType::Float32);
    const float *first = floats.values<float>().data() + from.offset;
    Tensor result = Tensor::toFill({DataType::Float32, {count}});
    float *placed = result.values<float>().data();
    forEachOffset(from.shape, std::array{from.strides, to.strides},
                  [&](const auto &at) { placed[at[1]] = first[at[0]]; });
    return result;
}

} // namespace

void addWideGroups(std::vector<Method> &methods, const Target &target)
{
    for (Method method : std::vector(methods)) {
        method.groupSize = std::min(2 * kLargestGroup, target.largestGroup);
        methods.push_back(std::move(method));
    }
}

std::vector<int> Step::blocks() const
{
    std::vector<int> numbers;
    for (const std::optional<View> &operand : operands) {
        if (operand)
            numbers.push_back(operand->block);
    }
    return numbers;
}

int64_t vectorsIn(Shape shape)
{
    if (!shape.empty())
        shape.back() = divideUp(shape.back(), kVector);
    return elementCount(shape);
}

bool Schedule::isPacked(const View &view) const
{
    return isFloat(blocks_[view.block].element) && view.isAligned();
}

bool Schedule::isPackedForWriting(const View &view) const
{
    if (!isPacked(view))
        return false;
    if (view.shape.back() % kVector == 0)
        return true;
    const Block &block = blocks_[view.block];
    const Strides strides = repeating(view.shape, view.strides);
    return view.offset % block.pitch + view.shape.back() == block.rowLength &&
           std::all_of(strides.begin(), strides.end() - 1,
                       [&](int64_t stride) { return stride % block.pitch == 0; });
}

int Schedule::addBlock(Block block)
{
    block.pitch = divideUp(block.rowLength, kVector) * kVector;
    // Nodes that are too large are refused, so this is a copy that its padding has enlarged.
    const size_t bytes = block.rows * block.pitch * std::max(sizeOf(block.element), sizeof(float));
    if (bytes > size_t(target_.largestBlock))
        throw DeviceFailure(fmt::format("a tensor takes {} MiB, and its shaders reach only {}",
                                        inMebibytes(bytes), inMebibytes(target_.largestBlock)));
    blocks_.push_back(std::move(block));
    return static_cast<int>(blocks_.size()) - 1;
}

View Schedule::allocate(const Shape &shape, DataType element)
{
    if (shape.empty())
        return allocateDense({element, shape});
    const int block = addBlock({element, elementCount(shape) / shape.back(), shape.back()});
    Shape padded = shape;
    padded.back() = blocks_[block].pitch;
    return {block, 0, shape, denseStrides(padded)};
}

View Schedule::allocateDense(const TensorType &type)
{
    return {addBlock({type.element, 1, type.count()}), 0, type.shape, denseStrides(type.shape)};
}

View Schedule::constant(const Tensor &value)
{
    const View view = allocateDense(value.type());
    blocks_.back().contents = [value] { return value; };
    return view;
}

View Schedule::weights(const TensorType &type, std::function<Tensor()> contents,
                       std::vector<Tensor> sources)
{
    const View view = allocateDense(type);
    blocks_.back().contents = std::move(contents);
    blocks_.back().weights = Packing{.sources = std::move(sources)};
    return view;
}

void Schedule::add(Step step)
{
    const View result = step.operands[0].value_or(View());
    // Neighbours would race for the word that holds two halves.
    if (DataType &element = blocks_[result.block].element;
        element == DataType::Float16 && !isPackedForWriting(result))
        element = DataType::Float32;
    for (Method &method : step.methods) {
        if (method.invocations == 0)
            method.invocations = vectorsIn(step.shape);
    }
    if (target_.sharesPipelines && shaders::takesPushedLengths(step.methods.front().shader)) {
        Method shared = step.methods.front();
        shared.pushesLengths = true;
        step.methods.insert(step.methods.begin(), std::move(shared));
    }
    step.node = node_;
    steps_.push_back(std::move(step));
}

void Schedule::addElementwise(const Method &method, const std::vector<View> &sources,
                              const View &to)
{
    std::vector views{to};
    for (const View &source : sources)
        views.push_back(source.broadcast(to.shape));
    coalesce(views);
    const Shape &shape = views[0].shape;
    if (shape.size() <= kShaderAxes) {
        std::vector methods{method};
        if (vectorsIn(shape) >= target_.busyInvocations)
            addWideGroups(methods, target_);
        return add({shape, {views.begin(), views.end()}, std::move(methods)});
    }

    const auto axis = int(std::ranges::min_element(shape) - shape.begin());
    for (int64_t start = 0; start < shape[axis]; ++start) {
        std::vector<View> parts;
        for (const View &view : std::span(views).subspan(1))
            parts.push_back(view.sliced(axis, start, 1));
        addElementwise(method, parts, views[0].sliced(axis, start, 1));
    }
}

void Schedule::fill(const View &part, const View &constant)
{
    assert(part.offset == 0 && !isConstant(part));
    Block &block = blocks_[part.block];
    block.contents = [=, contents = blocks_[constant.block].contents, element = block.element,
                      count = block.rows * block.pitch] {
        return rearranged(contents(), constant, part, count).as(element);
    };
    block.weights = blocks_[constant.block].weights;
    if (!block.weights)
        return;
    std::vector<int64_t> &numbers = block.weights->numbers;
    numbers.insert(numbers.end(), {int64_t(block.element), block.rows * block.pitch,
                                   constant.offset, constant.rank()});
    for (const auto *axes : {&constant.shape, &constant.strides, &part.strides})
        numbers.insert(numbers.end(), axes->begin(), axes->end());
}

View Schedule::packed(const View &view, DataType element)
{
    if (isPacked(view) && (!isConstant(view) || blocks_[view.block].element == element))
        return view;
    View result = allocate(view.shape, element);
    if (isConstant(view))
        fill(result, view);
    else
        copy(view, result);
    return result;
}

View Schedule::reshaped(const View &view, const Shape &shape)
{
    if (auto same = view.reshaped(shape))
        return *same;
    const View copied = allocateDense({DataType::Float32, view.shape});
    copy(view, copied);
    return copied.regrouped(shape);
}

View Schedule::dense(const View &view, DataType element)
{
    if (const Block &block = blocks_[view.block];
        view.isDense() && block.element == element && !block.contents)
        return view;
    if (element == DataType::Float32) {
        View result = allocateDense({element, view.shape});
        copy(view, result);
        return result;
    }
    // As one row, so that each invocation writes whole words.
    const View row = reshaped(view, {elementCount(view.shape)});
    View result = allocateDense({element, row.shape});
    if (element == DataType::Float16)
        copy(row, result);
    else
        add({row.shape, {result, row}, {{shaders::kIntegers}}});
    return result;
}

} // namespace onnxinfer::gpu
