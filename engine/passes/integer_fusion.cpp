#include "engine/ops/integer_conv.h"
#include "engine/ops/unary_kinds.h"
#include "engine/passes/passes.h"
#include "engine/passes/rewriter.h"

#include <cmath>

namespace onnxinfer::passes {
namespace {

using ops::IntegerConv;

NodeId extend(Rewriter &graph, NodeId layer, IntegerConv extended,
              std::optional<NodeId> residual = std::nullopt)
{
    std::vector<NodeId> inputs = graph[layer].inputs;
    if (residual)
        inputs.push_back(*residual);
    graph.absorbOrigins(layer);
    return graph.add(std::move(extended), std::move(inputs));
}

/// `second` of each entry of `first`.
Tensor composed(const Tensor &first, const ops::Lookup &second)
{
    const Tensor table(first.type());
    second.evaluate({&first, 1}, table);
    return table;
}

std::optional<NodeId> absorbTable(Rewriter &graph, NodeId input, const ops::Lookup &lookup)
{
    if (const auto inner = graph.absorbable<ops::Lookup>(input)) {
        graph.absorbOrigins(input);
        return graph.add(ops::Lookup{composed(inner->table, lookup)}, graph[input].inputs);
    }
    auto conv = graph.absorbable<IntegerConv>(input);
    if (!conv)
        return std::nullopt;
    conv->table = conv->table ? composed(*conv->table, lookup) : lookup.table;
    return extend(graph, input, *conv);
}

std::optional<NodeId> absorbResidual(Rewriter &graph, const Node &sum)
{
    for (const int side : {0, 1}) {
        const NodeId layer = sum.inputs[side];
        const Node &other = graph[sum.inputs[1 - side]];
        auto conv = graph.absorbable<IntegerConv>(layer);
        const auto *lookup = other.as<ops::Lookup>();
        if (!conv || conv->rounding || conv->residual || !lookup || other.type != graph[layer].type)
            continue;
        conv->residual = lookup->coding();
        if (conv->residual)
            return extend(graph, layer, *conv, other.inputs[0]);
    }
    return std::nullopt;
}

/// For each channel of `type`, if `id` is a finite constant with a number for each or one for all.
std::optional<std::vector<float>> channelNumbers(const Rewriter &graph, NodeId id,
                                                 const TensorType &type)
{
    const auto value = graph.value(id);
    if (!value || value->rank() == 0 || value->count() != value->shape().back() ||
        (value->count() != 1 && value->count() != type.shape.back()))
        return std::nullopt;
    std::vector<float> numbers = value->toVector<float>();
    numbers.resize(type.shape.back(), float{numbers[0]});
    const bool areFinite = std::ranges::all_of(numbers, [](float x) { return std::isfinite(x); });
    return areFinite ? std::optional(numbers) : std::nullopt;
}

/// A bias or a batch normalisation that the file has apart, or a gain after a Relu.
std::optional<NodeId> absorbLinearStep(Rewriter &graph, const Node &node, bool isProduct)
{
    for (const int side : {0, 1}) {
        const NodeId layer = node.inputs[side];
        auto conv = graph.absorbable<IntegerConv>(layer);
        if (!conv || conv->rounding || conv->residual || graph[layer].type != node.type)
            continue;
        const auto numbers = channelNumbers(graph, node.inputs[1 - side], node.type);
        if (!numbers)
            continue;
        const auto step = [&](float x, float number) {
            return isProduct ? x * number : x + number;
        };
        if (ops::Unary &clamp = conv->activation; !clamp.isIdentity()) {
            const auto [number, largest] = std::ranges::minmax(*numbers);
            if (clamp.kind != ops::Unary::Kind::Clamp || clamp.alpha > clamp.beta ||
                number != largest || (isProduct && number == 0))
                continue;
            const auto [lowest, highest] =
                std::ranges::minmax({step(clamp.alpha, number), step(clamp.beta, number)});
            clamp = {clamp.kind, lowest, highest};
        }
        const auto stepped = [&](const Tensor &terms) {
            Tensor result(terms.type());
            std::ranges::transform(terms.values<float>(), *numbers, result.values<float>().begin(),
                                   step);
            return result;
        };
        conv->offsets = stepped(conv->offsets);
        if (isProduct)
            conv->scales = stepped(conv->scales);
        return extend(graph, layer, *conv);
    }
    return std::nullopt;
}

/// The channelNumbers() of the second input of a node of this kind.
std::optional<std::vector<float>> channelOperand(const Rewriter &graph, NodeId id,
                                                 ops::Binary::Kind kind)
{
    const auto op = graph.absorbable<ops::Binary>(id);
    const Node &node = graph[id];
    return op && op->kind == kind && graph[node.inputs[0]].type == node.type
               ? channelNumbers(graph, node.inputs[1], node.type)
               : std::nullopt;
}

/// round(layer / steps) + zeros, as NNCF has it before a depthwise layer.
std::optional<NodeId> absorbChannelSteps(Rewriter &graph, NodeId sum, const ops::Rounding &rounding)
{
    const auto zeros = channelOperand(graph, sum, ops::Binary::Kind::Add);
    if (!zeros || rounding.step != 1)
        return std::nullopt;
    const NodeId rounded = graph[sum].inputs[0];
    if (graph.absorbable<ops::Unary>(rounded) != ops::Unary{ops::Unary::Kind::Round})
        return std::nullopt;
    const NodeId quotient = graph[rounded].inputs[0];
    auto terms = channelOperand(graph, quotient, ops::Binary::Kind::Div);
    auto conv = terms ? graph.absorbable<IntegerConv>(graph[quotient].inputs[0]) : std::nullopt;
    const auto isWhole = [](float zero) { return zero == std::rint(zero); };
    if (!terms || !conv || conv->residual || !std::ranges::all_of(*zeros, isWhole))
        return std::nullopt;
    for (float &term : *terms)
        term = 1 / term;
    if (!std::ranges::all_of(*terms, [](float factor) { return std::isnormal(factor); }))
        return std::nullopt;
    terms->insert(terms->end(), zeros->begin(), zeros->end());
    conv->rescaling = Tensor::of({2, std::ssize(*zeros)}, *terms);
    conv->rounding = rounding;
    return extend(graph, graph[quotient].inputs[0], *conv);
}

std::optional<NodeId> absorbIntoLayer(Rewriter &graph, const Node &node)
{
    if (const auto *lookup = node.as<ops::Lookup>(); lookup && node.type.element == DataType::UInt8)
        return absorbTable(graph, node.inputs[0], *lookup);
    if (const auto *op = node.as<ops::Binary>()) {
        if (op->kind == ops::Binary::Kind::Mul)
            return absorbLinearStep(graph, node, true);
        if (op->kind != ops::Binary::Kind::Add)
            return std::nullopt;
        const auto withBias = absorbLinearStep(graph, node, false);
        return withBias ? withBias : absorbResidual(graph, node);
    }

    const auto *toBytes = node.as<ops::ToBytes>();
    const auto *function = node.as<ops::Unary>();
    auto conv = toBytes || function ? graph.absorbable<IntegerConv>(node.inputs[0]) : std::nullopt;
    if (!conv)
        return toBytes ? absorbChannelSteps(graph, node.inputs[0], toBytes->rounding)
                       : std::nullopt;
    if (toBytes)
        conv->rounding = toBytes->rounding;
    // A device that lacks such a function would have to refuse the convolution with it.
    else if (conv->isLinear() && !ops::isTrigonometric(*function))
        conv->activation = *function;
    else
        return std::nullopt;
    return extend(graph, node.inputs[0], *conv);
}

} // namespace

Graph fuseIntoIntegerLayers(const Graph &graph)
{
    return Rewriter::apply(graph, absorbIntoLayer);
}

} // namespace onnxinfer::passes
