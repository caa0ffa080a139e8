// Convolution. The core does it channels last, so each sits between two transposes.
#include "engine/onnx/operators/windows.h"

#include "engine/onnx/operators/integer_layers.h"
#include "engine/onnx/operators/operands.h"
#include "engine/onnx/operators/operators.h"
#include "engine/ops/matmul.h"

namespace onnxinfer::importer {
namespace {

enum class AutoPad : uint8_t { NotSet, Valid, SameUpper, SameLower };

Axes channelsLastOrder(int rank)
{
    Axes order = identityPermutation(rank);
    std::rotate(order.begin() + 1, order.begin() + 2, order.end());
    return order;
}

} // namespace

NodeId toChannelsLast(GraphBuilder &graph, NodeId x)
{
    if (graph.rank(x) < 3)
        fail("it needs [N,C,...] with a spatial axis, but gets {}", toString(graph.shape(x)));
    return graph.transpose(x, channelsLastOrder(graph.rank(x)));
}

NodeId toChannelsFirst(GraphBuilder &graph, NodeId x)
{
    return graph.transpose(x, inverse(channelsLastOrder(graph.rank(x))));
}

ops::Window readWindow(const NodeContext &node, const Shape &input, const Shape &kernel)
{
    const size_t rank = input.size() - 2;
    require(kernel.size() == rank, "its kernel {} does not have the input's {} spatial axes",
            toString(kernel), rank);
    const auto list = [&](const char *name, size_t size, int64_t fallback) {
        Shape values = node.find<Shape>(name).value_or(Shape{});
        require(values.empty() || values.size() == size, "its {} are {}, but it needs {} numbers",
                name, toString(values), size);
        values.resize(size, fallback);
        return values;
    };
    const Shape strides = list("strides", rank, 1);
    const Shape dilations = list("dilations", rank, 1);
    const Shape pads = list("pads", 2 * rank, 0);
    const auto autoPad = node.choice<AutoPad>("auto_pad", {{"NOTSET", AutoPad::NotSet},
                                                           {"", AutoPad::NotSet},
                                                           {"VALID", AutoPad::Valid},
                                                           {"SAME_UPPER", AutoPad::SameUpper},
                                                           {"SAME_LOWER", AutoPad::SameLower}});
    ops::Window window;
    for (size_t i = 0; i < rank; ++i) {
        ops::WindowAxis axis{kernel[i], strides[i], dilations[i], pads[i], pads[rank + i]};
        axis.validate();
        if (autoPad != AutoPad::NotSet) {
            const int64_t length = input[i + 1];
            const int64_t lastStart = (length - 1) / axis.stride * axis.stride;
            const int64_t total = autoPad == AutoPad::Valid
                                      ? 0
                                      : std::max<int64_t>(lastStart + axis.extent() - length, 0);
            axis.padBefore = (total + (autoPad == AutoPad::SameLower ? 1 : 0)) / 2;
            axis.padAfter = total - axis.padBefore;
        }
        window.push_back(axis);
    }
    return window;
}

Expression tapPositions(GraphBuilder &graph, const ops::Window &window, const Shape &places,
                        int axis)
{
    const int axes = static_cast<int>(window.size());
    Shape shape = ops::kernelShape(window);
    shape.insert(shape.begin(), places.begin(), places.end());
    const Expression starts = countTo(graph, places[axis]) * double(window[axis].stride);
    const Expression taps = countTo(graph, window[axis].size) * double(window[axis].dilation);
    return (laidAlong(starts, axis, 2 * axes) + laidAlong(taps, axes + axis, 2 * axes))
        .broadcast(shape);
}

Expression unfolded(GraphBuilder &graph, Expression x, int axis, const ops::WindowAxis &window)
{
    const int64_t places = ops::slide({window}, {1, x.shape()[axis], 1})[1];
    return paddedAlong(graph, x, axis, window.padBefore, window.padAfter)
        .gather(axis, tapPositions(graph, {window}, {places}, 0));
}

Convolution readConvolution(const NodeContext &node, Expression x, size_t biasIndex)
{
    const Expression weights(node.graph, toChannelsLast(node.graph, node.input(1)));
    const Shape filters = weights.shape();
    const Shape kernel(filters.begin() + 1, filters.end() - 1);
    if (const Shape stated = node.find<Shape>("kernel_shape").value_or(kernel); stated != kernel)
        fail("its kernel_shape is {}, but its weights' is {}", toString(stated), toString(kernel));
    return {{readWindow(node, x.shape(), kernel), node.integer("group", 1)},
            weights,
            node.hasInput(biasIndex) ? node.operand(biasIndex)
                                     : x.number(0).broadcast({filters[0]})};
}

namespace {

/// The same convolution without its first spatial axis, whose places join the batch and whose taps
/// join each group's channels.
std::pair<Convolution, Expression> withoutFirstAxis(GraphBuilder &graph, Convolution convolution,
                                                    Expression x)
{
    auto &[op, weights, bias] = convolution;
    const int64_t taps = op.window[0].size;
    // [outer, taps, others..., groups x channels] -> [outer, others..., groups x taps x channels].
    const auto merged = [&](Expression y, int64_t outer, Shape shape, int64_t groups) {
        shape.erase(shape.begin());
        const int64_t others = elementCount(std::span(shape).subspan(1, shape.size() - 2));
        y = y.reshape({outer, taps, others, groups, shape.back() / groups});
        shape.front() = outer;
        shape.back() *= taps;
        return y.transpose({0, 2, 3, 1, 4}).reshape(shape);
    };
    const Expression windows = unfolded(graph, x, 1, op.window[0]);
    x = merged(windows, windows.shape()[0] * windows.shape()[1], x.shape(), op.groups);
    weights = merged(weights, weights.shape()[0], weights.shape(), 1);
    op.window.erase(op.window.begin());
    return {convolution, x};
}

/// A convolution of each channel with one filter of its own, as a product and a sum for each tap.
Expression sumOverTaps(GraphBuilder &graph, const Convolution &convolution, Expression x,
                       const Shape &output)
{
    const ops::Window &window = convolution.op.window;
    const Shape kernel = ops::kernelShape(window);
    const Expression factors =
        convolution.weights.reshape({output.back(), elementCount(kernel)}).transpose({1, 0});
    for (int i = 0; i < std::ssize(window); ++i)
        x = paddedAlong(graph, x, i + 1, window[i].padBefore, window[i].padAfter);

    Expression sum = convolution.bias;
    ops::Slice under = ops::Slice::whole(output);
    Shape tap(kernel.size());
    for (int64_t index = 0; index < elementCount(kernel); ++index, advance(tap, kernel)) {
        for (size_t i = 0; i < window.size(); ++i)
            under.ranges[i + 1] = {tap[i] * window[i].dilation, output[i + 1], window[i].stride};
        sum = Expression(graph, graph.slice(x.id(), under)) * factors.slice(0, index, 1) + sum;
    }
    return sum;
}

/// [rows, C] by weights [M, C / groups], without the bias.
Expression groupedProduct(GraphBuilder &graph, Expression x, Expression weights, int64_t groups)
{
    const Shape matrix = weights.shape();
    const Expression left = x.reshape({x.shape()[0], groups, matrix[1]}).transpose({1, 0, 2});
    const Expression right =
        weights.reshape({groups, matrix[0] / groups, matrix[1]}).transpose({0, 2, 1});
    return Expression(graph, graph.add(ops::MatMul{}, {left.id(), right.id()}))
        .transpose({1, 0, 2});
}

} // namespace

Expression convolved(GraphBuilder &graph, const Convolution &convolution, Expression x)
{
    const auto &[op, weights, bias] = convolution;
    const TensorType output =
        op.infer(std::array{graph[x.id()].type, graph[weights.id()].type, graph[bias.id()].type});
    // The tuned kernels take constant weights on up to two axes. The rest is unfolded for them, or
    // for a matrix product, unless that takes too much memory.
    constexpr double mostUnfolded = 1 << 26;
    const bool constant = graph.value(weights.id()) && graph.value(bias.id());
    const size_t keptAxes = constant ? 2 : 0;
    auto size = static_cast<double>(x.count());
    for (size_t i = 0; i + keptAxes < op.window.size(); ++i) {
        const ops::WindowAxis &axis = op.window[i];
        const auto length = static_cast<double>(x.shape()[i + 1]);
        size *= std::max(double(output.shape[i + 1]) * double(axis.size),
                         length + double(axis.padBefore + axis.padAfter)) /
                std::max(length, 1.0);
    }
    const bool suits = constant && (op.window.size() <= keptAxes || op.isPointwise());
    if (suits || output.element != DataType::Float32 || output.count() == 0 || size == 0 ||
        size > mostUnfolded || x.rank() == kMaxRank)
        return {graph, graph.add(op, {x.id(), weights.id(), bias.id()})};
    // Trackers match a template like this, and a matrix product would have a single column.
    constexpr int64_t mostSummedTaps = 121;
    if (!constant && op.groups > 1 && op.groups == output.shape.back() &&
        op.groups == x.shape().back() && weights.count() <= op.groups * mostSummedTaps)
        return sumOverTaps(graph, convolution, x, output.shape);
    if (op.window.empty())
        return groupedProduct(graph, x, weights, op.groups).reshape(output.shape) + bias;
    const auto [flatter, windows] = withoutFirstAxis(graph, convolution, x);
    return convolved(graph, flatter, windows).reshape(output.shape);
}

namespace {

Outputs conv(NodeContext &node)
{
    if (const auto y = dequantisedLayer(node, integerConvolution))
        return *y;
    const Expression x(node.graph, toChannelsLast(node.graph, node.input()));
    return toChannelsFirst(node.graph, convolved(node.graph, readConvolution(node, x, 2), x).id());
}

Outputs causalConvWithState(NodeContext &node)
{
    const Expression x = operandOfRank(node, 0, "input", 3);
    const Shape shape = x.shape();
    const ops::WindowAxis window{.size = operandOfRank(node, 1, "weight", 3).shape()[2],
                                 .dilation = node.integer("dilation", 1)};
    window.validate();
    const int64_t history = window.extent() - 1;
    const Expression past = operandOrZeros(node, 3, "past_state", {shape[0], shape[1], history});
    const auto activation = node.choice<ops::Unary>(
        "activation",
        {{"none", {}}, {"silu", {ops::Unary::Kind::Silu}}, {"swish", {ops::Unary::Kind::Silu}}});
    if (x.count() == 0)
        return std::vector{x, past};

    const Expression all = joinedAlong(node.graph, 2, {past, x});
    const Expression y =
        lowerAs(node, "Conv",
                {all, operandOfShape(node, 1, "weight", {shape[1], 1, window.size}),
                 operandOrZeros(node, 2, "bias", {shape[1]})},
                {{"group", shape[1]}, {"dilations", Shape{window.dilation}}})[0];
    return std::vector{y.map(activation), all.slice(2, shape[2], history)};
}

/// Adds each tap of each window to its pixel of the padded picture.
Outputs col2Im(NodeContext &node)
{
    GraphBuilder &graph = node.graph;
    const Expression x = operandOfRank(node, 0, "input", 3);
    const Shape image = node.requiredList("image_shape", 1);
    require(!image.empty() && std::ssize(image) <= kMaxRank / 2,
            "its image_shape has {} numbers, but must have between 1 and {}", image.size(),
            kMaxRank / 2);
    requireWithinLimit({x.element(), image});
    const int axes = static_cast<int>(image.size());
    Shape padded{x.shape()[0], 1};
    padded.insert(padded.begin() + 1, image.begin(), image.end());
    const ops::Window window = readWindow(node, padded, node.requiredList("block_shape", 2));
    const Shape slid = ops::slide(window, padded);
    const Shape places(slid.begin() + 1, slid.end() - 1);
    const int64_t taps = elementCount(ops::kernelShape(window));
    require(x.shape()[1] % taps == 0 && x.shape()[2] == elementCount(places),
            "its input is {}, but its image has {} blocks of {} pixels", toString(x.shape()),
            elementCount(places), taps);
    const int64_t channels = x.shape()[1] / taps;

    // [padded image..., N, C]
    padded.erase(padded.begin());
    padded.back() = x.shape()[0];
    padded.push_back(channels);
    const int64_t count = elementCount(Shape{x.shape()[2], taps});
    std::vector<Expression> positions;
    for (int axis = 0; axis < axes; ++axis) {
        padded[axis] += window[axis].padBefore + window[axis].padAfter;
        positions.push_back(tapPositions(graph, window, places, axis).reshape({count, 1}));
    }
    const Expression terms = x.reshape({x.shape()[0], channels, taps, x.shape()[2]})
                                 .transpose({3, 2, 0, 1})
                                 .reshape({count, x.shape()[0], channels});
    Expression y = lowerAs(node, "ScatterND",
                           {x.number(0).broadcast(padded), joinedAlong(graph, 1, positions), terms},
                           {{"reduction", std::string("add")}})[0];
    Axes order{axes, axes + 1};
    for (int axis = 0; axis < axes; ++axis) {
        y = y.slice(axis, window[axis].padBefore, image[axis]);
        order.push_back(axis);
    }
    return y.transpose(order);
}

} // namespace

OperatorTable windowOperators()
{
    return {{"CausalConvWithState", causalConvWithState}, {"Col2Im", col2Im}, {"Conv", conv}};
}

} // namespace onnxinfer::importer
