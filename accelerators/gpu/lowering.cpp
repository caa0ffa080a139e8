#include "accelerators/gpu/lowering.h"

#include "accelerators/gpu/kernel.h"
#include "engine/ops/conv.h"
#include "engine/ops/integer_conv.h"
#include "engine/ops/pool.h"
#include "engine/ops/resize.h"

namespace onnxinfer::gpu {
namespace {

bool passesValuesOn(const Node &node)
{
    return node.as<ops::Reshape>() || node.as<ops::Transpose>() || node.as<ops::Slice>() ||
           node.as<ops::Concat>() || node.as<ops::Pad>() || node.as<ops::Pool>() ||
           node.as<ops::Resize>();
}

/// Only what a convolution reads is stored as float16. That is most of the traffic, and leaves out
/// what needs range or digits: the squares of a normalisation, and a head's coordinates.
/// Bytes lose nothing by it, so they are stored that way at any precision.
std::vector<DataType> chooseStorage(const Graph &graph, const Target &target)
{
    std::vector<DataType> stored(graph.size(), DataType::Float32);
    for (NodeId id = graph.size(); id-- > 0;) {
        const Node &node = graph[id];
        const auto *conv = node.as<ops::Conv>();
        if ((target.storesHalves && conv && !conv->scales) || node.as<ops::IntegerConv>()) {
            stored[node.inputs[ops::Conv::Data]] = DataType::Float16;
        } else if (stored[id] == DataType::Float16 && passesValuesOn(node)) {
            for (const NodeId input : node.inputs)
                stored[input] = DataType::Float16;
        }
    }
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
