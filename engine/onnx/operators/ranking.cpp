// Operators that find the largest or smallest elements.
#include "engine/onnx/operators/indices.h"
#include "engine/onnx/operators/operators.h"

namespace onnxinfer::importer {
namespace {

Outputs topK(NodeContext &node)
{
    GraphBuilder &graph = node.graph;
    const Expression x = node.operand();
    const int axis = normaliseAxis(node.integer("axis", -1), x.rank());
    const int64_t count =
        node.opset < 10 ? node.required<int64_t>("k") : knownInteger(node, 1, "k");
    const Expression indices(
        graph, graph.add(ops::TopK{axis, count, node.flag("largest", true)}, {x.id()}));
    const NodeId values = graph.add(ops::GatherElements{},
                                    {aroundAxis(x, axis).id(), aroundAxis(indices, axis).id()});
    return std::vector{graph.reshape(values, indices.shape()), indices.id()};
}

template <bool Largest>
Outputs indexOfExtreme(NodeContext &node)
{
    const int axis = normaliseAxis(node.integer("axis", 0), node.operand().rank());
    const NodeId indices =
        node.graph.add(ops::TopK{axis, 1, Largest, node.flag("select_last_index")}, {node.input()});
    Shape shape = node.graph.shape(indices);
    if (!node.flag("keepdims", true))
        shape.erase(shape.begin() + axis);
    return node.graph.reshape(indices, shape);
}

Outputs hardmax(NodeContext &node)
{
    Expression x = node.operand();
    int axis = normaliseAxis(node.integer("axis", node.opset < 13 ? 1 : -1), x.rank());
    if (x.count() == 0)
        return x;
    // Before opset 13, the axes from the named one on counted as one.
    if (node.opset < 13) {
        const auto [outer, length, inner] = splitAt(x.shape(), axis);
        x = x.reshape({outer, length * inner});
        axis = 1;
    }
    const Expression winner(node.graph, node.graph.add(ops::TopK{axis}, {x.id()}));
    return winner.equal(positionsAlong(node.graph, x.shape(), axis))
        .select(x.number(1), x.number(0))
        .reshape(node.operand().shape());
}

} // namespace

OperatorTable rankingOperators()
{
    constexpr std::string_view nanIsLargest = "NaN counts as the largest number";
    return {
        {"ArgMax", indexOfExtreme<true>, nanIsLargest},
        {"ArgMin", indexOfExtreme<false>, nanIsLargest},
        {"Hardmax", hardmax, nanIsLargest},
        {"TopK", topK, "Always sorted. NaN counts as the largest number"},
    };
}

} // namespace onnxinfer::importer
