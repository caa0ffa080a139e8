// Matrix products and determinants.
#include "engine/onnx/operators/indices.h"
#include "engine/onnx/operators/integer_layers.h"
#include "engine/onnx/operators/operators.h"
#include "engine/ops/conv.h"
#include "engine/ops/determinant.h"
#include "engine/ops/matmul.h"

#include <cmath>

namespace onnxinfer::importer {
namespace {

bool isWeightMatrix(const GraphBuilder &graph, NodeId id)
{
    return graph[id].constant() && graph.rank(id) == 2 && isFloat(graph.element(id));
}

/// x times the transpose of constant `weights`. As a convolution it gets packed weights and fusion.
NodeId fullyConnected(GraphBuilder &graph, NodeId x, NodeId weights)
{
    const Shape matrix = graph.shape(weights);
    if (graph.shape(x).back() != matrix[1])
        fail("its input {} has rows of {}, but its weights take {}; check the size of the model's "
             "input",
             toString(graph.shape(x)), graph.shape(x).back(), matrix[1]);
    // A convolution's window needs something to lie on.
    if (graph[x].type.count() == 0)
        return graph.elementwise(ops::MatMul{}, {x, graph.transpose(weights, {1, 0})});
    Shape kernel(graph.rank(x), 1);
    kernel.front() = matrix[0];
    kernel.back() = matrix[1];
    const NodeId bias = graph.constant(Tensor({graph.element(weights), {matrix[0]}}));
    return graph.add(ops::Conv{.window = ops::Window(graph.rank(x) - 2)},
                     {x, graph.reshape(weights, kernel), bias});
}

/// As NumPy's matmul.
NodeId matrixProduct(GraphBuilder &graph, NodeId left, NodeId right)
{
    require(graph.rank(left) > 0 && graph.rank(right) > 0, "it cannot multiply a scalar");
    const bool leftIsVector = graph.rank(left) == 1;
    const bool rightIsVector = graph.rank(right) == 1;
    left = graph.withRank(left, 2);
    if (rightIsVector)
        right = graph.reshape(right, {graph.shape(right)[0], 1});

    const NodeId product = isWeightMatrix(graph, right)
                               ? fullyConnected(graph, left, graph.transpose(right, {1, 0}))
                               : graph.elementwise(ops::MatMul{}, {left, right});
    Shape shape = graph.shape(product);
    if (leftIsVector)
        shape.erase(shape.end() - 2);
    if (rightIsVector)
        shape.pop_back();
    return graph.reshape(product, shape);
}

Outputs matMul(NodeContext &node)
{
    if (const auto y = dequantisedLayer(node, integerMatrixProduct))
        return *y;
    return matrixProduct(node.graph, node.input(0), node.input(1));
}

Outputs gemm(NodeContext &node)
{
    if (const auto y = dequantisedLayer(node, integerMatrixProduct); y && y->rank() == 2)
        return *y;
    GraphBuilder &graph = node.graph;
    const auto matrix = [&](size_t index, bool transposed) {
        NodeId id = node.input(index);
        // Caffe2's exporter left the flattening to Gemm.
        if (const Shape shape = graph.shape(id); node.opset < 7 && shape.size() > 2)
            id = graph.reshape(id, {shape[0], elementCount(std::span(shape).subspan(1))});
        const int rank = graph.rank(id);
        require(rank == 2 || (index == 0 && node.opset >= 29), "it needs matrices, but gets {}",
                toString(graph.shape(id)));
        Axes order = identityPermutation(rank);
        if (transposed && rank >= 2)
            std::swap(order[rank - 2], order[rank - 1]);
        return graph.transpose(id, order);
    };
    const NodeId left = matrix(0, node.flag("transA"));
    // Constant weights are wanted as [N, K], so that they are transposed once at most.
    const NodeId product = isWeightMatrix(graph, node.input(1)) && graph.rank(left) >= 2
                               ? fullyConnected(graph, left, matrix(1, !node.flag("transB")))
                               : matrixProduct(graph, left, matrix(1, node.flag("transB")));
    const auto factor = [&](const char *name) {
        const float value = node.real(name, 1);
        require(isFloat(graph.element(product)) || value == std::trunc(value),
                "it scales integers by {}, which is not supported; export it in float32", value);
        return value;
    };
    const Expression scaled = Expression(graph, product) * factor("alpha");
    const float beta = factor("beta");
    if (!node.hasInput(2) || beta == 0)
        return scaled;
    const Expression sum = scaled + node.operand(2) * beta;
    require(sum.shape() == scaled.shape(), "its bias {} does not fit its product {}",
            toString(node.operand(2).shape()), toString(scaled.shape()));
    return sum;
}

Outputs groupedMatMul(NodeContext &node)
{
    GraphBuilder &graph = node.graph;
    const Expression tokens = node.operand();
    const Expression choices = indexOperand(node, 2);
    Expression weights = node.operand(1);
    require(tokens.rank() == 2 && weights.rank() == 3 && choices.rank() == 2 &&
                choices.shape()[0] == tokens.shape()[0],
            "it needs [M,K], [G,K,N] and [M,S], but gets {}, {} and {}", toString(tokens.shape()),
            toString(weights.shape()), toString(choices.shape()));
    weights = weights.transpose(node.flag("transB") ? Axes{2, 0, 1} : Axes{1, 0, 2});
    const int64_t rows = tokens.shape()[0];
    const int64_t groups = weights.shape()[1];
    const int64_t columns = weights.shape()[2];

    // One large product beats copying a matrix for each choice.
    weights = weights.reshape({weights.shape()[0], groups * columns});
    Expression all(graph, matrixProduct(graph, tokens.id(), weights.id()));
    if (node.hasInput(3))
        all = all + node.operand(3).reshape({groups * columns});
    return graph.add(ops::GatherElements{}, {all.reshape({rows, groups, columns}).id(),
                                             choices.reshape({rows, choices.shape()[1], 1}).id()});
}

Outputs determinant(NodeContext &node)
{
    return node.graph.add(ops::Determinant{}, {node.input()});
}

} // namespace

OperatorTable matrixOperators()
{
    return {
        {"Det", determinant},
        {"Gemm", gemm},
        {"GroupedMatMul", groupedMatMul, "Multiplies by every group, then chooses"},
        {"MatMul", matMul},
    };
}

} // namespace onnxinfer::importer
