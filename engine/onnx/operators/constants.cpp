// Operators whose result is known once the shapes are.
#include "engine/onnx/operators/operators.h"

#include <cmath>

namespace onnxinfer::importer {
namespace {

NodeId computedConstant(NodeContext &node, const Tensor &value)
{
    return node.graph.constant(value.as(computedAs(value.element())));
}

template <typename T>
Tensor listOf(const std::vector<T> &values)
{
    return Tensor::of<T>({std::ssize(values)}, values);
}

Outputs constant(NodeContext &node)
{
    if (const auto value = node.find<int64_t>("value_int"))
        return node.graph.constant(Tensor::of<int64_t>({}, {*value}));
    if (const auto value = node.find<float>("value_float"))
        return node.graph.constant(Tensor::of<float>({}, {*value}));
    if (const auto values = node.find<std::vector<int64_t>>("value_ints"))
        return node.graph.constant(listOf(*values));
    if (const auto values = node.find<std::vector<float>>("value_floats"))
        return node.graph.constant(listOf(*values));
    require(!node.find<std::string>("value_string") &&
                !node.find<std::vector<std::string>>("value_strings"),
            "it holds text, and tensors of strings are not supported");
    return computedConstant(node, node.required<Tensor>("value"));
}

Outputs constantOfShape(NodeContext &node)
{
    const Tensor value = node.find<Tensor>("value").value_or(Tensor({DataType::Float32, {}}));
    return node.graph.broadcast(node.graph.reshape(computedConstant(node, value), {}),
                                node.knownInput(0).toVector<int64_t>());
}

Outputs shape(NodeContext &node)
{
    const Shape lengths = node.graph.shape(node.input());
    const int64_t rank = std::ssize(lengths);
    const auto position = [&](int64_t axis) {
        return lengths.begin() + std::clamp<int64_t>(axis < 0 ? axis + rank : axis, 0, rank);
    };
    const auto first = position(node.integer("start", 0));
    return node.graph.constant(
        listOf(Shape(first, std::max(first, position(node.integer("end", rank))))));
}

Outputs size(NodeContext &node)
{
    return node.graph.constant(Tensor::of<int64_t>({}, {node.graph[node.input()].type.count()}));
}

Outputs range(NodeContext &node)
{
    const auto number = [&](size_t index) {
        const std::vector<double> values = node.knownInput(index).toVector<double>();
        require(values.size() == 1, "its start, limit and step must be single numbers");
        return values[0];
    };
    const double count = std::max(std::ceil((number(1) - number(0)) / number(2)), 0.0);
    require(number(2) != 0 && count <= kMaxTensorBytes,
            "a range from {} to {} in steps of {} is endless or too long", number(0), number(1),
            number(2));

    const Expression index =
        countTo(node.graph, static_cast<int64_t>(count), node.operand().element());
    return (index * node.operand(2) + node.operand(0)).reshape(index.shape());
}

} // namespace

OperatorTable constantOperators()
{
    return {
        {"Constant", constant}, {"ConstantOfShape", constantOfShape},
        {"Range", range},       {"Shape", shape},
        {"Size", size},
    };
}

} // namespace onnxinfer::importer
