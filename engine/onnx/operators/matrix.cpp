// Matrix products.
#include "engine/onnx/operators/operators.h"
#include "engine/ops/conv.h"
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
    Shape kernel(graph.rank(x), 1);
    kernel.front() = matrix[0];
    kernel.back() = matrix[1];
    const NodeId bias = graph.constant(Tensor({graph.element(weights), {matrix[0]}}));
    return graph.add(ops::Conv{.window = ops::Window(graph.rank(x) - 2)},
                     {x, graph.reshape(weights, kernel), bias});
}

Outputs matMul(NodeContext &node)
{
    GraphBuilder &graph = node.graph;
    NodeId left = node.input(0);
    NodeId right = node.input(1);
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

Outputs gemm(NodeContext &node)
{
    GraphBuilder &graph = node.graph;
    const auto matrix = [&](size_t index, bool transposed) {
        NodeId id = node.input(index);
        // Caffe2's exporter left the flattening to Gemm.
        if (const Shape shape = graph.shape(id); node.opset < 7 && shape.size() > 2)
            id = graph.reshape(id, {shape[0], elementCount(std::span(shape).subspan(1))});
        require(graph.rank(id) == 2, "it needs matrices, but gets {}", toString(graph.shape(id)));
        return transposed ? graph.transpose(id, {1, 0}) : id;
    };
    const NodeId left = matrix(0, node.flag("transA"));
    const NodeId product = isWeightMatrix(graph, node.input(1))
                               ? fullyConnected(graph, left, matrix(1, !node.flag("transB")))
                               : graph.add(ops::MatMul{}, {left, matrix(1, node.flag("transB"))});
    const auto factor = [&](const char *name) {
        const float value = node.real(name, 1);
        require(isFloat(graph.element(product)) || value == std::trunc(value),
                "it scales integers by {}, which is not supported; export it in float32", value);
        return value;
    };
    const Expression scaled = Expression(graph, product) * factor("alpha");
    const float beta = factor("beta");
    return node.hasInput(2) && beta != 0 ? scaled + node.operand(2) * beta : scaled;
}

} // namespace

OperatorTable matrixOperators()
{
    return {{"Gemm", gemm}, {"MatMul", matMul}};
}

} // namespace onnxinfer::importer
