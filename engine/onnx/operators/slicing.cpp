// Operators that cut tensors apart, join them and pad them.
#include "engine/onnx/operators/indices.h"
#include "engine/onnx/operators/operators.h"

namespace onnxinfer::importer {
namespace {

Outputs concat(NodeContext &node)
{
    const int axis = normaliseAxis(node.integer("axis", 1), node.graph.rank(node.input()));
    return node.graph.concat(node.inputs(), axis);
}

Outputs split(NodeContext &node)
{
    const Shape shape = node.graph.shape(node.input());
    const int axis = normaliseAxis(node.integer("axis", 0), node.graph.rank(node.input()));
    const auto count = static_cast<int64_t>(node.outputCount());
    Shape lengths = node.findList("split", 1).value_or(Shape{});
    if (lengths.empty()) {
        const int64_t each = (shape[axis] + count - 1) / count;
        for (int64_t start = 0; std::ssize(lengths) < count; start += each)
            lengths.push_back(std::clamp<int64_t>(shape[axis] - start, 0, each));
    }
    require(std::ssize(lengths) == count, "it names {} parts for {} outputs", lengths.size(),
            count);

    std::vector<NodeId> parts;
    int64_t start = 0;
    for (const int64_t length : lengths) {
        if (length < 0 || length > shape[axis] - start)
            break;
        parts.push_back(node.graph.slice(node.input(), axis, start, length));
        start += length;
    }
    if (start != shape[axis] || parts.size() != lengths.size())
        fail("the parts {} do not add up to axis {} of {}", toString(lengths), axis,
             toString(shape));
    return parts;
}

/// Python's slice.indices().
ops::Slice::Range resolveRange(int64_t length, int64_t start, int64_t end, int64_t step)
{
    require(step != 0, "its step is 0");
    step = std::clamp(step, -length - 1, length + 1);
    const int64_t before = step < 0 ? -1 : 0;
    const auto resolve = [&](int64_t index, int64_t lowest) {
        return std::min(std::max(index < 0 ? index + length : index, lowest), length + before);
    };
    start = resolve(start, 0);
    const int64_t distance = step < 0 ? start - resolve(end, before) : resolve(end, before) - start;
    const int64_t count = distance > 0 ? (distance - 1) / std::abs(step) + 1 : 0;
    return {start, count, count > 1 ? step : 1};
}

Outputs slice(NodeContext &node)
{
    const Shape shape = node.graph.shape(node.input());
    const int rank = node.graph.rank(node.input());
    const Shape starts = node.requiredList("starts", 1);
    const Shape ends = node.requiredList("ends", 2);
    const auto named = node.findList("axes", 3);
    const Axes axes = named ? normaliseAxes(*named, rank)
                            : axisRange(0, std::min<int64_t>(rank, std::ssize(starts)));
    const Shape steps = node.findList("steps", 4).value_or(Shape(starts.size(), 1));
    require(ends.size() == starts.size() && axes.size() == starts.size() &&
                steps.size() == starts.size(),
            "its starts, ends, axes and steps differ in number");

    auto op = ops::Slice::whole(shape);
    for (size_t i = 0; i < axes.size(); ++i)
        op.ranges[axes[i]] = resolveRange(shape[axes[i]], starts[i], ends[i], steps[i]);
    return node.graph.slice(node.input(), op);
}

Outputs gather(NodeContext &node)
{
    GraphBuilder &graph = node.graph;
    const int axis = normaliseAxis(node.integer("axis", 0), graph.rank(node.input()));
    const NodeId indices = indexOperand(node, 1).id();
    const int64_t length = graph.shape(node.input())[axis];
    const ops::Gather op{axis};
    const auto known = graph.value(indices);
    // Found now, a bad index does not have to wait for the first frame.
    for (const int64_t index : known ? known->values<int64_t>() : std::span<int64_t>())
        ops::Gather::position(index, length);
    if (!known || known->count() != 1)
        return graph.add(op, {node.input(), indices});

    // One fixed index is a slice, which can often stay in place.
    const TensorType type = op.infer(std::array{graph[node.input()].type, known->type()});
    const int64_t start = ops::Gather::position(known->values<int64_t>()[0], length);
    return graph.reshape(graph.slice(node.input(), axis, start, 1), type.shape);
}

enum class PadMode : uint8_t { Constant, Edge, Reflect, Wrap };

int64_t padSource(PadMode mode, int64_t position, int64_t length)
{
    const auto wrapped = [&](int64_t period) { return (position % period + period) % period; };
    if (mode == PadMode::Edge || length == 1)
        return std::clamp<int64_t>(position, 0, length - 1);
    if (mode == PadMode::Wrap)
        return wrapped(length);
    const int64_t period = 2 * (length - 1);
    return std::min(wrapped(period), period - wrapped(period));
}

NodeId padWithOwnValues(GraphBuilder &graph, NodeId x, const ops::Pad &pad, PadMode mode)
{
    for (int axis = 0; axis < graph.rank(x); ++axis) {
        if (pad.before[axis] + pad.after[axis] == 0)
            continue;
        const int64_t length = graph.shape(x)[axis];
        require(length > 0, "it cannot pad an empty axis with its own values");
        const Tensor indices({DataType::Int64, {pad.before[axis] + length + pad.after[axis]}});
        int64_t position = -pad.before[axis];
        for (int64_t &index : indices.values<int64_t>())
            index = padSource(mode, position++, length);
        x = graph.add(ops::Gather{axis}, {x, graph.constant(indices)});
    }
    return x;
}

Outputs pad(NodeContext &node)
{
    GraphBuilder &graph = node.graph;
    NodeId x = node.input();
    const int rank = graph.rank(x);
    const Shape amounts = node.requiredList(node.opset < 2 ? "paddings" : "pads", 1);
    const auto named = node.findList("axes", 3);
    const Axes axes = named ? normaliseAxes(*named, rank) : axisRange(0, rank);
    require(amounts.size() == 2 * axes.size(), "it has {} amounts for {} axes", amounts.size(),
            axes.size());

    ops::Pad op{Shape(rank), Shape(rank)};
    for (size_t i = 0; i < axes.size(); ++i) {
        const int64_t before = amounts[i];
        const int64_t after = amounts[axes.size() + i];
        const int64_t length = graph.shape(x)[axes[i]];
        constexpr auto most = static_cast<int64_t>(kMaxTensorBytes);
        require(std::min(before, after) >= -most && std::max(before, after) <= most &&
                    length + before + after >= 0,
                "it cannot pad an axis of {} by {} and {}", length, before, after);
        // A negative amount crops, and may take some of the other end's padding too.
        const int64_t total = length + before + after;
        const int64_t start = std::clamp<int64_t>(-before, 0, length);
        const int64_t kept = std::clamp(length + after, start, length) - start;
        x = graph.slice(x, axes[i], start, kept);
        op.before[axes[i]] = std::clamp<int64_t>(before, 0, total);
        op.after[axes[i]] = total - kept - op.before[axes[i]];
    }

    const auto mode = node.choice<PadMode>("mode", {{"constant", PadMode::Constant},
                                                    {"edge", PadMode::Edge},
                                                    {"reflect", PadMode::Reflect},
                                                    {"wrap", PadMode::Wrap}});
    if (mode != PadMode::Constant || (op.before == Shape(rank) && op.after == Shape(rank)))
        return padWithOwnValues(graph, x, op, mode);
    const NodeId value = node.hasInput(2) ? graph.reshape(node.input(2), {})
                                          : graph.scalar(node.real("value", 0), x);
    return graph.add(op, {x, value});
}

Outputs centerCropPad(NodeContext &node)
{
    Expression x = node.operand();
    const Shape wanted = node.knownInput(1).toVector<int64_t>();
    const auto named = node.find<Shape>("axes");
    const Axes axes = named ? normaliseAxes(*named, x.rank()) : axisRange(0, x.rank());
    require(wanted.size() == axes.size(), "it has {} lengths for {} axes", wanted.size(),
            axes.size());
    elementCount(wanted); // Refuses what is no shape.

    ops::Pad op{Shape(x.rank()), Shape(x.rank())};
    for (size_t i = 0; i < axes.size(); ++i) {
        const int64_t excess = x.shape()[axes[i]] - wanted[i];
        if (excess >= 0) {
            x = x.slice(axes[i], excess / 2, wanted[i]);
        } else {
            op.before[axes[i]] = -excess / 2;
            op.after[axes[i]] = -excess - op.before[axes[i]];
        }
    }
    return op.after == Shape(x.rank()) ? x.id() : node.graph.add(op, {x.id(), x.number(0).id()});
}

} // namespace

OperatorTable slicingOperators()
{
    return {
        {"CenterCropPad", centerCropPad},
        {"Concat", concat},
        {"DynamicSlice", slice},
        {"Gather", gather},
        {"Pad", pad},
        {"Slice", slice},
        {"Split", split},
    };
}

} // namespace onnxinfer::importer
