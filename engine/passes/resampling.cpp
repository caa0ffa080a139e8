#include "engine/ops/conv.h"
#include "engine/ops/pool.h"
#include "engine/ops/resize.h"
#include "engine/passes/passes.h"
#include "engine/passes/rewriter.h"

#include <utility>

namespace onnxinfer::passes {
namespace {

using ops::Conv;

/// The same linear function of each pixel, before any activation. Quantised sums must not be split.
bool mixesChannelsAlone(const Rewriter &graph, const Node &node)
{
    const auto *conv = node.as<Conv>();
    if (!conv || !conv->isPointwise() || conv->groups != 1 || conv->scales ||
        conv->activation.kind == ops::Unary::Kind::Quantise ||
        node.inputs.size() > Conv::Residual || node.type.element != DataType::Float32)
        return false;
    const Tensor *weights = graph[node.inputs[Conv::Weights]].constant();
    return weights && !ops::areWholeNumbers(*weights);
}

/// By repeating pixels, to at least twice as many.
std::optional<ops::Resize> enlargement(const Rewriter &graph, NodeId id)
{
    auto resize = graph.absorbable<ops::Resize>(id);
    if (!resize || resize->interpolates())
        return std::nullopt;
    const TensorType &small = graph[graph[id].inputs[0]].type;
    const bool fits = !resize->changes(small.rank() - 1, small.shape.back()) &&
                      graph[id].type.count() >= 2 * small.count();
    return fits ? resize : std::nullopt;
}

/// The one pixel that a value repeats everywhere, as after a global pool.
std::optional<NodeId> repeatedPixel(Rewriter &graph, NodeId id)
{
    const auto transpose = graph.absorbable<ops::Transpose>(id);
    const NodeId repeated = transpose ? graph[id].inputs[0] : id;
    if (!graph.absorbable<ops::Broadcast>(repeated))
        return std::nullopt;
    NodeId pixel = graph[repeated].inputs[0];
    if (transpose)
        pixel = graph.transpose(pixel, transpose->permutation);
    const int64_t channels = graph.shape(id).back();
    return graph.shape(pixel).back() == channels && graph[pixel].type.count() == channels
               ? std::optional(pixel)
               : std::nullopt;
}

/// conv(concat(enlarge(a), b)) = enlarge(conv(a)) + conv(b), as in the neck of most detectors.
std::optional<NodeId> convolveBeforeEnlarging(Rewriter &graph, const Node &node)
{
    const NodeId data = node.inputs[Conv::Data];
    const auto concat = graph.absorbable<ops::Concat>(data);
    const int last = node.type.rank() - 1;
    if (!concat || concat->axis != last || graph[data].inputs.size() < 2)
        return std::nullopt;
    std::vector<NodeId> parts = graph[data].inputs;
    const bool comesFirst =
        enlargement(graph, parts.front()) || repeatedPixel(graph, parts.front());
    const NodeId enlarged = comesFirst ? parts.front() : parts.back();
    auto resize = enlargement(graph, enlarged);
    const auto small = resize ? graph[enlarged].inputs[0] : repeatedPixel(graph, enlarged);
    const int64_t channels = graph.shape(enlarged).back();
    const int64_t others = graph.shape(data).back() - channels;
    if (!small || channels < node.type.shape.back() || others == 0)
        return std::nullopt;
    parts.erase(comesFirst ? parts.begin() : parts.end() - 1);

    graph.absorbOrigins(data);
    graph.absorbOrigins(enlarged);
    const NodeId weights = node.inputs[Conv::Weights];
    const NodeId bias = node.inputs[Conv::Bias];
    Conv conv = *node.as<Conv>();
    const NodeId coarse =
        graph.add(Conv{conv.window},
                  {*small, graph.slice(weights, last, comesFirst ? 0 : others, channels), bias});
    if (resize)
        resize->axes.back().length = node.type.shape.back();
    const NodeId fine =
        resize ? graph.add(*resize, {coarse}) : graph.broadcast(coarse, node.type.shape);
    conv.finalActivation = std::exchange(conv.activation, {});
    return graph.add(conv, {graph.concat(parts, last),
                            graph.slice(weights, last, comesFirst ? channels : 0, others),
                            graph.constant(Tensor(graph[bias].type)), fine});
}

/// average(conv(x)) = conv(average(x)), as between DenseNet's blocks.
std::optional<NodeId> averageBeforeConvolving(Rewriter &graph, const Node &node,
                                              const ops::Pool &pool)
{
    const NodeId id = node.inputs[0];
    const auto conv = graph.absorbable<Conv>(id);
    if (pool.kind != ops::Pool::Kind::Average || !conv || !mixesChannelsAlone(graph, graph[id]) ||
        !conv->activation.isIdentity() || 2 * node.type.count() > graph[id].type.count() ||
        std::ranges::any_of(pool.window,
                            [](auto &axis) { return axis.padBefore + axis.padAfter > 0; }))
        return std::nullopt;
    std::vector<NodeId> inputs = graph[id].inputs;
    graph.absorbOrigins(id);
    inputs[Conv::Data] = graph.add(pool, {inputs[Conv::Data]});
    return graph.add(*conv, std::move(inputs));
}

} // namespace

Graph convolveWhereSmaller(const Graph &graph)
{
    return Rewriter::apply(
        graph, [](Rewriter &rewriter, const Node &node) -> std::optional<NodeId> {
            if (const auto *pool = node.as<ops::Pool>())
                return averageBeforeConvolving(rewriter, node, *pool);
            return mixesChannelsAlone(rewriter, node) ? convolveBeforeEnlarging(rewriter, node)
                                                      : std::nullopt;
        });
}

} // namespace onnxinfer::passes
