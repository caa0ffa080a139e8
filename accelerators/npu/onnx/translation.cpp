#include "accelerators/npu/onnx/translation.h"

#include "accelerators/npu/onnx/fitting.h"
#include "accelerators/npu/onnx/unfit.h"
#include "accelerators/npu/onnx/values.h"
#include "engine/base/cache.h"
#include "engine/graph/sole_float.h"
#include "engine/onnx/model.h"
#include "engine/onnx/writer.h"
#include "engine/ops/binary.h"
#include "engine/ops/conv.h"
#include "engine/ops/movement.h"
#include "engine/ops/picking.h"
#include "engine/ops/reduce.h"
#include "engine/ops/selection.h"
#include "engine/ops/unary.h"

#include <cmath>
#include <set>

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
    const bool isTaken = (lists(profile.elements, toString(type.element)) &&
                          (type.element != Float16 || node.as<ops::Cast>())) ||
                         (type.element == Bool && profile.takes("Where")) ||
                         (type.element == Int64 && node.as<ops::TopK>() && &type == &node.type);
    if (!isTaken)
        throw Unfit(fmt::format("it works on {}", toString(type.element)));
    requireFit(type.count() > 0, "a tensor is empty");
    requireFit(type.rank() >= profile.fewestAxes, "a tensor has no axes");
    // Between such moves, fit() drops axes of length 1.
    const bool isMove = node.as<ops::Reshape>() || node.as<ops::Transpose>();
    if (type.rank() - (isMove ? std::ranges::count(type.shape, 1) : 0) > profile.mostAxes)
        throw Unfit(fmt::format("{} takes at most {} axes", profile.name, profile.mostAxes));
    if (type.rank() > 0 && std::ranges::max(type.shape) > profile.longestAxis)
        throw Unfit(fmt::format("{} takes no axis past {}", profile.name, profile.longestAxis));
}

/// Whether it is what a Quantise gave, but for moves and its zero point.
bool holdsSteps(const Graph &graph, NodeId id)
{
    const auto shifts = [&](const Node &node) {
        const auto *op = node.as<ops::Binary>();
        const auto shift = op && op->kind == ops::Binary::Kind::Add
                               ? soleFloatOf(graph[node.inputs[1]])
                               : std::nullopt;
        return shift && *shift == std::rint(*shift);
    };
    std::set<NodeId> left{id};
    while (!left.empty()) {
        const Node &node = graph[left.extract(*left.rbegin()).value()];
        const auto *conv = node.as<ops::Conv>();
        const ops::Unary *last = node.as<ops::Unary>();
        if (conv)
            last = node.inputs.size() > ops::Conv::Residual ? &conv->finalActivation
                                                            : &conv->activation;
        if (ops::picksElements(node))
            left.insert(node.inputs.begin(), node.inputs.end());
        else if (shifts(node))
            left.insert(node.inputs[0]);
        else if (!last || last->kind != ops::Unary::Kind::Quantise)
            return false;
    }
    return true;
}

void requireBytesFromRoundings(const Graph &graph, const Node &node)
{
    if (node.type.element == DataType::UInt8)
        requireFit(node.as<ops::Cast>() ? holdsSteps(graph, node.inputs[0])
                                        : ops::picksElements(node),
                   "it gives bytes that no QuantizeLinear has made");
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

Verdict judge(const Graph &graph, const Node &node, const Profile &profile)
{
    try {
        requireTaken(node.type, node, profile);
        for (const NodeId input :
             std::span(node.inputs).first(node.as<ops::Gather>() ? 1 : node.inputs.size()))
            requireTaken(graph[input].type, node, profile);
        requireFit(!profile.quantisesItself || !joinsScoresWithOthers(graph, node),
                   "one scale for all of it would round its scores to zero");
        if (profile.castsBytesOnlyAtEdges)
            requireBytesFromRoundings(graph, node);
        return {.caveat = writeGraph(alone(graph, node), profile, false).caveat};
    } catch (const Error &error) {
        return {error.what()};
    }
}

Written translate(const Graph &partition, const Profile &profile)
{
    return writeGraph(partition, profile, true);
}

void stateTypes(importer::SourceModel &model)
{
    const OnnxModel whole("partition", importer::serialiseModel(model), Limits());
    importer::SourceModel probe = whole.source();
    std::vector<TensorInfo> &values = probe.graph.outputs;
    const size_t first = values.size();
    for (const importer::SourceNode &node : model.graph.nodes) {
        if (std::ranges::count(model.graph.outputs, node.outputs[0], &TensorInfo::name) > 0)
            continue;
        const bool rounds = node.type == "QuantizeLinear";
        values.push_back({node.outputs[0], {rounds ? DataType::UInt8 : DataType::Float32, {}}});
    }
    const OnnxModel all(whole, std::move(probe));
    const Graph graph = all.toGraph(typesOf(all.inputs()), Layout::Model);
    for (size_t i = first; i < graph.outputs.size(); ++i)
        model.statedTypes[all.outputs()[i].name] = graph[graph.outputs[i]].type;
}

std::string exportName(const Graph &partition)
{
    // It changes when what was exported and compiled earlier would no longer run rightly.
    std::string structure = "form 2\n";
    for (const Node &node : partition.nodes)
        structure += fmt::format("{} {} {}\n", describe(node), node.op.name(), toString(node.type));
    return std::string(kExportPrefix) + checksumOf(structure).substr(0, 12);
}

} // namespace onnxinfer::npu
