#include "engine/ops/conv.h"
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
    bool isLinear() const { return op.activation.isIdentity() && !hasResidual(); }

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

Match fuseActivation(Rewriter &graph, Candidate conv, const ops::Unary &activation)
{
    ops::Unary &slot = conv.hasResidual() ? conv.op.finalActivation : conv.op.activation;
    if (!slot.isIdentity())
        return std::nullopt;
    slot = activation;
    return conv.commit(graph);
}

/// For a constant that is the same at every pixel.
Match fusePerChannel(Rewriter &graph, Candidate conv, Binary::Kind kind, const Tensor &constant)
{
    const bool scales = kind == Binary::Kind::Mul || kind == Binary::Kind::Div;
    const bool shifts = kind == Binary::Kind::Add || kind == Binary::Kind::Sub;
    NodeId &weights = conv.inputs[Conv::Weights];
    NodeId &bias = conv.inputs[Conv::Bias];
    if (!conv.isLinear() || constant.count() != constant.shape().back() ||
        !(shifts || (scales && graph[weights].constant())))
        return std::nullopt;
    // Scaled by infinity, weights of both signs would sum to NaN.
    const auto isUnbounded = [&](double x) {
        return !std::isfinite(kind == Binary::Kind::Div ? 1 / x : x);
    };
    if (scales && std::ranges::any_of(constant.toVector<double>(), isUnbounded))
        return std::nullopt;

    bias = graph.binary(kind, bias, graph.constant(constant.reshaped({constant.count()})));
    if (scales) {
        Shape perFilter(constant.rank(), 1);
        perFilter.front() = constant.count();
        weights = graph.binary(kind, weights, graph.constant(constant.reshaped(perFilter)));
    }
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
            return fusePerChannel(graph, *conv, kind, *constant);
        if (kind == Binary::Kind::Add && !conv->hasResidual() && graph[other].type == node.type) {
            conv->inputs.push_back(other);
            return conv->commit(graph);
        }
    }
    return std::nullopt;
}

/// Exporters from TensorFlow write "same" padding as a node of its own.
Match fusePadding(Rewriter &graph, const Node &node, Conv conv)
{
    const NodeId padded = node.inputs[Conv::Data];
    const auto *pad = graph[padded].as<ops::Pad>();
    const auto value = pad ? graph.value(graph[padded].inputs[1]) : std::nullopt;
    if (!value || value->toVector<double>()[0] != 0 ||
        pad->before.front() + pad->after.front() + pad->before.back() + pad->after.back() != 0)
        return std::nullopt;
    for (size_t i = 0; i < conv.window.size(); ++i) {
        conv.window[i].padBefore += pad->before[i + 1];
        conv.window[i].padAfter += pad->after[i + 1];
    }
    std::vector<NodeId> inputs = node.inputs;
    inputs[Conv::Data] = graph[padded].inputs[0];
    graph.absorbOrigins(padded);
    return graph.add(std::move(conv), std::move(inputs));
}

Match fuse(Rewriter &graph, const Node &node)
{
    if (const auto *conv = node.as<Conv>())
        return fusePadding(graph, node, *conv);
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
