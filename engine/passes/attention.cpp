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

std::optional<AttentionScores> scoresUnder(const Rewriter &graph, NodeId weights)
{
    const auto softmax = graph.absorbable<ops::Softmax>(weights);
    if (!softmax || softmax->axis != graph.rank(weights) - 1)
        return std::nullopt;
    AttentionScores scores{graph[weights].inputs[0]};
    if (const auto op = graph.absorbable<ops::Binary>(scores.product)) {
        const std::vector<NodeId> &operands = graph[scores.product].inputs;
        if ((op->kind != ops::Binary::Kind::Mul && op->kind != ops::Binary::Kind::Div) ||
            !std::isnormal(graph.number(operands[1]).value_or(0)))
            return std::nullopt;
        scores = {operands[0], scores.product};
    }
    return graph.absorbable<ops::MatMul>(scores.product) ? std::optional(scores) : std::nullopt;
}

NodeId attend(Rewriter &graph, NodeId weights, const AttentionScores &scores, NodeId values)
{
    NodeId queries = graph[scores.product].inputs[0];
    const NodeId keys = graph[scores.product].inputs[1];
    graph.absorbOrigins(weights);
    if (scores.scaling) {
        graph.absorbOrigins(*scores.scaling);
        const Node scaling = graph[*scores.scaling];
        queries = graph.add(scaling.op, {queries, scaling.inputs[1]});
    }
    graph.absorbOrigins(scores.product);
    return graph.add(ops::Attention{}, {queries, keys, values});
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

} // namespace

Graph recogniseAttention(const Graph &graph)
{
    return Rewriter::apply(graph, recogniseAttentionAt);
}

} // namespace onnxinfer::passes
