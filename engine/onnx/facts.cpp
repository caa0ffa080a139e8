#include "engine/onnx/facts.h"

namespace onnxinfer::importer {
namespace {

using ValueNames = std::unordered_set<std::string_view>;

bool isLayerOfWeights(const SourceNode &node)
{
    return std::ranges::any_of(
        std::array{"Conv", "Gemm", "MatMul", "LSTM", "GRU"},
        [&](const char *word) { return node.type.find(word) != std::string::npos; });
}

bool meets(const std::vector<std::string> &names, const ValueNames &values)
{
    return std::ranges::any_of(names,
                               [&](const std::string &name) { return values.contains(name); });
}

void addOperators(const SourceGraph &graph, OperatorNames &operators)
{
    for (const SourceNode &node : graph.nodes) {
        operators.insert(node.type);
        for (const SourceGraph *subgraph : node.subgraphs())
            addOperators(*subgraph, operators);
    }
}

/// The shape of stored weights, which may be converted on their way. Empty for anything else.
Shape storedShape(const SourceGraph &graph, std::string_view name)
{
    for (size_t place = graph.nodes.size(); place > 0; --place) {
        const SourceNode *node = &graph.nodes[place - 1];
        if (node->outputs.empty() || node->outputs[0] != name)
            continue;
        if (const auto value = node->attributes.find("value"); node->type == "Constant") {
            const Tensor *tensor =
                value != node->attributes.end() ? std::get_if<Tensor>(&value->second) : nullptr;
            return tensor ? tensor->shape() : Shape();
        }
        const bool converts = node->type.ends_with("uantizeLinear") || node->type == "Cast" ||
                              node->type == "Identity";
        if (!converts || node->inputs.empty())
            return {};
        name = node->inputs[0];
    }
    const auto stored = graph.initializers.find(std::string(name));
    return stored != graph.initializers.end() ? stored->second.shape() : Shape();
}

/// How many channels a layer of weights puts out.
std::optional<int64_t> widthOf(const SourceGraph &graph, const SourceNode &layer)
{
    const size_t weights = layer.type.starts_with("QLinear") ? 3 : 1;
    const Shape shape =
        weights < layer.inputs.size() ? storedShape(graph, layer.inputs[weights]) : Shape();
    if (shape.size() < 2)
        return std::nullopt;
    if (layer.type.find("Conv") != std::string::npos)
        return shape[layer.type == "ConvTranspose" ? 1 : 0];
    const auto flag = layer.attributes.find("transB");
    const auto *transposed =
        flag != layer.attributes.end() ? std::get_if<int64_t>(&flag->second) : nullptr;
    return transposed && *transposed != 0 ? shape.front() : shape.back();
}

struct Reach {
    OperatorNames operators;
    /// Where it ended.
    std::vector<const SourceNode *> layers;
};

/// Follows values through `nodes`, from the side `from` of each to the side `to`, up to weights.
template <typename Iterator>
Reach reach(ValueNames values, Iterator node, const Iterator &end,
            std::vector<std::string> SourceNode::*from, std::vector<std::string> SourceNode::*to)
{
    Reach result;
    for (; node != end; ++node) {
        if (!meets((*node).*from, values) || node->type == "Shape")
            continue;
        if (isLayerOfWeights(*node)) {
            result.layers.push_back(&*node);
            continue;
        }
        result.operators.insert(node->type);
        values.insert(((*node).*to).begin(), ((*node).*to).end());
        if (to == &SourceNode::inputs)
            values.insert(node->captures.begin(), node->captures.end());
        values.erase("");
    }
    return result;
}

} // namespace

ModelFacts factsOf(const SourceModel &model)
{
    const SourceGraph &graph = model.graph;
    ModelFacts facts{model.metadata, model.producer, graph.inputs};
    addOperators(graph, facts.operators);
    if (!graph.inputs.empty())
        facts.stem = reach({graph.inputs[0].name}, graph.nodes.begin(), graph.nodes.end(),
                           &SourceNode::inputs, &SourceNode::outputs)
                         .operators;
    // Each takes a walk over the graph, and no family has more.
    constexpr size_t mostOutputs = 32;
    constexpr size_t mostLayers = 64;
    facts.heads.resize(graph.outputs.size());
    facts.headWidths.resize(graph.outputs.size());
    for (size_t i = 0; i < std::min(graph.outputs.size(), mostOutputs); ++i) {
        Reach head = reach({graph.outputs[i].name}, graph.nodes.rbegin(), graph.nodes.rend(),
                           &SourceNode::outputs, &SourceNode::inputs);
        facts.heads[i] = std::move(head.operators);
        head.layers.resize(std::min(head.layers.size(), mostLayers));
        for (const SourceNode *layer : head.layers) {
            if (const auto width = widthOf(graph, *layer))
                facts.headWidths[i].insert(*width);
        }
    }
    return facts;
}

} // namespace onnxinfer::importer
