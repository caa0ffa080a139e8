// The normalisations, and softmax.
#include "engine/onnx/operators/operands.h"
#include "engine/onnx/operators/operators.h"
#include "engine/ops/pool.h"

namespace onnxinfer::importer {
namespace {

using Reduction = ops::Reduce::Kind;
using Formula = ops::Unary::Kind;

Shape shapeWithChannels(const NodeContext &node)
{
    Shape shape = node.graph.shape(node.input());
    require(shape.size() >= 2, "its input {} has no channel axis", toString(shape));
    return shape;
}

/// An input that starts at the channel axis, shaped to broadcast against `x`.
Expression perChannel(const NodeContext &node, size_t index, Expression x)
{
    const Shape data = x.shape();
    Shape shape = node.graph.shape(node.input(index));
    if (shape.empty() || shape[0] != data[1])
        fail("its input has {} channels, but its parameters are {}", data[1], toString(shape));
    shape.resize(data.size() - 1, 1);
    return node.operand(index).cast(x.element()).reshape(shape);
}

/// `y`, which parameters must not have broadcast beyond the node's input.
Expression shapedAsInput(const NodeContext &node, Expression y)
{
    require(y.shape() == node.operand().shape(), "its parameters would make {} of its input {}",
            toString(y.shape()), toString(node.operand().shape()));
    return y;
}

Expression inverseRoot(const NodeContext &node, Expression variance)
{
    return variance.number(1) / (variance + node.real("epsilon", 1e-5f)).map(Formula::Sqrt);
}

struct Standardised {
    Expression value;
    Expression mean;
    Expression variance;
    Expression inverseDeviation;
};

Standardised standardise(const NodeContext &node, Expression x, const Axes &axes)
{
    const Expression mean = x.reduce(Reduction::Mean, axes);
    const Expression centred = x - mean;
    const Expression variance = (centred * centred).reduce(Reduction::Mean, axes);
    const Expression inverse = inverseRoot(node, variance);
    return {centred * inverse, mean, variance, inverse};
}

/// By the statistics of this batch, with the running ones brought up to date.
Outputs normaliseTrainingBatch(const NodeContext &node, Expression x)
{
    Axes axes = axisRange(1, x.rank());
    axes[0] = 0;
    const Standardised batch = standardise(node, x, axes);
    const double momentum = node.real("momentum", 0.9f);
    const auto running = [&](size_t index, Expression current) {
        const Expression before = node.operand(index);
        return before * momentum +
               current.reshape(before.shape()).cast(before.element()) * (1 - momentum);
    };
    const Expression y = batch.value * perChannel(node, 1, x) + perChannel(node, 2, x);
    return std::vector{y.reshape(node.operand().shape()), running(3, batch.mean),
                       running(4, batch.variance)};
}

Outputs batchNormalization(NodeContext &node)
{
    // Before opset 14, asking for the statistics chose training, and runtimes disagree on them.
    require(node.opset >= 14 || !node.hasOutput(1) || node.flag("is_test"),
            "it is in training mode; export the model for inference");
    const Expression input = node.operand();
    const Expression x =
        input.reshape(input.rank() == 1 ? Shape{input.count(), 1} : shapeWithChannels(node));
    if (node.flag("training_mode"))
        return normaliseTrainingBatch(node, x);
    const Expression deviation =
        (perChannel(node, 4, x) + node.real("epsilon", 1e-5f)).map(Formula::Sqrt);
    const Expression factor = perChannel(node, 1, x) / deviation;
    return (x * factor + (perChannel(node, 2, x) - perChannel(node, 3, x) * factor))
        .reshape(input.shape());
}

Outputs instanceNormalization(NodeContext &node)
{
    const Expression x = node.operand().reshape(shapeWithChannels(node));
    return shapedAsInput(node, standardise(node, x, axisRange(2, x.rank())).value *
                                       perChannel(node, 1, x) +
                                   perChannel(node, 2, x));
}

Outputs groupNormalization(NodeContext &node)
{
    const Shape shape = shapeWithChannels(node);
    const auto groups = node.required<int64_t>("num_groups");
    require(groups > 0 && shape[1] % groups == 0, "its {} channels cannot form {} groups", shape[1],
            groups);
    Shape grouped = shape;
    grouped[1] /= groups;
    grouped.insert(grouped.begin() + 1, groups);
    const Expression x = node.operand().reshape(grouped);
    // Opset 18 has a parameter for each group, and opset 21 for each channel.
    const auto parameter = [&](size_t index, std::string_view role) {
        Shape each(grouped.size(), 1);
        each[1] = groups;
        each[2] = node.opset < 21 ? 1 : grouped[2];
        return operandOfShape(node, index, role, {groups * each[2]}).reshape(each);
    };
    const Expression standard = standardise(node, x, axisRange(2, x.rank())).value;
    return (standard * parameter(1, "scale") + parameter(2, "bias")).reshape(shape);
}

Axes layerAxes(const NodeContext &node)
{
    const int rank = node.operand().rank();
    return axisRange(normaliseAxis(node.integer("axis", -1), rank), rank);
}

Outputs layerNormalization(NodeContext &node)
{
    const Standardised layer = standardise(node, node.operand(), layerAxes(node));
    const Expression scaled = layer.value * node.operand(1);
    return std::vector{shapedAsInput(node, node.hasInput(2) ? scaled + node.operand(2) : scaled),
                       layer.mean.cast(DataType::Float32),
                       layer.inverseDeviation.cast(DataType::Float32)};
}

Outputs rmsNormalization(NodeContext &node)
{
    const Expression x = node.operand();
    const Expression scale = node.operand(1);
    const Expression inverse = inverseRoot(node, (x * x).reduce(Reduction::Mean, layerAxes(node)));
    return shapedAsInput(node, (x * inverse).cast(scale.element()) * scale);
}

Outputs lpNormalization(NodeContext &node)
{
    const Expression x = node.operand();
    const Axes axes{normaliseAxis(node.integer("axis", -1), x.rank())};
    const int64_t order = node.integer("p", 2);
    require(order == 1 || order == 2, "its p is {}, but must be 1 or 2", order);
    const auto unlessZero = [](Expression divisor) {
        return divisor.equal(divisor.number(0)).select(divisor.number(1), divisor);
    };
    // With the largest element scaled to 1, no square overflows or vanishes.
    const Expression y = x / unlessZero(x.map(Formula::Abs).reduce(Reduction::Max, axes));
    return y / unlessZero(order == 1 ? y.map(Formula::Abs).reduce(Reduction::Sum, axes)
                                     : (y * y).reduce(Reduction::Sum, axes).map(Formula::Sqrt));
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
    return x * (base.map(Formula::Log) * -node.real("beta", 0.75f)).map(Formula::Exp);
}

Outputs meanVarianceNormalization(NodeContext &node)
{
    const Expression x = node.operand();
    const int rank = node.graph.rank(x.id());
    // Before opset 9 it was experimental, and took each picture alone.
    Axes axes = node.opset < 9
                    ? axisRange(node.flag("across_channels") ? 1 : 2, rank)
                    : normaliseAxes(node.find<Shape>("axes").value_or(Shape{0, 2, 3}), rank);
    if (axes.empty() && node.opset >= 9)
        axes = axisRange(0, rank);
    const Expression centred = x - x.reduce(Reduction::Mean, axes);
    if (!node.flag("normalize_variance", true))
        return centred;
    return centred / ((centred * centred).reduce(Reduction::Mean, axes).map(Formula::Sqrt) +
                      node.real("epsilon", 1e-9f));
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
    // The largest term is 1, and would round away the others' sum, which is a sure class's answer.
    const Expression terms = shifted.map(Formula::Exp);
    const Expression ones = terms.map(Formula::Floor);
    const Expression beyondOne = (terms - ones).reduce(Reduction::Sum, {axis}) +
                                 (ones.reduce(Reduction::Sum, {axis}) + -1.0);
    return (shifted - beyondOne.map(Formula::Log1p)).reshape(node.graph.shape(node.input()));
}

} // namespace

OperatorTable normalisationOperators()
{
    return {
        {"BatchNormalization", batchNormalization, "Training mode only from opset 14"},
        {"GroupNormalization", groupNormalization},
        {"InstanceNormalization", instanceNormalization},
        {"LRN", localResponseNormalization},
        {"LayerNormalization", layerNormalization},
        {"LogSoftmax", logSoftmax},
        {"LpNormalization", lpNormalization},
        {"MeanVarianceNormalization", meanVarianceNormalization},
        {"RMSNormalization", rmsNormalization},
        {"Softmax", softmax},
    };
}

} // namespace onnxinfer::importer
