// Convolution and pooling. The core does them channels last, so each sits between two transposes.
#include "engine/onnx/operators/windows.h"

#include "engine/onnx/operators/operators.h"
#include "engine/ops/conv.h"
#include "engine/ops/pool.h"

#include <utility>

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

namespace {

Outputs conv(NodeContext &node)
{
    GraphBuilder &graph = node.graph;
    const NodeId x = toChannelsLast(graph, node.input(0));
    const NodeId weights = toChannelsLast(graph, node.input(1));
    const Shape filters = graph.shape(weights);
    const Shape kernel(filters.begin() + 1, filters.end() - 1);
    if (const Shape stated = node.find<Shape>("kernel_shape").value_or(kernel); stated != kernel)
        fail("its kernel_shape is {}, but its weights' is {}", toString(stated), toString(kernel));
    const NodeId bias =
        node.hasInput(2) ? node.input(2) : graph.constant(Tensor({graph.element(x), {filters[0]}}));
    const ops::Conv op{readWindow(node, graph.shape(x), kernel), node.integer("group", 1)};
    return toChannelsFirst(graph, graph.add(op, {x, weights, bias}));
}

/// How much more padding ceil_mode needs for a last, partial window. That window must start inside
/// the input.
int64_t ceilOverhang(const ops::WindowAxis &axis, int64_t length)
{
    const int64_t room = length + axis.padBefore + axis.padAfter - axis.extent();
    const int64_t overhang = (axis.stride - room % axis.stride) % axis.stride;
    return room + overhang < length + axis.padBefore ? overhang : 0;
}

template <ops::Pool::Kind Kind>
Outputs pool(NodeContext &node)
{
    GraphBuilder &graph = node.graph;
    NodeId x = toChannelsLast(graph, node.input());
    const Shape input = graph.shape(x);
    ops::Window window = readWindow(node, input, node.required<Shape>("kernel_shape"));

    // Padding that counts towards an average is made of real zeros.
    ops::Pad counted{Shape(input.size()), Shape(input.size())};
    for (size_t i = 0; i < window.size(); ++i) {
        const int64_t overhang = node.flag("ceil_mode") ? ceilOverhang(window[i], input[i + 1]) : 0;
        if (Kind == ops::Pool::Kind::Average && node.flag("count_include_pad")) {
            counted.before[i + 1] = std::exchange(window[i].padBefore, 0);
            counted.after[i + 1] = std::exchange(window[i].padAfter, 0);
        }
        window[i].padAfter += overhang;
    }
    if (counted.before != Shape(input.size()) || counted.after != Shape(input.size()))
        x = graph.add(counted, {x, graph.scalar(0, x)});
    return toChannelsFirst(graph, graph.add(ops::Pool{Kind, window}, {x}));
}

} // namespace

OperatorTable windowOperators()
{
    return {
        {"AveragePool", pool<ops::Pool::Kind::Average>},
        {"Conv", conv},
        {"MaxPool", pool<ops::Pool::Kind::Max>},
    };
}

} // namespace onnxinfer::importer
