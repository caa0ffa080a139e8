#include "engine/ops/conv.h"
#include "engine/ops/integer_conv.h"
#include "engine/passes/passes.h"
#include "engine/passes/rewriter.h"

#include <set>

namespace onnxinfer::passes {
namespace {

using ops::Conv;

/// A picture cut into blocks of `step` x `step` pixels, each pixel of which goes to its own
/// channels.
struct SpaceToDepth {
    NodeId source;
    int64_t step;
    /// For each group of C channels, its row and column in the block.
    std::vector<std::pair<int64_t, int64_t>> phases;
};

std::optional<SpaceToDepth> matchSpaceToDepth(const Rewriter &graph, NodeId id, bool isChannelsLast)
{
    const auto concat = graph.absorbable<ops::Concat>(id);
    if (!concat || concat->axis != (isChannelsLast ? 3 : 1))
        return std::nullopt;

    const int down = isChannelsLast ? 1 : 2;
    const int across = down + 1;
    SpaceToDepth found{};
    for (const NodeId part : graph[id].inputs) {
        const auto *slice = graph[part].as<ops::Slice>();
        if (!slice)
            return std::nullopt;
        if (found.phases.empty())
            found = {graph[part].inputs[0], slice->ranges[down].step};
        const Shape shape = graph.shape(found.source);
        const int64_t step = found.step;
        if (graph[part].inputs[0] != found.source || step < 2 || shape[down] % step != 0 ||
            shape[across] % step != 0)
            return std::nullopt;

        const auto &[row, column] =
            found.phases.emplace_back(slice->ranges[down].start, slice->ranges[across].start);
        ops::Slice phase = ops::Slice::whole(shape);
        phase.ranges[down] = {row, shape[down] / step, step};
        phase.ranges[across] = {column, shape[across] / step, step};
        if (slice->ranges != phase.ranges)
            return std::nullopt;
    }
    const auto distinct = std::ssize(std::set(found.phases.begin(), found.phases.end()));
    if (distinct != std::ssize(found.phases) || distinct != found.step * found.step)
        return std::nullopt;
    return found;
}

/// [M,h,w,step x step x C] -> [M,h x step,w x step,C].
NodeId spreadWeights(Rewriter &graph, NodeId weights, const SpaceToDepth &blocks)
{
    const Shape shape = graph.shape(weights);
    const int64_t step = blocks.step;
    const int64_t channels = shape[3] / (step * step);
    std::vector<NodeId> byPhase(blocks.phases.size());
    for (int64_t first = 0; const auto &[row, column] : blocks.phases) {
        byPhase[row * step + column] = graph.slice(weights, 3, first, channels);
        first += channels;
    }
    weights = graph.reshape(graph.concat(byPhase, 3),
                            {shape[0], shape[1], shape[2], step, step, channels});
    return graph.reshape(graph.transpose(weights, {0, 1, 3, 2, 4, 5}),
                         {shape[0], shape[1] * step, shape[2] * step, channels});
}

/// If the input of a layer is such blocks, gives it the whole picture and the window for that.
std::optional<SpaceToDepth> readWhole(Rewriter &graph, ops::Window &window, NodeId &data)
{
    const Axes toChannelsLast{0, 2, 3, 1};
    if (window.size() != 2 ||
        std::ranges::any_of(window, [](const auto &axis) { return axis.dilation != 1; }))
        return std::nullopt;
    const auto transpose = graph.absorbable<ops::Transpose>(data);
    if (transpose && transpose->permutation != toChannelsLast)
        return std::nullopt;
    const NodeId concat = transpose ? graph[data].inputs[0] : data;
    auto blocks = matchSpaceToDepth(graph, concat, !transpose);
    if (!blocks)
        return std::nullopt;

    for (const NodeId part : std::vector(graph[concat].inputs))
        graph.absorbOrigins(part);
    graph.absorbOrigins(concat);
    for (ops::WindowAxis &axis : window) {
        for (int64_t *length : {&axis.size, &axis.stride, &axis.padBefore, &axis.padAfter})
            *length *= blocks->step;
    }
    data = transpose ? graph.transpose(blocks->source, toChannelsLast) : blocks->source;
    return blocks;
}

std::optional<NodeId> foldIntoConv(Rewriter &graph, const Node &node)
{
    std::vector<NodeId> inputs = node.inputs;
    if (const auto *conv = node.as<Conv>();
        conv && conv->groups == 1 && graph[inputs[Conv::Weights]].constant()) {
        Conv wider = *conv;
        if (const auto blocks = readWhole(graph, wider.window, inputs[Conv::Data])) {
            inputs[Conv::Weights] = spreadWeights(graph, inputs[Conv::Weights], *blocks);
            return graph.add(std::move(wider), std::move(inputs));
        }
    }
    if (const auto *conv = node.as<ops::IntegerConv>(); conv && conv->groups == 1) {
        ops::IntegerConv wider = *conv;
        if (const auto blocks = readWhole(graph, wider.window, inputs[0])) {
            wider.weights =
                *graph[spreadWeights(graph, graph.constant(conv->weights), *blocks)].constant();
            return graph.add(std::move(wider), std::move(inputs));
        }
    }
    return std::nullopt;
}

} // namespace

Graph foldSpaceToDepth(const Graph &graph)
{
    return Rewriter::apply(graph, foldIntoConv);
}

} // namespace onnxinfer::passes
