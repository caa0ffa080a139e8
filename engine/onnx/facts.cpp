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

/// Follows values through `nodes`, from the side `from` of each to the side `to`, up to weights.
template <typename Iterator>
OperatorNames reach(ValueNames values, Iterator node, Iterator end,
                    std::vector<std::string> SourceNode::*from,
                    std::vector<std::string> SourceNode::*to)
{
    OperatorNames operators;
    for (; node != end; ++node) {
        if (!meets((*node).*from, values) || isLayerOfWeights(*node) || node->type == "Shape")
            continue;
        operators.insert(node->type);
        values.insert(((*node).*to).begin(), ((*node).*to).end());
        values.erase("");
    }
    return operators;
}

} // namespace

ModelFacts factsOf(const SourceModel &model)
{
    const SourceGraph &graph = model.graph;
    ModelFacts facts{model.metadata, model.producer, graph.inputs};
    addOperators(graph, facts.operators);
    if (!graph.inputs.empty())
        facts.stem = reach({graph.inputs[0].name}, graph.nodes.begin(), graph.nodes.end(),
                           &SourceNode::inputs, &SourceNode::outputs);
    // Each takes a walk over the graph, and no family has more.
    constexpr size_t mostOutputs = 32;
    facts.heads.resize(graph.outputs.size());
    for (size_t i = 0; i < std::min(graph.outputs.size(), mostOutputs); ++i)
        facts.heads[i] = reach({graph.outputs[i].name}, graph.nodes.rbegin(), graph.nodes.rend(),
                               &SourceNode::outputs, &SourceNode::inputs);
    return facts;
}

} // namespace onnxinfer::importer
