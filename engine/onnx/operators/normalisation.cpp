// Batch, instance, layer and local response normalisation, and softmax.
#include "engine/onnx/operators/operators.h"
#include "engine/ops/pool.h"

namespace onnxinfer::importer {
namespace {

using Reduction = ops::Reduce::Kind;
using Function = ops::Unary::Kind;

Shape shapeWithChannels(const NodeContext &node)
{
    Shape shape = node.graph.shape(node.input());
    require(shape.size() >= 2, "its input {} has no channel axis", toString(shape));
    return shape;
}

/// An input that starts at the channel axis, shaped to broadcast against the first one.
Expression perChannel(const NodeContext &node, size_t index)
{
    const Shape data = shapeWithChannels(node);
    Shape shape = node.graph.shape(node.input(index));
    if (shape.empty() || shape[0] != data[1])
        fail("its input has {} channels, but its parameters are {}", data[1], toString(shape));
    shape.resize(data.size() - 1, 1);
    return node.operand(index).reshape(shape);
}

Outputs batchNormalization(NodeContext &node)
{
    // Before opset 14, asking for the statistics was what chose training.
    const bool trains =
        node.opset < 14 ? node.hasOutput(1) && !node.flag("is_test") : node.flag("training_mode");
    require(!trains, "it is in training mode; export the model for inference");
    const Expression deviation =
        (perChannel(node, 4) + node.real("epsilon", 1e-5f)).map(Function::Sqrt);
    const Expression factor = perChannel(node, 1) / deviation;
    return node.operand() * factor + (perChannel(node, 2) - perChannel(node, 3) * factor);
}

struct Standardised {
    Expression value;
    Expression mean;
    Expression inverseDeviation;
};

Standardised standardise(const NodeContext &node, int firstAxis)
{
    const Expression x = node.operand();
    const Axes axes = axisRange(firstAxis, node.graph.rank(x.id()));
    const Expression mean = x.reduce(Reduction::Mean, axes);
    const Expression centred = x - mean;
    const Expression variance = (centred * centred).reduce(Reduction::Mean, axes);
    const Expression inverse =
        x.number(1) / (variance + node.real("epsilon", 1e-5f)).map(Function::Sqrt);
    return {centred * inverse, mean, inverse};
}

Outputs instanceNormalization(NodeContext &node)
{
    return standardise(node, 2).value * perChannel(node, 1) + perChannel(node, 2);
}

Outputs layerNormalization(NodeContext &node)
{
    const auto [value, mean, inverseDeviation] =
        standardise(node, normaliseAxis(node.integer("axis", -1), node.graph.rank(node.input())));
    const Expression scaled = value * node.operand(1);
    const Expression result = node.hasInput(2) ? scaled + node.operand(2) : scaled;
    return std::vector{result.id(), mean.id(), inverseDeviation.id()};
}

Outputs localResponseNormalization(NodeContext &node)
{
    GraphBuilder &graph = node.graph;
    const Expression x = node.operand();
    const Shape shape = shapeWithChannels(node);
    const ops::WindowAxis window{.size = node.required<int64_t>("size")};
    window.validate();

    // The channels become the one spatial axis of a pool.
    const auto [outer, channels, inner] = splitAt(shape, 1);
    const NodeId squares = (x * x).reshape({outer, channels, inner}).id();
    const NodeId padded =
        graph.add(ops::Pad{{0, (window.size - 1) / 2, 0}, {0, window.size / 2, 0}},
                  {squares, x.number(0).id()});
    const Expression mean(graph,
                          graph.add(ops::Pool{ops::Pool::Kind::Average, {window}}, {padded}));
    const Expression base = mean.reshape(shape) * node.real("alpha", 1e-4f) + node.real("bias", 1);
    return x * (base.map(Function::Log) * -node.real("beta", 0.75f)).map(Function::Exp);
}

Outputs meanVarianceNormalization(NodeContext &node)
{
    const Expression x = node.operand();
    const int rank = node.graph.rank(x.id());
    // Before opset 9 it was experimental, and took each picture alone.
    const Axes axes = node.opset < 9
                          ? axisRange(node.flag("across_channels") ? 1 : 2, rank)
                          : normaliseAxes(node.find<Shape>("axes").value_or(Shape{0, 2, 3}), rank);
    const Expression centred = x - x.reduce(Reduction::Mean, axes);
    if (!node.flag("normalize_variance", true))
        return centred;
    return centred / ((centred * centred).reduce(Reduction::Mean, axes).map(Function::Sqrt) + 1e-9);
}

/// Before opset 13, the axis and all after it count as one.
std::pair<Expression, int> softmaxOperand(const NodeContext &node)
{
    Shape shape = node.graph.shape(node.input());
    const int axis = normaliseAxis(node.integer("axis", node.opset < 13 ? 1 : -1),
                                   node.graph.rank(node.input()));
    if (node.opset < 13) {
        shape[axis] = elementCount(std::span(shape).subspan(axis));
        shape.resize(axis + 1);
    }
    return {node.operand().reshape(shape), axis};
}

Outputs softmax(NodeContext &node)
{
    const auto [x, axis] = softmaxOperand(node);
    const NodeId result = node.graph.add(ops::Softmax{axis}, {x.id()});
    return node.graph.reshape(result, node.graph.shape(node.input()));
}

Outputs logSoftmax(NodeContext &node)
{
    const auto [x, axis] = softmaxOperand(node);
    const Expression shifted = x - x.reduce(Reduction::Max, {axis});
    const Expression total = shifted.map(Function::Exp).reduce(Reduction::Sum, {axis});
    return (shifted - total.map(Function::Log)).reshape(node.graph.shape(node.input()));
}

} // namespace

OperatorTable normalisationOperators()
{
    return {
        {"BatchNormalization", batchNormalization},
        {"InstanceNormalization", instanceNormalization},
        {"LRN", localResponseNormalization},
        {"LayerNormalization", layerNormalization},
        {"LogSoftmax", logSoftmax},
        {"MeanVarianceNormalization", meanVarianceNormalization},
        {"Softmax", softmax},
    };
}

} // namespace onnxinfer::importer
