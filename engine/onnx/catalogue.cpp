#include "engine/onnx/catalogue.h"

#include "engine/onnx/operators/operators.h"

#include <fmt/format.h>

namespace onnxinfer::importer {
namespace {

using NodesByType = std::map<std::string, std::vector<const SourceNode *>>;

void findUnknown(const SourceGraph &graph, NodesByType &unknown)
{
    for (const SourceNode &node : graph.nodes) {
        if (!findOperator(node.qualifiedType()))
            unknown[node.qualifiedType()].push_back(&node);
        for (const SourceGraph *subgraph : node.subgraphs())
            findUnknown(*subgraph, unknown);
    }
}

std::string_view remedyFor(const SourceNode &node)
{
    const auto mentions = [&](std::string_view word) {
        return node.type.find(word) != std::string::npos;
    };
    if (node.domain == "com.microsoft.nchwc")
        return "ONNX Runtime has tuned this file for one processor, so use the original";
    if (node.domain.ends_with("training"))
        return "it is for training, so export the model for inference";
    if (node.type.ends_with("_TRT") || node.domain.starts_with("TRT"))
        return "it is a TensorRT plugin, so export the model for ONNX Runtime";
    if (node.type == "ATen" || node.domain.starts_with("org.pytorch"))
        return "PyTorch could not export it, so try a newer opset";
    if (!node.domain.empty())
        return "export the model with ONNX's own operators";
    if (mentions("Sequence") || mentions("Optional"))
        return "export the model with plain tensors in place of sequences and optionals";
    if (mentions("Random") || node.type == "Bernoulli" || node.type == "Multinomial")
        return "export the model with its random numbers as an input";
    return "export the model without it";
}

std::string quotedNames(std::span<const SourceNode *const> nodes)
{
    constexpr size_t most = 8;
    std::string text = nodes.size() > 1 ? "nodes" : "node";
    for (size_t i = 0; i < std::min(nodes.size(), most); ++i)
        text += fmt::format("{} '{}'", i > 0 ? "," : "", nodes[i]->name);
    return nodes.size() > most ? fmt::format("{} and {} more", text, nodes.size() - most) : text;
}

} // namespace

void checkOperators(const SourceGraph &graph, Problems &problems)
{
    NodesByType unknown;
    findUnknown(graph, unknown);
    for (const auto &[type, nodes] : unknown) {
        problems.add(fmt::format("the operator {}, used by {}, is not supported; {}", type,
                                 quotedNames(nodes), remedyFor(*nodes[0])));
    }
}

std::string describeOperators()
{
    std::map<std::string_view, std::vector<std::string>> groups;
    std::map<std::string_view, std::string_view> notes;
    size_t count = 0;
    for (const OperatorGroup &group : operatorGroups()) {
        for (const OperatorRow &row : group.rows) {
            groups[group.title].push_back(
                fmt::format("{}{}", row.type, row.sizedByData ? "†" : ""));
            if (!row.note.empty())
                notes[row.type] = row.note;
            ++count;
        }
    }

    std::string text = fmt::format(
        "# Operators\n\n"
        "<!-- Written by `onnxinfer operators`; the tables are in engine/onnx/operators. -->\n\n"
        "These {} operators run in every opset from 1 to {}, each with that opset's meaning. Any "
        "other is\nrefused by name. A † marks one that is [sized in each run]"
        "(models.md#shapes).\n\n| Kind | Operators |\n|---|---|\n",
        count, kNewestOpset);
    for (auto &[title, types] : groups) {
        std::ranges::sort(types);
        text += fmt::format("| {} | {} |\n", title, fmt::join(types, ", "));
    }
    text += "\n## Notes\n\n| Operator | Note |\n|---|---|\n";
    for (const auto &[type, note] : notes)
        text += fmt::format("| {} | {} |\n", type, note);
    return text;
}

} // namespace onnxinfer::importer
