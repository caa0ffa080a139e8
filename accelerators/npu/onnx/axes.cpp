#include "accelerators/npu/onnx/axes.h"

#include "accelerators/npu/onnx/unfit.h"
#include "engine/ops/matmul.h"
#include "engine/ops/movement.h"
#include "engine/ops/reduce.h"
#include "engine/passes/rewriter.h"

namespace onnxinfer::npu {
namespace {

using passes::Rewriter;

/// Of [N, C, H, W].
constexpr int kPictureRank = 4;
constexpr int kHeight = 2;
/// Before it, Softmax takes all axes from its own onwards as one.
constexpr int kOpsetOfSoftmaxAxes = 13;

/// A picture whose height is that axis.
NodeId asPicture(Rewriter &graph, NodeId x, int axis)
{
    const Shape shape = graph.shape(x);
    return graph.reshape(x, {1, elementCount(std::span(shape).first(axis)), shape[axis],
                             elementCount(std::span(shape).subspan(axis + 1))});
}

/// From a picture back to `shape`, with the picture's height on that axis.
NodeId fromPicture(Rewriter &graph, NodeId picture, Shape shape, int axis)
{
    shape[axis] = graph.shape(picture)[kHeight];
    return graph.reshape(picture, shape);
}

/// The builder's own slice() would merge it with the one before.
NodeId sliceOneAxis(Rewriter &graph, NodeId x, int axis, int64_t start, int64_t length)
{
    const Shape shape = graph.shape(x);
    if (length == shape[axis])
        return x;
    const int rank = graph.rank(x);
    if (rank > kPictureRank || (rank == kPictureRank && shape[0] > 1)) {
        const NodeId part = sliceOneAxis(graph, asPicture(graph, x, axis), kHeight, start, length);
        return fromPicture(graph, part, shape, axis);
    }
    ops::Slice slice;
    for (const int64_t whole : shape)
        slice.ranges.push_back({0, whole});
    slice.ranges[axis] = {start, length};
    return graph.add(slice, {x});
}

NodeId fitSlice(Rewriter &graph, const ops::Slice &op, NodeId x)
{
    for (int axis = 0; axis < graph.rank(x); ++axis) {
        const auto [start, length, stride] = op.ranges[axis];
        const int64_t step = length == 1 ? 1 : stride;
        if (step != 1) {
            // The stride becomes an axis of its own, of which one place is kept.
            Shape shape = graph.shape(x);
            requireFit(step > 0 && shape[axis] % step == 0, "its stride does not divide its axis");
            const Shape picture = graph.shape(asPicture(graph, x, axis));
            x = graph.reshape(x, {1, picture[1] * picture[kHeight] / step, step, picture[3]});
            shape[axis] /= step;
            x = graph.reshape(sliceOneAxis(graph, x, kHeight, start % step, 1), shape);
        }
        x = sliceOneAxis(graph, x, axis, start / step, length);
    }
    return x;
}

std::optional<NodeId> fitPad(Rewriter &graph, const ops::Pad &op, const Node &node)
{
    const auto pads = [&](int axis) { return op.before[axis] != 0 || op.after[axis] != 0; };
    if (node.type.rank() == kPictureRank && !pads(0) && !pads(1))
        return std::nullopt;
    NodeId x = node.inputs[0];
    for (int axis = 0; axis < node.type.rank(); ++axis) {
        if (!pads(axis))
            continue;
        const ops::Pad rows{{0, 0, op.before[axis], 0}, {0, 0, op.after[axis], 0}};
        const NodeId padded = graph.add(rows, {asPicture(graph, x, axis), node.inputs[1]});
        x = fromPicture(graph, padded, graph.shape(x), axis);
    }
    return x;
}

std::optional<NodeId> fitConcat(Rewriter &graph, int axis, const Node &node)
{
    if (axis > 0 && node.type.rank() - axis < kPictureRank)
        return std::nullopt;
    std::vector<NodeId> parts = node.inputs;
    for (NodeId &part : parts)
        part = asPicture(graph, part, axis);
    return graph.reshape(graph.add(ops::Concat{kHeight}, parts), node.type.shape);
}

NodeId fitSoftmax(Rewriter &graph, int axis, const Node &node, const Profile &profile)
{
    const Axes order = orderedBy(node.type.rank(), [&](int other) { return other == axis; });
    NodeId rows = graph.transpose(node.inputs[0], order);
    const Shape shape = graph.shape(rows);
    if (profile.opset < kOpsetOfSoftmaxAxes)
        rows = graph.reshape(rows, {node.type.count() / shape.back(), shape.back()});
    const NodeId shares = graph.add(ops::Softmax{graph.rank(rows) - 1}, {rows});
    return graph.transpose(graph.reshape(shares, shape), inverse(order));
}

/// A mean over a picture's two axes is left to become a GlobalAveragePool.
std::optional<NodeId> meanAsProduct(Rewriter &graph, Axes axes, const Node &node)
{
    std::ranges::sort(axes);
    if (node.type.element != DataType::Float32 ||
        (node.type.rank() == kPictureRank && axes == Axes{kHeight, kHeight + 1}))
        return std::nullopt;
    const int64_t length = elementCount(permuted(graph.shape(node.inputs[0]), axes));
    const Axes order =
        orderedBy(node.type.rank(), [&](int axis) { return std::ranges::count(axes, axis) > 0; });
    const NodeId rows =
        graph.reshape(graph.transpose(node.inputs[0], order), {node.type.count(), length});
    const NodeId shares =
        graph.constant(Tensor::of({length, 1}, std::vector(length, 1 / float(length))));
    return graph.reshape(graph.add(ops::MatMul{}, {rows, shares}), node.type.shape);
}

std::optional<NodeId> fitAxesOf(Rewriter &graph, const Node &node, const Profile &profile)
{
    if (const auto *op = node.as<ops::Slice>())
        return profile.takes("Slice") ? std::optional(fitSlice(graph, *op, node.inputs[0]))
                                      : std::nullopt;
    if (const auto *op = node.as<ops::Pad>())
        return fitPad(graph, *op, node);
    if (const auto *op = node.as<ops::Concat>())
        return fitConcat(graph, op->axis, node);
    if (const auto *op = node.as<ops::Softmax>())
        return fitSoftmax(graph, op->axis, node, profile);
    if (const auto *op = node.as<ops::Reduce>();
        op && op->kind == ops::Reduce::Kind::Mean && !profile.takes("ReduceMean"))
        return meanAsProduct(graph, op->axes, node);
    return std::nullopt;
}

} // namespace

Graph fitAxes(const Graph &graph, const Profile &profile)
{
    if (!profile.needsPictureAxes)
        return graph;
    return Rewriter::apply(graph, [&](Rewriter &fitted, const Node &node) {
        return fitAxesOf(fitted, node, profile);
    });
}

Axes orderedBy(int rank, const std::function<bool(int)> &isLate)
{
    Axes order = identityPermutation(rank);
    std::ranges::sort(order, {}, [&](int axis) { return std::pair(isLate(axis), axis); });
    return order;
}

} // namespace onnxinfer::npu
