// Reductions and global pooling.
#include "engine/onnx/operators/operators.h"

namespace onnxinfer::importer {
namespace {

using Kind = ops::Reduce::Kind;

Expression reduceAsNamed(NodeContext &node, Expression x, Kind kind)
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

template <Kind Reduction>
Outputs reduce(NodeContext &node)
{
    return reduceAsNamed(node, node.operand(), Reduction);
}

Outputs reduceL2(NodeContext &node)
{
    const Expression x = node.operand();
    return reduceAsNamed(node, x * x, Kind::Sum).map(ops::Unary::Kind::Sqrt);
}

template <Kind Reduction>
Outputs globalPool(NodeContext &node)
{
    return node.operand().reduce(Reduction, axisRange(2, node.graph.rank(node.input())));
}

} // namespace

OperatorTable reductionOperators()
{
    return {
        {"GlobalAveragePool", globalPool<Kind::Mean>},
        {"GlobalMaxPool", globalPool<Kind::Max>},
        {"ReduceL2", reduceL2},
        {"ReduceMax", reduce<Kind::Max>},
        {"ReduceMean", reduce<Kind::Mean>},
        {"ReduceMin", reduce<Kind::Min>},
        {"ReduceProd", reduce<Kind::Product>},
        {"ReduceSum", reduce<Kind::Sum>},
    };
}

} // namespace onnxinfer::importer
