#include "accelerators/gpu/lowering.h"

#include "accelerators/gpu/kernel.h"
#include "engine/ops/conv.h"
#include "engine/ops/integer_conv.h"
#include "engine/passes/storage.h"

namespace onnxinfer::gpu {
namespace {

/// Bytes lose nothing in float16, so they are stored that way at any precision.
std::vector<DataType> chooseStorage(const Graph &graph, const Target &target)
{
    const auto readsHalves = [&](NodeId id) {
        const auto *conv = graph[id].as<ops::Conv>();
        return (target.storesHalves && conv && !conv->scales) || graph[id].as<ops::IntegerConv>();
    };
    std::vector<DataType> stored;
    for (const bool isNarrow : passes::chooseNarrowValues(graph, {readsHalves}))
        stored.push_back(isNarrow ? DataType::Float16 : DataType::Float32);
    return stored;
}

/// Gives the pieces of each concatenation their places in it, so that they are computed there.
std::vector<std::optional<View>> placePieces(const Graph &graph, std::span<const DataType> stored,
                                             Schedule &schedule)
{
    std::vector<std::optional<View>> places(graph.size());
    for (NodeId id = graph.size(); id-- > 0;) {
        // As in a detector's head, which flattens its maps before it joins them.
        if (const std::optional<View> &place = places[id]; place && graph[id].as<ops::Reshape>()) {
            if (const NodeId source = graph[id].inputs[0]; !places[source])
                places[source] = place->reshaped(graph[source].type.shape);
        }
        const auto *concat = graph[id].as<ops::Concat>();
        if (!concat)
            continue;
        const std::optional<View> given = places[id];
        const View whole = given ? *given : schedule.allocate(graph[id].type.shape, stored[id]);
        places[id] = whole;
        int64_t start = 0;
        for (const NodeId piece : graph[id].inputs) {
            const int64_t length = graph[piece].type.shape[concat->axis];
            if (!places[piece])
                places[piece] = whole.sliced(concat->axis, start, length);
            start += length;
        }
    }
    return places;
}

} // namespace

Lowered lower(const Graph &graph, const Target &target)
{
    Lowered lowered{Schedule(target)};
    Schedule &schedule = lowered.schedule;
    const std::vector<DataType> stored = chooseStorage(graph, target);
    const auto places = placePieces(graph, stored, schedule);

    std::vector<bool> areWeights(graph.size());
    for (const Node &node : graph.nodes) {
        if (node.as<ops::Conv>())
            areWeights[node.inputs[ops::Conv::Weights]] = true;
    }

    std::vector<View> values(graph.size());
    for (NodeId id = 0; id < graph.size(); ++id) {
        const Node &node = graph[id];
        const auto destination = [&] {
            const std::optional<View> &given = places[id];
            return given ? *given : schedule.allocate(node.type.shape, stored[id]);
        };
        schedule.begin(id);
        if (node.isComputed())
            values[id] = findKernel(node)->lower({schedule, graph, node, values, destination});
        else if (const Tensor *constant = node.constant())
            values[id] = areWeights[id]
                             ? schedule.weights(node.type, [value = *constant] { return value; },
                                                {*constant})
                             : schedule.constant(*constant);
        else
            values[id] = schedule.allocateDense(node.type);
    }

    for (const NodeId id : graph.inputs)
        lowered.inputs.push_back(values[id]);
    for (const NodeId id : graph.outputs) {
        schedule.begin(id);
        lowered.outputs.push_back(schedule.dense(values[id], graph[id].type.element));
    }
    return lowered;
}

} // namespace onnxinfer::gpu
