#include "engine/passes/passes.h"
#include "engine/passes/rewriter.h"

#include <cmath>
#include <limits>
#include <numbers>

namespace onnxinfer::passes {
namespace {

using ops::Binary;
using ops::Unary;
using Match = std::optional<NodeId>;

constexpr float kInfinity = std::numeric_limits<float>::infinity();

bool nearly(double value, double expected)
{
    return std::abs(value - expected) <= 1e-6 * std::abs(expected);
}

/// A node that combines `operand` with a single number.
struct WithScalar {
    NodeId operand;
    float scalar;
};

/// For a commutative `kind`. A division counts as a product with the reciprocal.
std::optional<WithScalar> withScalar(const Rewriter &graph, const Node &node, Binary::Kind kind)
{
    const auto *op = node.as<Binary>();
    if (!op)
        return std::nullopt;
    const auto first = graph.number(node.inputs[0]);
    const auto second = graph.number(node.inputs[1]);
    if (op->kind == kind && second)
        return WithScalar{node.inputs[0], *second};
    if (op->kind == kind && first)
        return WithScalar{node.inputs[1], *first};
    if (op->kind == Binary::Kind::Div && kind == Binary::Kind::Mul && second)
        return WithScalar{node.inputs[0], 1 / *second};
    return std::nullopt;
}

/// The operand of a node that combines it with about `scalar`.
Match operandWith(const Rewriter &graph, const Node &node, Binary::Kind kind, double scalar)
{
    const auto match = withScalar(graph, node, kind);
    return match && nearly(match->scalar, scalar) ? Match(match->operand) : std::nullopt;
}

bool is(const Node &node, Binary::Kind kind)
{
    return node.as<Binary>() && node.as<Binary>()->kind == kind;
}

bool is(const Node &node, const Unary &unary)
{
    return node.as<Unary>() && *node.as<Unary>() == unary;
}

/// clamp(x + 3, 0, 6) -> x.
Match sixfoldHardSigmoidOf(const Rewriter &graph, NodeId id)
{
    if (!is(graph[id], {Unary::Kind::Clamp, 0, 6}))
        return std::nullopt;
    return operandWith(graph, graph[graph[id].inputs[0]], Binary::Kind::Add, 3);
}

/// erf(x / sqrt 2) + 1 -> x.
Match twofoldGaussianOf(const Rewriter &graph, NodeId id)
{
    const Match erf = operandWith(graph, graph[id], Binary::Kind::Add, 1);
    if (!erf || !is(graph[*erf], {Unary::Kind::Erf}))
        return std::nullopt;
    return operandWith(graph, graph[graph[*erf].inputs[0]], Binary::Kind::Mul,
                       1 / std::numbers::sqrt2);
}

/// x gate(x) -> x.
Match gatedBy(const Rewriter &graph, NodeId id, Match (*gate)(const Rewriter &, NodeId))
{
    if (!is(graph[id], Binary::Kind::Mul))
        return std::nullopt;
    for (const int side : {0, 1}) {
        const NodeId x = graph[id].inputs[side];
        if (gate(graph, graph[id].inputs[1 - side]) == x)
            return x;
    }
    return std::nullopt;
}

Match rewriteProduct(Rewriter &graph, NodeId x, NodeId gate)
{
    const auto replace = [&](const Unary &activation, NodeId operand) {
        graph.absorbOrigins(gate);
        return graph.unary(activation, operand);
    };
    if (const auto *op = graph[gate].as<Unary>(); op && graph[gate].inputs[0] == x) {
        if (op->kind == Unary::Kind::Sigmoid)
            return replace({Unary::Kind::Silu}, x);
        if (op->kind == Unary::Kind::HardSigmoid)
            return replace({Unary::Kind::HardSwish, op->alpha, op->beta}, x);
    }
    const Match halved = operandWith(graph, graph[x], Binary::Kind::Mul, 0.5);
    if (halved && twofoldGaussianOf(graph, gate) == halved)
        return replace({Unary::Kind::Gelu}, *halved);
    return std::nullopt;
}

Match rewriteScaling(Rewriter &graph, const WithScalar &scaling)
{
    constexpr float sixth = 1.0f / 6;
    const auto replace = [&](const Unary &activation, NodeId operand) {
        graph.absorbOrigins(scaling.operand);
        return graph.unary(activation, operand);
    };
    if (nearly(scaling.scalar, sixth)) {
        if (const Match x = sixfoldHardSigmoidOf(graph, scaling.operand))
            return replace({Unary::Kind::HardSigmoid, sixth, 0.5f}, *x);
        if (const Match x = gatedBy(graph, scaling.operand, sixfoldHardSigmoidOf))
            return replace({Unary::Kind::HardSwish, sixth, 0.5f}, *x);
    }
    if (scaling.scalar == 0.5f) {
        if (const Match x = gatedBy(graph, scaling.operand, twofoldGaussianOf))
            return replace({Unary::Kind::Gelu}, *x);
    }
    return std::nullopt;
}

Match rewriteClamp(Rewriter &graph, NodeId x, float lowest, float highest)
{
    if (!(lowest <= highest))
        return std::nullopt;
    const auto inner = graph.absorbable<Unary>(x);
    if (inner && inner->kind == Unary::Kind::Clamp && inner->alpha <= inner->beta) {
        graph.absorbOrigins(x);
        return graph.unary({Unary::Kind::Clamp, std::clamp(inner->alpha, lowest, highest),
                            std::clamp(inner->beta, lowest, highest)},
                           graph[x].inputs[0]);
    }
    return graph.unary({Unary::Kind::Clamp, lowest, highest}, x);
}

/// Quantising keeps the order of values, so a clamp before it only narrows its range.
Match rewriteQuantisation(Rewriter &graph, NodeId x, const Unary &quantise)
{
    const auto inner = graph.absorbable<Unary>(x);
    if (!inner || inner->kind != Unary::Kind::Clamp || !(inner->alpha <= inner->beta) ||
        !(quantise.gamma > 0))
        return std::nullopt;
    Unary narrower = quantise;
    narrower.alpha = static_cast<float>(quantise.apply(inner->alpha));
    narrower.beta = static_cast<float>(quantise.apply(inner->beta));
    graph.absorbOrigins(x);
    return graph.unary(narrower, graph[x].inputs[0]);
}

Match rewrite(Rewriter &graph, const Node &node)
{
    if (node.type.element != DataType::Float32)
        return std::nullopt;
    if (const auto *op = node.as<Unary>(); op && op->kind == Unary::Kind::Clamp)
        return rewriteClamp(graph, node.inputs[0], op->alpha, op->beta);
    if (const auto *op = node.as<Unary>(); op && op->kind == Unary::Kind::Quantise)
        return rewriteQuantisation(graph, node.inputs[0], *op);
    if (const auto floor = withScalar(graph, node, Binary::Kind::Max))
        return rewriteClamp(graph, floor->operand, floor->scalar, kInfinity);
    if (const auto ceiling = withScalar(graph, node, Binary::Kind::Min))
        return rewriteClamp(graph, ceiling->operand, -kInfinity, ceiling->scalar);
    if (const auto scaling = withScalar(graph, node, Binary::Kind::Mul))
        return rewriteScaling(graph, *scaling);
    if (is(node, Binary::Kind::Pow) && graph.number(node.inputs[1]) == 2)
        return graph.binary(Binary::Kind::Mul, node.inputs[0], node.inputs[0]);
    if (is(node, Binary::Kind::Mul)) {
        const Match match = rewriteProduct(graph, node.inputs[0], node.inputs[1]);
        return match ? match : rewriteProduct(graph, node.inputs[1], node.inputs[0]);
    }
    return std::nullopt;
}

} // namespace

Graph recogniseActivations(const Graph &graph)
{
    return Rewriter::apply(graph, rewrite);
}

} // namespace onnxinfer::passes
