// Reductions, running totals and global pooling.
#include "engine/onnx/operators/indices.h"
#include "engine/onnx/operators/operators.h"
#include "engine/ops/cumulate.h"

#include <limits>

namespace onnxinfer::importer {
namespace {

using ReduceKind = ops::Reduce::Kind;

Axes reducedAxes(const NodeContext &node)
{
    const int rank = node.operand().rank();
    const Axes axes = normaliseAxes(node.findList("axes", 1).value_or(Shape{}), rank);
    return axes.empty() && !node.flag("noop_with_empty_axes") ? axisRange(0, rank) : axes;
}

Expression reduceAsNamed(NodeContext &node, Expression x, ReduceKind kind)
{
    const Axes axes = reducedAxes(node);
    if (axes.empty())
        return x;
    const Expression reduced = x.reduce(kind, axes);
    if (node.flag("keepdims", true))
        return reduced;
    Axes kept = axisRange(0, x.rank());
    std::erase_if(kept, [&](int axis) { return std::ranges::count(axes, axis) > 0; });
    return reduced.reshape(permuted(x.shape(), kept));
}

/// The input, fit for roots and logarithms.
Expression realOperand(const NodeContext &node)
{
    const Expression x = node.operand();
    return isFloat(x.element()) ? x : x.cast(DataType::Float64);
}

template <ReduceKind Reduction>
Outputs reduce(NodeContext &node)
{
    return reduceAsNamed(node, node.operand(), Reduction);
}

Outputs reduceL2(NodeContext &node)
{
    const Expression x = realOperand(node);
    return reduceAsNamed(node, x * x, ReduceKind::Sum)
        .map(ops::Unary::Kind::Sqrt)
        .cast(node.operand().element());
}

template <ReduceKind Reduction>
Outputs globalPool(NodeContext &node)
{
    return node.operand().reduce(Reduction, axisRange(2, node.graph.rank(node.input())));
}

Outputs reduceSumSquare(NodeContext &node)
{
    return reduceAsNamed(node, node.operand() * node.operand(), ReduceKind::Sum);
}

Outputs reduceL1(NodeContext &node)
{
    return reduceAsNamed(node, lowerAs(node, "Abs", {node.operand()})[0], ReduceKind::Sum);
}

Outputs reduceLogSum(NodeContext &node)
{
    return reduceAsNamed(node, realOperand(node), ReduceKind::Sum)
        .map(ops::Unary::Kind::Log)
        .cast(node.operand().element());
}

Outputs reduceLogSumExp(NodeContext &node)
{
    using enum ops::Unary::Kind;
    const Expression x = realOperand(node);
    // Less the largest, no power overflows. An infinite one would leave NaN.
    const Expression largest = x.reduce(ReduceKind::Max, reducedAxes(node));
    const Expression infinity = x.number(std::numeric_limits<double>::infinity());
    const Expression shift = largest.map(Abs).less(infinity).select(largest, x.number(0));
    const Expression total = reduceAsNamed(node, (x - shift).map(Exp), ReduceKind::Sum);
    return (total.map(Log) + shift.reshape(total.shape())).cast(node.operand().element());
}

template <ops::Cumulate::Kind Total>
Outputs cumulate(NodeContext &node)
{
    GraphBuilder &graph = node.graph;
    const Shape shape = node.operand().shape();
    const int axis = normaliseAxis(knownInteger(node, 1, "axis"), node.operand().rank());
    if (node.operand().count() == 0)
        return node.input();
    auto direction = ops::Slice::whole(shape);
    if (node.flag("reverse"))
        direction.ranges[axis] = {shape[axis] - 1, shape[axis], -1};

    NodeId x = graph.slice(node.input(), direction);
    if (node.flag("exclusive")) {
        ops::Pad delay{Shape(shape.size()), Shape(shape.size())};
        delay.before[axis] = 1;
        const NodeId neutral = graph.scalar(Total == ops::Cumulate::Kind::Product ? 1 : 0, x);
        x = graph.add(delay, {graph.slice(x, axis, 0, shape[axis] - 1), neutral});
    }
    return graph.slice(graph.add(ops::Cumulate{Total, axis}, {x}), direction);
}

Outputs logCumSumExp(NodeContext &node)
{
    const Expression x = node.operand();
    const ops::Cumulate op{ops::Cumulate::Kind::LogSumExp,
                           normaliseAxis(node.integer("axis", 0), x.rank())};
    return node.graph.cast(node.graph.add(op, {x.cast(DataType::Float64).id()}), x.element());
}

} // namespace

OperatorTable reductionOperators()
{
    return {
        {"CumProd", cumulate<ops::Cumulate::Kind::Product>},
        {"CumSum", cumulate<ops::Cumulate::Kind::Sum>},
        {"GlobalAveragePool", globalPool<ReduceKind::Mean>},
        {"GlobalMaxPool", globalPool<ReduceKind::Max>},
        {"LogCumSumExp", logCumSumExp},
        {"ReduceL1", reduceL1},
        {"ReduceL2", reduceL2},
        {"ReduceLogSum", reduceLogSum},
        {"ReduceLogSumExp", reduceLogSumExp},
        {"ReduceMax", reduce<ReduceKind::Max>},
        {"ReduceMean", reduce<ReduceKind::Mean>},
        {"ReduceMin", reduce<ReduceKind::Min>},
        {"ReduceProd", reduce<ReduceKind::Product>},
        {"ReduceSum", reduce<ReduceKind::Sum>},
        {"ReduceSumSquare", reduceSumSquare},
    };
}

} // namespace onnxinfer::importer
