#include "engine/onnx/operators/operators.h"

namespace onnxinfer::importer {

#define GROUP(table, title) OperatorTable table();
#include "engine/onnx/operators/groups.inc"
#undef GROUP

const std::vector<OperatorGroup> &operatorGroups()
{
    static const std::vector<OperatorGroup> groups{
#define GROUP(table, title) {title, table()},
#include "engine/onnx/operators/groups.inc"
#undef GROUP
    };
    return groups;
}

const OperatorRow *findOperator(std::string_view qualifiedType)
{
    static const auto rows = [] {
        std::unordered_map<std::string_view, const OperatorRow *> all;
        for (const OperatorGroup &group : operatorGroups()) {
            for (const OperatorRow &row : group.rows)
                all.emplace(row.type, &row);
        }
        return all;
    }();
    const auto found = rows.find(qualifiedType);
    return found != rows.end() ? found->second : nullptr;
}

std::vector<Expression> lowerAs(const NodeContext &node, std::string_view qualifiedType,
                                const std::vector<std::optional<Expression>> &inputs,
                                Attributes attributes, size_t outputCount)
{
    const SourceNode source{.outputs = std::vector<std::string>(outputCount, "result"),
                            .attributes = std::move(attributes)};
    std::vector<std::optional<NodeId>> ids;
    ids.reserve(inputs.size());
    for (const std::optional<Expression> &input : inputs)
        ids.push_back(input ? std::optional(input->id()) : std::nullopt);
    NodeContext inner(node.graph, node.runtime, source, std::move(ids));

    const Outputs outputs = findOperator(qualifiedType)->lower(inner);
    std::vector<Expression> results;
    results.reserve(outputs.values.size());
    for (const NodeId id : outputs.values)
        results.emplace_back(node.graph, id);
    return results;
}

} // namespace onnxinfer::importer
