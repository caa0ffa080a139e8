#include "engine/onnx/signatures.h"

namespace onnxinfer::importer {
namespace {

constexpr size_t kMany = SIZE_MAX;

struct OperatorSignature {
    std::string_view type;
    int sinceOpset;
    size_t mostInputs;
    size_t mostOutputs;
    /// With spaces between them.
    std::string_view attributes;

    bool hasAttribute(std::string_view name) const
    {
        for (std::string_view rest = attributes; !rest.empty();) {
            const std::string_view word = rest.substr(0, rest.find(' '));
            if (word == name)
                return true;
            rest.remove_prefix(std::min(word.size() + 1, rest.size()));
        }
        return false;
    }
};

/// By type, then by opset.
constexpr OperatorSignature kOperatorSignatures[] = {
#include "engine/onnx/signatures.inc"
};

/// Null where there is no telling.
const OperatorSignature *signatureOf(const SourceNode &node)
{
    if (!node.domain.empty() || node.opset > kNewestOpset)
        return nullptr;
    const OperatorSignature *inForce = nullptr;
    for (const OperatorSignature &version :
         std::ranges::equal_range(kOperatorSignatures, node.type, {}, &OperatorSignature::type)) {
        if (version.sinceOpset <= node.opset)
            inForce = &version;
    }
    return inForce;
}

size_t countToLastNamed(std::span<const std::string> names)
{
    while (!names.empty() && names.back().empty())
        names = names.first(names.size() - 1);
    return names.size();
}

void checkSignature(const SourceNode &node, const OperatorSignature &signature, Problems &problems)
{
    const auto report = [&](const std::string &excess) {
        problems.add(fmt::format("{}: it has {}, which {} does not have in opset {}; export the "
                                 "model again, and do not change its opset by hand",
                                 describe(node), excess, node.type, node.opset));
    };
    for (const auto &[name, value] : node.attributes) {
        const bool isMereHint = name.starts_with("__") || name == "consumed_inputs";
        if (!isMereHint && !signature.hasAttribute(name))
            report(fmt::format("the attribute '{}'", name));
    }
    if (const size_t count = countToLastNamed(node.inputs); count > signature.mostInputs)
        report(fmt::format("an input number {}", count));
    if (const size_t count = countToLastNamed(node.outputs); count > signature.mostOutputs)
        report(fmt::format("an output number {}", count));
}

} // namespace

void checkSignatures(const SourceGraph &graph, Problems &problems)
{
    for (const SourceNode &node : graph.nodes) {
        if (const OperatorSignature *signature = signatureOf(node))
            checkSignature(node, *signature, problems);
        for (const SourceGraph *subgraph : node.subgraphs())
            checkSignatures(*subgraph, problems);
    }
}

} // namespace onnxinfer::importer
