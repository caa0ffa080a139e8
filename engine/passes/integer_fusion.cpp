#include "engine/ops/integer_conv.h"
#include "engine/ops/unary_kinds.h"
#include "engine/passes/passes.h"
#include "engine/passes/rewriter.h"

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
        if (!conv || conv->residual || !lookup || other.type != graph[layer].type)
            continue;
        conv->residual = lookup->coding();
        if (conv->residual)
            return extend(graph, layer, *conv, other.inputs[0]);
    }
    return std::nullopt;
}

std::optional<NodeId> absorbIntoLayer(Rewriter &graph, const Node &node)
{
    if (const auto *lookup = node.as<ops::Lookup>(); lookup && node.type.element == DataType::UInt8)
        return absorbTable(graph, node.inputs[0], *lookup);
    if (const auto *op = node.as<ops::Binary>(); op && op->kind == ops::Binary::Kind::Add)
        return absorbResidual(graph, node);

    const auto *toBytes = node.as<ops::ToBytes>();
    const auto *function = node.as<ops::Unary>();
    auto conv = toBytes || function ? graph.absorbable<IntegerConv>(node.inputs[0]) : std::nullopt;
    if (!conv)
        return std::nullopt;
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
