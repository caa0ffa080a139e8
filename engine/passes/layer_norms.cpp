#include "engine/ops/layer_norm.h"
#include "engine/ops/reduce.h"
#include "engine/passes/passes.h"
#include "engine/passes/rewriter.h"

#include <cmath>

namespace onnxinfer::passes {
namespace {

using ops::Binary;
using ops::LayerNorm;

/// The inputs of a node of this kind.
std::optional<std::pair<NodeId, NodeId>> operandsOf(const Node &node, Binary::Kind kind)
{
    const auto *op = node.as<Binary>();
    return op && op->kind == kind ? std::optional(std::pair(node.inputs[0], node.inputs[1]))
                                  : std::nullopt;
}

std::optional<NodeId> averagedAlongRows(const Node &node)
{
    const auto *op = node.as<ops::Reduce>();
    return op && op->kind == ops::Reduce::Kind::Mean && op->axes == Axes{node.type.rank() - 1}
               ? std::optional(node.inputs[0])
               : std::nullopt;
}

/// The epsilon of sqrt(mean(centred^2) + epsilon).
std::optional<float> epsilonUnder(const Rewriter &graph, NodeId deviation, NodeId centred)
{
    const auto *root = graph[deviation].as<ops::Unary>();
    if (!root || root->kind != ops::Unary::Kind::Sqrt)
        return std::nullopt;
    const auto sum = operandsOf(graph[graph[deviation].inputs[0]], Binary::Kind::Add);
    const auto squares = sum ? averagedAlongRows(graph[sum->first]) : std::nullopt;
    return sum && squares &&
                   operandsOf(graph[*squares], Binary::Kind::Mul) == std::pair(centred, centred)
               ? graph.number(sum->second)
               : std::nullopt;
}

/// centred / deviation, or centred x (1 / deviation).
std::optional<NodeId> standardisation(Rewriter &graph, const Node &node)
{
    auto operands = operandsOf(node, Binary::Kind::Div);
    if (const auto product = operandsOf(node, Binary::Kind::Mul)) {
        const auto inverse = operandsOf(graph[product->second], Binary::Kind::Div);
        if (inverse && graph.number(inverse->first) == 1)
            operands = {product->first, inverse->second};
    }
    if (!operands)
        return std::nullopt;
    const auto [centred, deviation] = *operands;
    const auto difference = operandsOf(graph[centred], Binary::Kind::Sub);
    const auto epsilon = epsilonUnder(graph, deviation, centred);
    if (!difference || !epsilon || graph[difference->first].type != node.type ||
        averagedAlongRows(graph[difference->second]) != difference->first)
        return std::nullopt;
    for (const NodeId part : {deviation, centred, difference->second})
        graph.absorbOrigins(part);
    const auto filled = [&](float value) {
        const int64_t length = node.type.shape.back();
        return graph.constant(Tensor::of({length}, std::vector(length, value)));
    };
    return graph.add(LayerNorm{*epsilon}, {difference->first, filled(1), filled(0)});
}

/// A product or a sum with a constant for each channel.
std::optional<NodeId> absorbParameter(Rewriter &graph, const Node &node, Binary::Kind kind)
{
    for (const int side : {0, 1}) {
        const NodeId id = node.inputs[side];
        const auto norm = graph.absorbable<LayerNorm>(id);
        const auto constant = graph.value(node.inputs[1 - side]);
        if (!norm || !constant || graph[id].type != node.type ||
            constant->count() != constant->shape().back() ||
            !std::ranges::all_of(constant->values<float>(),
                                 [](float x) { return std::isfinite(x); }))
            continue;
        const NodeId values = graph.constant(constant->reshaped({constant->count()}));
        std::vector<NodeId> inputs = graph[id].inputs;
        if (kind == Binary::Kind::Mul)
            inputs[LayerNorm::Gains] = graph.binary(kind, inputs[LayerNorm::Gains], values);
        inputs[LayerNorm::Shifts] = graph.binary(kind, inputs[LayerNorm::Shifts], values);
        graph.absorbOrigins(id);
        return graph.add(*norm, std::move(inputs));
    }
    return std::nullopt;
}

std::optional<NodeId> recogniseLayerNormAt(Rewriter &graph, const Node &node)
{
    const auto *op = node.as<Binary>();
    if (!op || node.type.element != DataType::Float32 || node.type.rank() == 0)
        return std::nullopt;
    if (const auto norm = standardisation(graph, node))
        return norm;
    return op->kind == Binary::Kind::Mul || op->kind == Binary::Kind::Add
               ? absorbParameter(graph, node, op->kind)
               : std::nullopt;
}

} // namespace

Graph recogniseLayerNorms(const Graph &graph)
{
    return Rewriter::apply(graph, recogniseLayerNormAt);
}

} // namespace onnxinfer::passes
