// Operators that choose elements by their indices.
#include "engine/onnx/operators/indices.h"
#include "engine/onnx/operators/operators.h"
#include "engine/onnx/tensor_proto.h"

namespace onnxinfer::importer {
namespace {

Outputs gatherElements(NodeContext &node)
{
    const Expression indices = indexOperand(node, 1);
    const int axis = normaliseAxis(node.integer("axis", 0), node.operand().rank());
    const Expression data = aroundAxis(reachedBy(indices, node.operand(), axis), axis);
    const NodeId picked =
        node.graph.add(ops::GatherElements{}, {data.id(), aroundAxis(indices, axis).id()});
    return node.graph.reshape(picked, indices.shape());
}

Outputs gatherNd(NodeContext &node)
{
    GraphBuilder &graph = node.graph;
    const Expression indices = indexOperand(node, 1);
    const Shape data = node.operand().shape();
    Shape shape = indices.shape();
    const int64_t batchAxes = node.integer("batch_dims", 0);
    require(batchAxes >= 0 && batchAxes < indices.rank() && shape.back() >= 1 &&
                shape.back() <= std::ssize(data) - batchAxes &&
                std::equal(shape.begin(), shape.begin() + batchAxes, data.begin()),
            "its indices {} do not fit its data {} with {} batch axes", toString(shape),
            toString(data), batchAxes);

    const auto space = std::span(data).subspan(batchAxes, shape.back());
    const auto slice = std::span(data).subspan(batchAxes + shape.back());
    const int64_t batches = elementCount(std::span(data).first(batchAxes));
    shape.pop_back();
    const NodeId positions =
        graph.reshape(graph.add(ops::Locate{{space.begin(), space.end()}}, {indices.id()}),
                      {batches, elementCount(std::span(shape).subspan(batchAxes)), 1});
    const NodeId slices =
        graph.reshape(node.input(), {batches, elementCount(space), elementCount(slice)});
    shape.insert(shape.end(), slice.begin(), slice.end());
    return graph.reshape(graph.add(ops::GatherElements{}, {slices, positions}), shape);
}

Outputs reverseSequence(NodeContext &node)
{
    GraphBuilder &graph = node.graph;
    const int64_t timeAxis = node.integer("time_axis", 0);
    const int64_t batchAxis = node.integer("batch_axis", 1);
    require((timeAxis == 0 || timeAxis == 1) && batchAxis == 1 - timeAxis,
            "its time and batch axes are {} and {}, but must be the first two", timeAxis,
            batchAxis);
    const Expression given = indexOperand(node, 1);
    require(node.operand().rank() >= 2 && given.count() == node.operand().shape()[batchAxis],
            "its lengths {} do not fit its input {}", toString(given.shape()),
            toString(node.operand().shape()));

    Axes batchFirst = identityPermutation(node.operand().rank());
    std::swap(batchFirst[0], batchFirst[batchAxis]);
    const Expression x = node.operand().transpose(batchFirst);
    const Expression lengths = given.reshape({given.count(), 1, 1});
    const Expression time = positionsAlong(graph, {1, x.shape()[1], 1}, 1);
    const Expression sources = time.less(lengths).select(lengths - time + -1, time);
    const NodeId reversed = graph.add(ops::GatherElements{}, {aroundAxis(x, 1).id(), sources.id()});
    return graph.transpose(graph.reshape(reversed, x.shape()), batchFirst);
}

Outputs oneHot(NodeContext &node)
{
    const int64_t depth = knownInteger(node, 1, "depth");
    require(depth >= 0, "its depth is {}", depth);
    require(node.operand(2).count() == 2, "it needs an off and an on value, but gets {}",
            toString(node.operand(2).shape()));
    Shape shape = node.operand().shape();
    const int axis = normaliseAxis(node.integer("axis", -1), node.operand().rank() + 1);
    shape.insert(shape.begin() + axis, 1);
    Expression indices = node.operand().cast(DataType::Int64).reshape(shape);
    if (node.opset >= 11)
        indices = indices.less(indices.number(0)).select(indices + double(depth), indices);

    shape[axis] = depth;
    const Expression values = node.operand(2).reshape({2});
    return indices.equal(positionsAlong(node.graph, shape, axis))
        .select(values.slice(0, 1, 1), values.slice(0, 0, 1));
}

/// For each element of the last two axes, how far it lies above the main diagonal.
Expression diagonalNumbers(GraphBuilder &graph, const Shape &shape)
{
    const Shape matrix(shape.end() - 2, shape.end());
    return positionsAlong(graph, matrix, 1) - positionsAlong(graph, matrix, 0);
}

Outputs trilu(NodeContext &node)
{
    const Expression x = node.operand();
    require(x.rank() >= 2, "it needs matrices, but gets {}", toString(x.shape()));
    const Expression diagonal = diagonalNumbers(node.graph, x.shape());
    const Expression k = node.hasInput(1) ? indexOperand(node, 1).reshape({}) : diagonal.number(0);
    const Expression outside = node.flag("upper", true) ? diagonal.less(k) : k.less(diagonal);
    return outside.select(x.number(0), x);
}

Outputs eyeLike(NodeContext &node)
{
    const Expression x = node.operand();
    require(x.rank() == 2, "it needs a matrix, but gets {}", toString(x.shape()));
    const auto code = node.find<int64_t>("dtype");
    const Expression diagonal = diagonalNumbers(node.graph, x.shape());
    return diagonal.equal(diagonal.number(double(node.integer("k", 0))))
        .cast(code ? computedAs(dataTypeFromOnnx(*code)) : x.element());
}

} // namespace

OperatorTable gatheringOperators()
{
    return {
        {"EyeLike", eyeLike}, {"GatherElements", gatherElements},   {"GatherND", gatherNd},
        {"OneHot", oneHot},   {"ReverseSequence", reverseSequence}, {"Trilu", trilu},
    };
}

} // namespace onnxinfer::importer
