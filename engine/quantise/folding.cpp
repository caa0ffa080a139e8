#include "engine/quantise/folding.h"

#include "engine/onnx/lowering.h"
#include "engine/onnx/tensor_proto.h"
#include "engine/quantise/filters.h"
#include "engine/quantise/network.h"

#include <cmath>

namespace onnxinfer::quantise {
namespace {

void widenTensor(Tensor &tensor)
{
    if (tensor.element() == DataType::Float16)
        tensor = tensor.as(DataType::Float32);
}

void widenAttributes(SourceNode &node)
{
    for (auto &[name, value] : node.attributes) {
        auto *code = name == "to" || name == "dtype" ? std::get_if<int64_t>(&value) : nullptr;
        if (code && *code == importer::onnxCodeOf(DataType::Float16))
            *code = importer::onnxCodeOf(DataType::Float32);
        if (auto *tensor = std::get_if<Tensor>(&value))
            widenTensor(*tensor);
    }
}

/// Returns the name that the nodes now know `name` by.
std::string renameInside(SourceModel &model, Editor &editor, const std::string &name)
{
    std::string inner = editor.freshName(name + "_float32");
    forEachGraph(model.graph, [&](SourceGraph &graph) {
        for (SourceNode &node : graph.nodes) {
            std::ranges::replace(node.inputs, name, inner);
            std::ranges::replace(node.outputs, name, inner);
        }
    });
    return inner;
}

/// Each channel becomes `gain` times its value, plus `offset`.
struct ChannelSteps {
    std::vector<float> gain;
    std::vector<float> offset;
};

std::optional<ChannelSteps> stepsOfNormalisation(const SourceGraph &graph, const SourceNode &node,
                                                 int64_t channels)
{
    std::vector<std::span<const float>> parts;
    for (const std::string &name : std::span(node.inputs).subspan(1)) {
        const Tensor *part = floatsNamed(graph, name);
        if (!part || part->count() != channels)
            return std::nullopt;
        parts.emplace_back(part->values<float>());
    }
    if (node.outputs.size() > 1 || attributeOr<int64_t>(node, "training_mode", 0) != 0)
        return std::nullopt;
    ChannelSteps steps;
    for (int64_t c = 0; c < channels; ++c) {
        steps.gain.push_back(parts[0][c] /
                             std::sqrt(parts[3][c] + attributeOr(node, "epsilon", 1e-5f)));
        steps.offset.push_back(parts[1][c] - parts[2][c] * steps.gain[c]);
    }
    return steps;
}

/// What `reader` does to the output of `layer`, if it treats all places alike.
std::optional<ChannelSteps> stepsAfter(const SourceGraph &graph, const Layer &layer, Slot reader)
{
    const SourceNode &node = graph.nodes[reader.node];
    if (isOneOf(node, {"BatchNormalization"}) && reader.input == 0)
        return stepsOfNormalisation(graph, node, layer.filters);
    const Tensor *constant =
        isOneOf(node, {"Add", "Mul"}) ? floatsNamed(graph, node.inputs[1 - reader.input]) : nullptr;
    if (!constant || constant->rank() > layer.spatialAxes + 2 ||
        (constant->count() != 1 && !liesAlongChannels(*constant, layer.filters, layer.spatialAxes)))
        return std::nullopt;
    ChannelSteps steps{std::vector<float>(layer.filters, 1), std::vector<float>(layer.filters)};
    for (int64_t c = 0; c < layer.filters; ++c)
        (node.type == "Mul" ? steps.gain : steps.offset)[c] =
            constant->values<float>()[c % constant->count()];
    return steps;
}

} // namespace

void widenHalves(SourceModel &model)
{
    SourceGraph &main = model.graph;
    forEachGraph(main, [&](SourceGraph &graph) {
        for (auto &[name, tensor] : graph.initializers)
            widenTensor(tensor);
        std::ranges::for_each(graph.nodes, widenAttributes);
    });

    Editor editor(model);
    const auto addCast = [&](const std::string &from, const std::string &to, DataType type) {
        main.nodes.push_back(
            editor.node("Cast", {from}, to, {{"to", int64_t{importer::onnxCodeOf(type)}}}));
    };
    for (const auto &[name, type] : main.outputs) {
        if (type.element == DataType::Float16 && Wiring(main).producer(name))
            addCast(renameInside(model, editor, name), name, DataType::Float16);
    }
    for (const auto &[name, type] : main.inputs) {
        if (type.element == DataType::Float16)
            addCast(name, renameInside(model, editor, name), DataType::Float32);
    }
    prune(main);
}

void splitFusedConvolutions(SourceModel &model)
{
    Editor editor(model);
    std::vector<SourceNode> activations;
    for (SourceNode &node : model.graph.nodes) {
        const auto type = attributeOr<std::string>(node, "activation", "");
        if (node.qualifiedType() != "com.microsoft.FusedConv" || hasInput(node, 3) || type.empty())
            continue;
        const std::string sum = editor.freshName(node.outputs[0] + "_sum");
        SourceNode &activation =
            activations.emplace_back(editor.node(type, {sum}, node.outputs[0]));
        activation.opset = 10; // The last in which a Clip's bounds are attributes.
        const auto values = attributeOr(node, "activation_params", std::vector<float>());
        if (!values.empty())
            activation.attributes[type == "Clip" ? "min" : "alpha"] = values[0];
        if (values.size() > 1)
            activation.attributes[type == "Clip" ? "max" : "beta"] = values[1];

        node.domain.clear();
        node.type = "Conv";
        node.inputs.resize(hasInput(node, 2) ? 3 : 2);
        node.outputs = {sum};
        node.attributes.erase("activation");
        node.attributes.erase("activation_params");
    }
    std::ranges::move(activations, std::back_inserter(model.graph.nodes));
}

void foldWeights(SourceModel &model)
{
    SourceGraph &graph = model.graph;
    // The nodes that need no input, with what the layers and their neighbours read as outputs.
    SourceGraph constants{.initializers = graph.initializers};
    Names computed;
    Names wanted;
    const auto isConstant = [&](const std::string &name) {
        return name.empty() || computed.contains(name) || graph.initializers.contains(name);
    };
    for (const SourceNode &node : graph.nodes) {
        if (node.subgraphs().empty() && node.outputs.size() == 1 &&
            std::ranges::all_of(node.inputs, isConstant)) {
            constants.nodes.push_back(node);
            computed.insert(node.outputs[0]);
        } else if (isOneOf(node, {"Conv", "Gemm", "MatMul", "BatchNormalization",
                                  "LayerNormalization", "Add", "Mul", "Div", "Clip", "Pad"})) {
            std::ranges::copy_if(node.inputs, std::inserter(wanted, wanted.end()),
                                 [&](const std::string &name) { return computed.contains(name); });
        }
    }
    for (const std::string &name : wanted)
        constants.outputs.push_back({name, {}});
    prune(constants);

    const importer::Stage stage = importer::lowerStage(importer::Scope(constants, nullptr), 0);
    for (const auto &[name, value] : stage.constants)
        graph.initializers[*name] = value;
    std::erase_if(graph.nodes, [&](const SourceNode &node) {
        return graph.initializers.contains(node.outputs[0]);
    });
    prune(graph);
}

void foldIntoLayers(SourceModel &model)
{
    SourceGraph &graph = model.graph;
    const Network network(graph);
    Editor editor(model);
    for (const Layer &layer : network.layers) {
        SourceNode &node = graph.nodes[layer.node];
        if (layer.isLast || node.type == "MatMul")
            continue;
        while (const auto reader = network.wiring.soleReader(node.outputs[0])) {
            const auto steps = stepsAfter(graph, layer, *reader);
            if (!steps)
                break;
            Filters filters(graph, layer);
            filters.scaleOutputs(steps->gain);
            std::ranges::transform(filters.bias, steps->offset, filters.bias.begin(), std::plus());
            filters.store(graph, editor, layer);

            // The reader now copies the result, for those who read only the old name's shape.
            SourceNode &folded = graph.nodes[reader->node];
            folded = editor.node("Identity", {folded.outputs[0]}, node.outputs[0]);
            node.outputs = folded.inputs;
        }
    }
    prune(graph);
}

} // namespace onnxinfer::quantise
