// Reductions and global pooling.
#include "engine/onnx/operators/operators.h"

namespace onnxinfer::importer {
namespace {

using ReduceKind = ops::Reduce::Kind;

Expression reduceAsNamed(NodeContext &node, Expression x, ReduceKind kind)
{
    const int rank = node.graph.rank(x.id());
    Axes axes = normaliseAxes(node.findList("axes", 1).value_or(Shape{}), rank);
    if (axes.empty() && node.flag("noop_with_empty_axes"))
        return x;
    if (axes.empty())
        axes = axisRange(0, rank);

    const Expression reduced = x.reduce(kind, axes);
    if (node.flag("keepdims", true))
        return reduced;
    Axes kept = axisRange(0, rank);
    std::erase_if(kept, [&](int axis) { return std::ranges::count(axes, axis) > 0; });
    return reduced.reshape(permuted(node.graph.shape(x.id()), kept));
}

template <ReduceKind Reduction>
Outputs reduce(NodeContext &node)
{
    return reduceAsNamed(node, node.operand(), Reduction);
}

Outputs reduceL2(NodeContext &node)
{
    const Expression x = node.operand();
    return reduceAsNamed(node, x * x, ReduceKind::Sum).map(ops::Unary::Kind::Sqrt);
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
    return reduceAsNamed(node, node.operand(), ReduceKind::Sum).map(ops::Unary::Kind::Log);
}

} // namespace

OperatorTable reductionOperators()
{
    return {
        {"GlobalAveragePool", globalPool<ReduceKind::Mean>},
        {"GlobalMaxPool", globalPool<ReduceKind::Max>},
        {"ReduceL1", reduceL1},
        {"ReduceL2", reduceL2},
        {"ReduceLogSum", reduceLogSum},
        {"ReduceMax", reduce<ReduceKind::Max>},
        {"ReduceMean", reduce<ReduceKind::Mean>},
        {"ReduceMin", reduce<ReduceKind::Min>},
        {"ReduceProd", reduce<ReduceKind::Product>},
        {"ReduceSum", reduce<ReduceKind::Sum>},
        {"ReduceSumSquare", reduceSumSquare},
    };
}

} // namespace onnxinfer::importer
