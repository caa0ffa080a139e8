#include "engine/ops/conv.h"
#include "engine/ops/unary_kinds.h"
#include "engine/passes/passes.h"
#include "engine/passes/rewriter.h"

#include <cmath>

namespace onnxinfer::passes {
namespace {

using ops::Binary;
using ops::Conv;
using Match = std::optional<NodeId>;

/// A convolution that its one reader may extend and put in its own place.
struct Candidate {
    NodeId id;
    Conv op;
    std::vector<NodeId> inputs;

    bool hasResidual() const { return inputs.size() > Conv::Residual; }
    bool isLinear() const { return !op.scales && op.activation.isIdentity() && !hasResidual(); }

    NodeId commit(Rewriter &graph) const
    {
        graph.absorbOrigins(id);
        return graph.add(op, inputs);
    }
};

std::optional<Candidate> candidate(const Rewriter &graph, NodeId id)
{
    const auto conv = graph.absorbable<Conv>(id);
    if (!conv)
        return std::nullopt;
    return Candidate{id, *conv, graph[id].inputs};
}

/// As a quantised operator's are, whose sums must stay exact.
bool hasWholeWeights(const Rewriter &graph, const Candidate &conv)
{
    const Tensor *weights = graph[conv.inputs[Conv::Weights]].constant();
    return weights && ops::areWholeNumbers(*weights);
}

/// For a constant that is the same at every pixel. False if it cannot be done.
bool absorbPerChannel(Rewriter &graph, Candidate &conv, Binary::Kind kind, const Tensor &constant)
{
    const bool scales = kind == Binary::Kind::Mul || kind == Binary::Kind::Div;
    const bool shifts = kind == Binary::Kind::Add || kind == Binary::Kind::Sub;
    NodeId &weights = conv.inputs[Conv::Weights];
    NodeId &bias = conv.inputs[Conv::Bias];
    if (!conv.isLinear() || constant.count() != constant.shape().back() ||
        !(shifts || (scales && graph[weights].constant())))
        return false;
    // Scaled by infinity, weights of both signs would sum to NaN.
    const auto isUnbounded = [&](double x) {
        return !std::isfinite(kind == Binary::Kind::Div ? 1 / x : x);
    };
    if (scales && std::ranges::any_of(constant.toVector<double>(), isUnbounded))
        return false;

    const NodeId values = graph.constant(constant.reshaped({constant.count()}));
    if (scales && hasWholeWeights(graph, conv)) {
        if (kind == Binary::Kind::Mul)
            conv.op.scales = graph.value(graph.broadcast(values, graph.shape(bias)));
        return conv.op.scales.has_value();
    }
    bias = graph.binary(kind, bias, values);
    if (scales) {
        Shape perFilter(graph.rank(weights), 1);
        perFilter.front() = constant.count();
        weights = graph.binary(kind, weights, graph.reshape(values, perFilter));
    }
    return true;
}

Match fuseActivation(Rewriter &graph, Candidate conv, ops::Unary activation)
{
    ops::Unary &slot = conv.hasResidual() ? conv.op.finalActivation : conv.op.activation;
    // A device that lacks such a function would have to refuse the convolution with it.
    if (!slot.isIdentity() || ops::isTrigonometric(activation))
        return std::nullopt;
    if (activation.kind == ops::Unary::Kind::Quantise && activation.gamma != 1) {
        const Tensor step = Tensor::of<float>({1}, {activation.gamma});
        if (absorbPerChannel(graph, conv, Binary::Kind::Div, step.as(graph.element(conv.id))))
            activation.gamma = 1;
    }
    slot = activation;
    return conv.commit(graph);
}

Match fuseBinary(Rewriter &graph, const Node &node, Binary::Kind kind)
{
    const bool commutes = kind == Binary::Kind::Add || kind == Binary::Kind::Mul;
    for (int side = 0; side < (commutes ? 2 : 1); ++side) {
        auto conv = candidate(graph, node.inputs[side]);
        const NodeId other = node.inputs[1 - side];
        if (!conv || graph[conv->id].type != node.type)
            continue;
        if (const auto constant = graph.value(other))
            return absorbPerChannel(graph, *conv, kind, *constant) ? Match(conv->commit(graph))
                                                                   : std::nullopt;
        if (kind == Binary::Kind::Add && !conv->hasResidual() && graph[other].type == node.type) {
            conv->inputs.push_back(other);
            return conv->commit(graph);
        }
    }
    return std::nullopt;
}

/// Exporters from TensorFlow write "same" padding as a node of its own.
void absorbPadding(Rewriter &graph, Conv &conv, NodeId &data)
{
    const auto *pad = graph[data].as<ops::Pad>();
    const auto value = pad ? graph.value(graph[data].inputs[1]) : std::nullopt;
    if (!value || value->toVector<double>()[0] != 0 ||
        pad->before.front() + pad->after.front() + pad->before.back() + pad->after.back() != 0)
        return;
    for (size_t i = 0; i < conv.window.size(); ++i) {
        conv.window[i].padBefore += pad->before[i + 1];
        conv.window[i].padAfter += pad->after[i + 1];
    }
    graph.absorbOrigins(data);
    data = graph[data].inputs[0];
}

/// A product with one number, which is what dequantising comes down to.
void absorbInputScale(Rewriter &graph, NodeId &data, NodeId &weights)
{
    const auto *product = graph[data].as<Binary>();
    if (!product || product->kind != Binary::Kind::Mul || !graph[weights].constant())
        return;
    const NodeId factor = graph[data].inputs[1];
    if (!std::isnormal(graph.number(factor).value_or(0)))
        return;
    weights = graph.binary(Binary::Kind::Mul, weights, factor);
    graph.absorbOrigins(data);
    data = graph[data].inputs[0];
}

NodeId fuseInput(Rewriter &graph, Conv conv, std::vector<NodeId> inputs)
{
    absorbPadding(graph, conv, inputs[Conv::Data]);
    absorbInputScale(graph, inputs[Conv::Data], inputs[Conv::Weights]);
    return graph.add(std::move(conv), std::move(inputs));
}

Match fuse(Rewriter &graph, const Node &node)
{
    if (const auto *conv = node.as<Conv>())
        return fuseInput(graph, *conv, node.inputs);
    if (const auto *binary = node.as<Binary>())
        return fuseBinary(graph, node, binary->kind);
    if (const auto *activation = node.as<ops::Unary>()) {
        if (const auto conv = candidate(graph, node.inputs[0]))
            return fuseActivation(graph, *conv, *activation);
    }
    return std::nullopt;
}

} // namespace

Graph fuseIntoConvolutions(const Graph &graph)
{
    return Rewriter::apply(graph, fuse);
}

} // namespace onnxinfer::passes
