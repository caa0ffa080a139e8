#include "accelerators/npu/onnx/fitting.h"

#include "accelerators/npu/onnx/axes.h"
#include "accelerators/npu/onnx/unfit.h"
#include "engine/ops/conv.h"
#include "engine/ops/grid_sample.h"
#include "engine/ops/integer_conv.h"
#include "engine/ops/layer_norm.h"
#include "engine/ops/matmul.h"
#include "engine/ops/reduce.h"
#include "engine/ops/resize.h"
#include "engine/passes/passes.h"
#include "engine/passes/rewriter.h"

namespace onnxinfer::npu {
namespace {

using passes::Rewriter;
using Replacement = std::optional<NodeId>;

/// A longer line is pooled in stages.
constexpr int64_t kLongestPool = 15;

Axes channelsFirstOrder(int rank)
{
    Axes order = identityPermutation(rank);
    std::rotate(order.begin() + 1, order.end() - 1, order.end());
    return order;
}

/// `inputs[0]` and `type` are channels last, and so is the result.
NodeId addChannelsFirst(Rewriter &graph, Op op, std::vector<NodeId> inputs, TensorType type,
                        std::vector<Tensor> constants = {})
{
    const Axes order = channelsFirstOrder(type.rank());
    inputs[0] = graph.transpose(inputs[0], order);
    type.shape = permuted(type.shape, order);
    return graph.transpose(
        graph.add(ChannelsFirst{std::move(op), std::move(type), std::move(constants)}, inputs),
        inverse(order));
}

/// One spatial axis becomes a row of a picture, and a pointwise layer's many become two.
Shape withTwoSpatialAxes(Shape shape, bool isPointwise)
{
    if (shape.size() == 3)
        shape.insert(shape.begin() + 1, 1);
    for (; isPointwise && shape.size() > 4; shape.erase(shape.begin() + 2))
        shape[1] *= shape[2];
    return shape;
}

template <typename Layer>
NodeId addLayer(Rewriter &graph, Layer op, NodeId x, const TensorType &type,
                std::vector<Tensor> constants = {})
{
    const bool isPointwise = ops::Conv{op.window}.isPointwise();
    const Shape shape = withTwoSpatialAxes(type.shape, isPointwise);
    if (isPointwise)
        op.window.resize(shape.size() - 2);
    op.window.insert(op.window.begin(), shape.size() - 2 - op.window.size(), {});
    x = graph.reshape(x, withTwoSpatialAxes(graph.shape(x), isPointwise));
    return graph.reshape(
        addChannelsFirst(graph, std::move(op), {x}, {type.element, shape}, std::move(constants)),
        type.shape);
}

/// A matrix of weights becomes a convolution for a provider that has no Gemm.
template <typename Layer>
NodeId addWeighted(Rewriter &graph, Layer op, NodeId x, const TensorType &type,
                   const Profile &profile, std::vector<Tensor> constants = {})
{
    if (!op.window.empty() || profile.takes("Gemm"))
        return addLayer(graph, std::move(op), x, type, std::move(constants));
    const auto asRow = [](const Shape &matrix) { return Shape{1, matrix[0], matrix[1]}; };
    op.window.resize(1);
    return graph.reshape(addLayer(graph, std::move(op), graph.reshape(x, asRow(graph.shape(x))),
                                  {type.element, asRow(type.shape)}, std::move(constants)),
                         type.shape);
}

NodeId fitConv(Rewriter &graph, const Node &node, const ops::Conv &conv, const Profile &profile)
{
    using enum ops::Conv::Operand;
    using Kind = ops::Binary::Kind;
    NodeId weights = node.inputs[Weights];
    NodeId bias = node.inputs[Bias];
    requireFit(graph.value(weights) && graph.value(bias), "its weights are not constant");
    const int rank = node.type.rank();
    const int64_t filters = node.type.shape.back();
    if (conv.scales) {
        Shape perFilter(rank, 1);
        perFilter[0] = filters;
        weights =
            graph.binary(Kind::Mul, weights, graph.constant(conv.scales->reshaped(perFilter)));
        bias = graph.binary(Kind::Mul, bias, graph.constant(*conv.scales));
    }

    NodeId y = node.inputs[Data];
    // No pair would stand between a MatMul and its bias.
    const bool isRounded =
        profile.mayLackFloats && conv.activation.kind == ops::Unary::Kind::Quantise;
    if (rank == 3 && conv.isPointwise() && conv.groups == 1 && !profile.prefersConvolutions &&
        !isRounded) {
        const NodeId matrix =
            graph.transpose(graph.reshape(weights, {filters, graph.shape(y).back()}), {1, 0});
        y = graph.binary(Kind::Add, graph.elementwise(ops::MatMul{}, {y, matrix}), bias);
    } else {
        y = addWeighted(graph, ops::Conv{conv.window, conv.groups}, y, node.type, profile,
                        {*graph[weights].constant(), *graph[bias].constant()});
    }
    y = graph.unary(conv.activation, y);
    if (node.inputs.size() > Residual)
        y = graph.binary(Kind::Add, y, node.inputs[Residual]);
    return graph.unary(conv.finalActivation, y);
}

/// Several of ONNX's modes come to that, and some providers take only one of them.
bool onlyRepeats(const ops::Resize &op, const Shape &from)
{
    using Resize = ops::Resize;
    for (size_t axis = 0; axis < from.size(); ++axis) {
        if (op.axes[axis].length % from[axis] != 0)
            return false;
    }
    return (op.filter == Resize::Filter::NearestPreferFloor ||
            op.filter == Resize::Filter::NearestPreferCeil) &&
           (op.coordinates == Resize::Coordinates::HalfPixel ||
            op.coordinates == Resize::Coordinates::PytorchHalfPixel);
}

/// The axes that change become the last two of four.
NodeId fitResize(Rewriter &graph, const Node &node, ops::Resize op)
{
    const Shape from = graph.shape(node.inputs[0]);
    requireFit(from.size() == 4, "only pictures are resized");
    const auto changes = [&](int axis) { return op.changes(axis, from[axis]); };
    Axes order = orderedBy(4, changes);
    requireFit(!changes(order[1]), "only two axes are resized");
    if (!changes(0) && !changes(3))
        order = channelsFirstOrder(4);
    op.axes = permuted(op.axes, order);
    if (onlyRepeats(op, permuted(from, order))) {
        op.coordinates = ops::Resize::Coordinates::Asymmetric;
        op.filter = ops::Resize::Filter::Floor;
    }
    const TensorType type{node.type.element, permuted(node.type.shape, order)};
    return graph.transpose(
        graph.add(ChannelsFirst{op, type}, {graph.transpose(node.inputs[0], order)}),
        inverse(order));
}

NodeId largestByPooling(Rewriter &graph, const Node &node, const Axes &axes)
{
    const Shape from = graph.shape(node.inputs[0]);
    const Axes order =
        orderedBy(node.type.rank(), [&](int axis) { return std::ranges::count(axes, axis) == 0; });
    int64_t length = elementCount(permuted(from, axes));
    const int64_t lines = node.type.count();
    NodeId x = graph.reshape(graph.transpose(node.inputs[0], order), {1, 1, length, lines});
    while (length > 1) {
        const int64_t left = (length + kLongestPool - 1) / kLongestPool;
        const int64_t size = (length + left - 1) / left;
        const ops::Pool pool{
            ops::Pool::Kind::Max,
            {{}, {.size = size, .stride = size, .padAfter = left * size - length}}};
        x = addLayer(graph, pool, x, {node.type.element, {1, 1, left, lines}});
        length = left;
    }
    return graph.reshape(x, node.type.shape);
}

/// The largest under a wide window is the largest of small ones, as in YOLO's pyramid of pools.
NodeId poolInStages(Rewriter &graph, ops::Pool pool, NodeId x)
{
    const auto isWide = [](const ops::WindowAxis &axis) { return axis.size > kSmallPool; };
    const auto add = [&](const ops::Pool &stage) {
        x = addLayer(graph, stage, x, {graph.element(x), ops::slide(stage.window, graph.shape(x))});
    };
    while (std::ranges::all_of(pool.window, isWide)) {
        ops::Pool stage{pool.kind};
        for (ops::WindowAxis &rest : pool.window) {
            const int64_t before = std::min(
                rest.padBefore, std::max<int64_t>(1, rest.padBefore - rest.size + kSmallPool));
            const int64_t after = std::min(
                rest.padAfter, std::max<int64_t>(1, rest.padAfter - rest.size + kSmallPool));
            stage.window.push_back({.size = kSmallPool, .padBefore = before, .padAfter = after});
            rest = {rest.size - kSmallPool + 1, rest.stride, 1, rest.padBefore - before,
                    rest.padAfter - after};
        }
        add(stage);
    }
    add(pool);
    return x;
}

/// The gains and shifts are no part of the pattern.
NodeId withParametersOutside(Rewriter &graph, const Node &node)
{
    using enum ops::LayerNorm::Operand;
    using Kind = ops::Binary::Kind;
    NodeId y = graph.add(node.op, node.inputs);
    for (const auto &[operand, kind, neutral] :
         {std::tuple{Gains, Kind::Mul, 1.0f}, {Shifts, Kind::Add, 0.0f}}) {
        const Tensor values = *graph[node.inputs[operand]].constant();
        if (std::ranges::count(values.values<float>(), neutral) < values.count())
            y = graph.binary(kind, y, node.inputs[operand]);
    }
    return y;
}

/// As in the pixel shuffle of a transposed convolution, whose reshapes then merge with these.
NodeId transposeLongAxes(Rewriter &graph, const Node &node, const Axes &permutation)
{
    Shape from = graph.shape(node.inputs[0]);
    Axes order;
    for (const int axis : permutation) {
        if (from[axis] > 1)
            order.push_back(axis - int(std::count(from.begin(), from.begin() + axis, 1)));
    }
    std::erase(from, 1);
    return graph.reshape(graph.transpose(graph.reshape(node.inputs[0], from), order),
                         node.type.shape);
}

Replacement fitNode(Rewriter &graph, const Node &node, const Profile &profile)
{
    const std::vector<NodeId> &x = node.inputs;
    if (const auto *conv = node.as<ops::Conv>())
        return fitConv(graph, node, *conv, profile);
    if (const auto *conv = node.as<ops::IntegerConv>())
        return addWeighted(graph, *conv, x[0], node.type, profile);
    if (const auto *pool = node.as<ops::Pool>()) {
        requireFit(!pool->window.empty(), "it pools over no axis");
        if (profile.onlySmallPools && pool->kind == ops::Pool::Kind::Max &&
            pool->window.size() == 2 && pool->alwaysMeetsInput())
            return poolInStages(graph, *pool, x[0]);
        return addLayer(graph, *pool, x[0], node.type);
    }
    if (node.as<ops::LayerNorm>())
        return withParametersOutside(graph, node);
    if (const auto *binary = node.as<ops::Binary>();
        binary && binary->kind == ops::Binary::Kind::Sub && !profile.takes("Sub")) {
        requireFit(node.type.element == DataType::Float32, "it computes on integers");
        return graph.binary(ops::Binary::Kind::Add, x[0],
                            graph.binary(ops::Binary::Kind::Mul, x[1], graph.scalar(-1, x[1])));
    }
    if (const auto *resize = node.as<ops::Resize>())
        return fitResize(graph, node, *resize);
    if (node.as<ops::GridSample>()) {
        requireFit(graph.rank(x[0]) == 4 && node.type.rank() == 4, "only pictures are sampled");
        return addChannelsFirst(graph, node.op, x, node.type);
    }
    if (const auto *move = node.as<ops::Transpose>(); move && node.type.rank() > profile.mostAxes)
        return transposeLongAxes(graph, node, move->permutation);
    if (node.as<ops::Reshape>())
        return graph.reshape(x[0], node.type.shape);
    if (node.as<ops::Attention>()) {
        const NodeId scores = graph.add(ops::MatMul{}, {x[0], x[1]});
        const NodeId shares = graph.add(ops::Softmax{node.type.rank() - 1}, {scores});
        return graph.add(ops::MatMul{}, {shares, x[2]});
    }
    if (const auto *reduce = node.as<ops::Reduce>();
        reduce && reduce->kind == ops::Reduce::Kind::Max && !profile.takes("ReduceMax"))
        return largestByPooling(graph, node, reduce->axes);
    return std::nullopt;
}

/// A provider fuses an activation or a quantisation only if it follows its layer at once.
Replacement hoistFunction(Rewriter &graph, const Node &node)
{
    const auto *function = node.as<ops::Unary>();
    if (!function)
        return std::nullopt;
    std::vector<Op> moves;
    NodeId x = node.inputs[0];
    const auto isMove = [&](NodeId id) {
        return graph.absorbable<ops::Reshape>(id) || graph.absorbable<ops::Transpose>(id);
    };
    for (; isMove(x); x = graph[x].inputs[0])
        moves.push_back(graph[x].op);
    x = graph.add(*function, {x});
    for (; !moves.empty(); moves.pop_back())
        x = graph.add(moves.back(), {x});
    return x;
}

} // namespace

Graph fit(const Graph &partition, const Profile &profile)
{
    const Graph fitted = Rewriter::apply(
        profile.finds("LayerNorm") ? passes::recogniseLayerNorms(partition) : partition,
        [&](Rewriter &graph, const Node &node) { return fitNode(graph, node, profile); });
    return fitAxes(Rewriter::apply(passes::sinkTransposes(fitted), hoistFunction), profile);
}

} // namespace onnxinfer::npu
