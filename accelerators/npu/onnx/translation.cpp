#include "accelerators/npu/onnx/translation.h"

#include "accelerators/npu/onnx/fitting.h"
#include "accelerators/npu/onnx/unfit.h"
#include "accelerators/npu/onnx/values.h"
#include "engine/base/cache.h"
#include "engine/ops/conv.h"
#include "engine/ops/movement.h"
#include "engine/ops/reduce.h"
#include "engine/ops/selection.h"
#include "engine/ops/unary.h"

namespace onnxinfer::npu {
namespace {

Written writeGraph(const Graph &partition, const Profile &profile, bool withWeights)
{
    const Graph graph = fit(partition, profile);
    Emitter onnx(profile, withWeights);
    Values values(graph, onnx);
    for (NodeId id = 0; id < graph.size(); ++id) {
        if (graph[id].isComputed())
            values.write(id);
    }
    for (const NodeId id : graph.outputs)
        onnx.output(values.nameOf(id), graph[id].type);
    return std::move(onnx).finish();
}

void requireTaken(const TensorType &type, const Node &node, const Profile &profile)
{
    using enum DataType;
    const bool isTaken = type.element == Float32 || type.element == UInt8 || type.element == Int8 ||
                         (type.element == Bool && profile.takes("Where")) ||
                         (type.element == Float16 && node.as<ops::Cast>()) ||
                         (type.element == Int64 && node.as<ops::TopK>() && &type == &node.type);
    if (!isTaken)
        throw Unfit(fmt::format("it works on {}", toString(type.element)));
    requireFit(type.count() > 0, "a tensor is empty");
    // Between such moves, fit() drops axes of length 1.
    const bool isMove = node.as<ops::Reshape>() || node.as<ops::Transpose>();
    if (type.rank() - (isMove ? std::ranges::count(type.shape, 1) : 0) > profile.mostAxes)
        throw Unfit(fmt::format("{} takes at most {} axes", profile.name, profile.mostAxes));
    if (type.rank() > 0 && std::ranges::max(type.shape) > profile.longestAxis)
        throw Unfit(fmt::format("{} takes no axis past {}", profile.name, profile.longestAxis));
}

bool isProbability(const Graph &graph, NodeId id)
{
    while (graph[id].as<ops::Reshape>() || graph[id].as<ops::Transpose>())
        id = graph[id].inputs[0];
    const auto *conv = graph[id].as<ops::Conv>();
    const ops::Unary *function = conv ? &conv->activation : graph[id].as<ops::Unary>();
    return graph[id].as<ops::Softmax>() ||
           (function && function->kind == ops::Unary::Kind::Sigmoid);
}

/// As the last step of YOLO's head does.
bool joinsScoresWithOthers(const Graph &graph, const Node &node)
{
    const auto scores =
        std::ranges::count_if(node.inputs, [&](NodeId id) { return isProbability(graph, id); });
    return node.as<ops::Concat>() && scores > 0 && scores < std::ssize(node.inputs);
}

Graph alone(const Graph &graph, Node node)
{
    Graph single;
    for (NodeId &input : node.inputs) {
        const Node &source = graph[input];
        input = single.size();
        if (!source.constant())
            single.inputs.push_back(input);
        single.nodes.push_back(source.constant() ? source
                                                 : Node{ops::Input{source.type}, {}, source.type});
    }
    single.outputs = {single.size()};
    single.nodes.push_back(std::move(node));
    return single;
}

} // namespace

std::optional<std::string> refusal(const Graph &graph, const Node &node, const Profile &profile)
{
    try {
        requireTaken(node.type, node, profile);
        for (const NodeId input :
             std::span(node.inputs).first(node.as<ops::Gather>() ? 1 : node.inputs.size()))
            requireTaken(graph[input].type, node, profile);
        requireFit(!profile.quantisesItself || !joinsScoresWithOthers(graph, node),
                   "one scale for all of it would round its scores to zero");
        writeGraph(alone(graph, node), profile, false);
        return std::nullopt;
    } catch (const Error &error) {
        return error.what();
    }
}

Written translate(const Graph &partition, const Profile &profile)
{
    return writeGraph(partition, profile, true);
}

std::string exportName(const Graph &partition)
{
    std::string structure;
    for (const Node &node : partition.nodes)
        structure += fmt::format("{} {} {}\n", describe(node), node.op.name(), toString(node.type));
    return "partition-" + checksumOf(structure).substr(0, 12);
}

} // namespace onnxinfer::npu
