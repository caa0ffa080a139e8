#include "engine/onnx/node_context.h"

namespace onnxinfer::importer {

NodeId NodeContext::input(size_t index) const
{
    return graph.settle(unsettledInput(index));
}

NodeId NodeContext::unsettledInput(size_t index) const
{
    if (const auto id = index < inputs_.size() ? inputs_[index] : std::nullopt)
        return *id;
    fail("it lacks its input number {}", index + 1);
}

std::vector<NodeId> NodeContext::inputs() const
{
    std::vector<NodeId> ids{input(0)};
    for (size_t index = 1; index < inputs_.size(); ++index)
        ids.push_back(input(index));
    return ids;
}

std::optional<Shape> NodeContext::findList(std::string_view attribute, size_t inputIndex) const
{
    if (hasInput(inputIndex))
        return knownInput(inputIndex).toVector<int64_t>();
    return find<Shape>(attribute);
}

Shape NodeContext::requiredList(std::string_view attribute, size_t inputIndex) const
{
    if (auto list = findList(attribute, inputIndex))
        return std::move(*list);
    fail("it lacks '{}'", attribute);
}

int normaliseAxis(int64_t axis, int rank)
{
    require(axis >= -rank && axis < rank, "it names axis {} of a tensor that has {} axes", axis,
            rank);
    return static_cast<int>(axis < 0 ? axis + rank : axis);
}

Axes normaliseAxes(const Shape &axes, int rank)
{
    Axes result;
    for (const int64_t axis : axes) {
        const int normalised = normaliseAxis(axis, rank);
        require(std::ranges::count(result, normalised) == 0, "it names axis {} twice", normalised);
        result.push_back(normalised);
    }
    return result;
}

Axes axisRange(int first, int end)
{
    Axes axes;
    for (int axis = first; axis < end; ++axis)
        axes.push_back(axis);
    return axes;
}

} // namespace onnxinfer::importer
