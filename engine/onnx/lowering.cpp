#include "engine/onnx/lowering.h"

#include "engine/onnx/operators/operators.h"

#include <unordered_map>

namespace onnxinfer::importer {
namespace {

class GraphLowering : Runtime {
public:
    explicit GraphLowering(const SourceModel &model) : model_(model) {}

    Graph run(TypeList inputs, Layout layout) &&
    {
        const SourceGraph &source = model_.graph;
        for (size_t i = 0; i < inputs.size(); ++i) {
            const std::string &name = source.inputs[i].name;
            withContext(fmt::format("the input '{}'", name),
                        [&] { define(name, addInput(inputs[i], layout)); });
        }
        for (const auto &[name, value] : source.initializers)
            define(name, graph_.constant(value));
        for (const SourceNode &node : source.nodes) {
            try {
                addNode(node);
            } catch (const Error &error) {
                problems_.add(fmt::format("{}: {}", describe(node), error.what()));
            }
        }
        problems_.raise();

        graph_.setOrigins({});
        std::vector<NodeId> outputs;
        outputs.reserve(source.outputs.size());
        for (const TensorInfo &output : source.outputs)
            outputs.push_back(asDeclared(output));
        return std::move(graph_).finish(std::move(outputs));
    }

private:
    Tensor valueOf(NodeId id) override
    {
        if (auto value = graph_.value(id))
            return std::move(*value);
        fail("an input decides a shape but depends on the data, which is not supported");
    }
    std::vector<NodeId> enter(const SourceGraph &) override { fail("subgraphs are not supported"); }
    std::vector<Tensor> iterate(const SourceGraph &, TensorList) override
    {
        fail("subgraphs are not supported");
    }

    void define(const std::string &name, NodeId id)
    {
        values_[name] = graph_.cast(id, computedAs(graph_.element(id)));
    }

    NodeId valueOf(const std::string &name) const
    {
        if (const auto value = values_.find(name); value != values_.end())
            return value->second;
        fail(
            "'{}' is an optional output of {}, which is not supported; export the model without it",
            name, describe(*withheld_.at(name)));
    }

    /// Floats may have been computed in another precision than the one declared.
    NodeId asDeclared(const TensorInfo &output)
    {
        const NodeId id = valueOf(output.name);
        const DataType computed = graph_.element(id);
        const DataType declared = output.type.element;
        require(computed == declared || (isFloat(computed) && isFloat(declared)),
                "the output '{}' is declared as {}, but comes out as {}; export the model again",
                output.name, toString(declared), toString(computed));
        return graph_.cast(id, declared);
    }

    NodeId addInput(TensorType type, Layout layout)
    {
        if (layout == Layout::Model || type.rank() != 4)
            return graph_.input(std::move(type));
        type.shape = permuted(type.shape, {0, 2, 3, 1});
        return graph_.transpose(graph_.input(std::move(type)), {0, 3, 1, 2});
    }

    void addNode(const SourceNode &node)
    {
        std::vector<std::optional<NodeId>> inputs;
        for (const std::string &name : node.inputs) {
            // Its source failed, and has said why.
            if (!name.empty() && !values_.contains(name) && !withheld_.contains(name))
                return;
            inputs.push_back(name.empty() ? std::nullopt : std::optional(valueOf(name)));
        }
        graph_.setOrigins({node.name});
        NodeContext context(graph_, *this, node, std::move(inputs));
        const Outputs outputs = findOperator(node.qualifiedType())->lower(context);
        for (size_t i = 0; i < node.outputs.size(); ++i) {
            if (i < outputs.values.size())
                define(node.outputs[i], outputs.values[i]);
            else
                withheld_[node.outputs[i]] = &node;
        }
    }

    const SourceModel &model_;
    GraphBuilder graph_;
    Problems problems_;
    std::unordered_map<std::string_view, NodeId> values_;
    /// Optional outputs that a lowering left out. They are a problem only if something reads them.
    std::unordered_map<std::string_view, const SourceNode *> withheld_;
};

} // namespace

void checkOperators(const SourceGraph &graph, Problems &problems)
{
    std::map<std::string, std::vector<const SourceNode *>> unknown;
    for (const SourceNode &node : graph.nodes) {
        if (!findOperator(node.qualifiedType()))
            unknown[node.qualifiedType()].push_back(&node);
    }
    for (const auto &[type, nodes] : unknown) {
        problems.add(fmt::format(
            "the operator {}, used by node '{}'{}, is not supported; export the model without it",
            type, nodes[0]->name,
            nodes.size() > 1 ? fmt::format(" and {} more", nodes.size() - 1) : ""));
    }
}

Graph lower(const SourceModel &model, TypeList inputs, Layout layout)
{
    return GraphLowering(model).run(inputs, layout);
}

} // namespace onnxinfer::importer
