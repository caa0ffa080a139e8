#include "engine/ops/matmul.h"
#include "engine/ops/reduce.h"
#include "engine/passes/passes.h"
#include "engine/passes/rewriter.h"

#include <cmath>

namespace onnxinfer::passes {
namespace {

Axes lastTwoSwapped(int rank)
{
    Axes order = identityPermutation(rank);
    std::swap(order[rank - 2], order[rank - 1]);
    return order;
}

/// The product under a softmax of its rows, and what scales it on the way.
struct AttentionScores {
    NodeId product;
    std::optional<NodeId> scaling;
};

std::optional<AttentionScores> scaledProduct(const Rewriter &graph, NodeId id)
{
    AttentionScores scores{id};
    if (const auto op = graph.absorbable<ops::Binary>(scores.product)) {
        const std::vector<NodeId> &operands = graph[scores.product].inputs;
        if ((op->kind != ops::Binary::Kind::Mul && op->kind != ops::Binary::Kind::Div) ||
            !std::isnormal(graph.number(operands[1]).value_or(0)))
            return std::nullopt;
        scores = {operands[0], scores.product};
    }
    return graph.absorbable<ops::MatMul>(scores.product) ? std::optional(scores) : std::nullopt;
}

std::optional<AttentionScores> scoresUnder(const Rewriter &graph, NodeId weights)
{
    const auto softmax = graph.absorbable<ops::Softmax>(weights);
    return softmax && softmax->axis == graph.rank(weights) - 1
               ? scaledProduct(graph, graph[weights].inputs[0])
               : std::nullopt;
}

NodeId scaledQueries(Rewriter &graph, const AttentionScores &scores)
{
    NodeId queries = graph[scores.product].inputs[0];
    if (scores.scaling) {
        graph.absorbOrigins(*scores.scaling);
        const Node scaling = graph[*scores.scaling];
        queries = graph.add(scaling.op, {queries, scaling.inputs[1]});
    }
    graph.absorbOrigins(scores.product);
    return queries;
}

NodeId attend(Rewriter &graph, NodeId weights, const AttentionScores &scores, NodeId values)
{
    graph.absorbOrigins(weights);
    const NodeId queries = scaledQueries(graph, scores);
    return graph.add(ops::Attention{}, {queries, graph[scores.product].inputs[1], values});
}

std::optional<NodeId> recogniseAttentionAt(Rewriter &graph, const Node &node)
{
    if (!node.as<ops::MatMul>() || node.type.element != DataType::Float32)
        return std::nullopt;
    if (const auto scores = scoresUnder(graph, node.inputs[0]))
        return attend(graph, node.inputs[0], *scores, node.inputs[1]);

    // YOLO11 multiplies the other way round, with both sides transposed.
    const Axes swap = lastTwoSwapped(node.type.rank());
    const auto transpose = graph.absorbable<ops::Transpose>(node.inputs[1]);
    if (!transpose || transpose->permutation != swap)
        return std::nullopt;
    const NodeId weights = graph[node.inputs[1]].inputs[0];
    const auto scores = scoresUnder(graph, weights);
    if (!scores)
        return std::nullopt;
    graph.absorbOrigins(node.inputs[1]);
    return graph.transpose(attend(graph, weights, *scores, graph.transpose(node.inputs[0], swap)),
                           swap);
}

/// Looks through reshapes that only regroup the matrices, as between [N x heads] and [N, heads].
NodeId withoutRegrouping(const Rewriter &graph, NodeId id)
{
    const auto matrixOf = [&](NodeId value) {
        const Shape shape = graph.shape(value);
        return Shape(shape.end() - std::min<int64_t>(2, std::ssize(shape)), shape.end());
    };
    while (graph.absorbable<ops::Reshape>(id) && matrixOf(graph[id].inputs[0]) == matrixOf(id))
        id = graph[id].inputs[0];
    return id;
}

std::optional<NodeId> recogniseMaskedAttentionAt(Rewriter &graph, const Node &node)
{
    if (!node.as<ops::MatMul>() || node.type.element != DataType::Float32)
        return std::nullopt;
    const NodeId weights = withoutRegrouping(graph, node.inputs[0]);
    const auto softmax = graph.absorbable<ops::Softmax>(weights);
    if (!softmax || softmax->axis != graph.rank(weights) - 1)
        return std::nullopt;
    const NodeId sum = withoutRegrouping(graph, graph[weights].inputs[0]);
    const auto op = graph.absorbable<ops::Binary>(sum);
    if (!op || op->kind != ops::Binary::Kind::Add)
        return std::nullopt;
    const NodeId mask = graph[sum].inputs[1];
    const auto scores = scaledProduct(graph, withoutRegrouping(graph, graph[sum].inputs[0]));
    const Shape shape = graph.shape(sum);
    if (!scores || graph.shape(graph[sum].inputs[0]) != shape ||
        graph.shape(mask).back() != shape.back())
        return std::nullopt;

    // All get the mask's grouping, for which each needs a matrix of its own for every product.
    const std::array operands{graph[scores->product].inputs[0], graph[scores->product].inputs[1],
                              node.inputs[1], node.inputs[0]};
    const auto regrouped = [&](NodeId id) {
        Shape result = shape;
        std::ranges::copy(std::span(graph[id].type.shape).last(2), result.end() - 2);
        return result;
    };
    if (graph[node.inputs[0]].type.count() / shape.back() !=
            node.type.count() / node.type.shape.back() ||
        !std::ranges::all_of(operands, [&](NodeId id) {
            return elementCount(regrouped(id)) == graph[id].type.count();
        }))
        return std::nullopt;
    graph.absorbOrigins(weights);
    graph.absorbOrigins(sum);
    std::vector<NodeId> inputs{scaledQueries(graph, *scores), operands[1], operands[2]};
    for (NodeId &input : inputs)
        input = graph.reshape(input, regrouped(input));
    inputs.push_back(mask);
    return graph.reshape(graph.add(ops::Attention{}, std::move(inputs)), node.type.shape);
}

} // namespace

Graph recogniseMaskedAttention(const Graph &graph)
{
    return Rewriter::apply(graph, recogniseMaskedAttentionAt);
}

Graph recogniseAttention(const Graph &graph)
{
    return Rewriter::apply(graph, recogniseAttentionAt);
}

} // namespace onnxinfer::passes
