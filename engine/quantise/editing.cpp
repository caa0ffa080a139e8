#include "engine/quantise/editing.h"

#include "engine/onnx/topology.h"

namespace onnxinfer::quantise {
namespace {

SourceGraph copyOfGraph(const SourceGraph &graph)
{
    SourceGraph copy{graph.inputs, graph.outputs, graph.initializers, graph.nodes};
    for (SourceNode &node : copy.nodes) {
        for (auto &[name, value] : node.attributes) {
            if (auto *subgraph = std::get_if<importer::Subgraph>(&value))
                *subgraph = std::make_shared<SourceGraph>(copyOfGraph(**subgraph));
        }
    }
    return copy;
}

} // namespace

SourceModel copyOf(const SourceModel &model)
{
    return {model.opset, model.metadata, model.producer, copyOfGraph(model.graph), model.inputs};
}

void prune(SourceGraph &graph)
{
    importer::Problems problems;
    importer::sortNodes(graph, problems);
    problems.raise();

    std::unordered_set<std::string_view> read;
    for (const SourceNode &node : graph.nodes) {
        read.insert(node.inputs.begin(), node.inputs.end());
        read.insert(node.captures.begin(), node.captures.end());
    }
    for (const TensorInfo &output : graph.outputs)
        read.insert(output.name);
    std::erase_if(graph.initializers,
                  [&](const auto &entry) { return !read.contains(entry.first); });
}

void forEachGraph(SourceGraph &graph, const std::function<void(SourceGraph &)> &visit)
{
    visit(graph);
    for (const SourceNode &node : graph.nodes) {
        for (SourceGraph *subgraph : node.subgraphs())
            forEachGraph(*subgraph, visit);
    }
}

bool isOneOf(const SourceNode &node, std::initializer_list<std::string_view> types)
{
    return node.domain.empty() && std::ranges::find(types, node.type) != types.end();
}

Wiring::Wiring(const SourceGraph &graph)
{
    for (size_t place = 0; place < graph.nodes.size(); ++place) {
        const SourceNode &node = graph.nodes[place];
        for (const std::string &output : node.outputs)
            producers_[output] = place;
        escaping_.insert(node.captures.begin(), node.captures.end());
        if (isOneOf(node, {"Shape", "Size"}))
            continue;
        for (size_t input = 0; input < node.inputs.size(); ++input)
            readers_[node.inputs[input]].push_back({place, input});
    }
    for (const TensorInfo &output : graph.outputs)
        escaping_.insert(output.name);
    producers_.erase("");
    readers_.erase("");
}

std::optional<size_t> Wiring::producer(const std::string &value) const
{
    const auto found = producers_.find(value);
    return found != producers_.end() ? std::optional(found->second) : std::nullopt;
}

std::span<const Slot> Wiring::readers(const std::string &value) const
{
    const auto found = readers_.find(value);
    return found != readers_.end() ? std::span(found->second) : std::span<const Slot>();
}

std::optional<Slot> Wiring::soleReader(const std::string &value) const
{
    const std::span all = readers(value);
    return all.size() == 1 && !escapes(value) ? std::optional(all[0]) : std::nullopt;
}

const Tensor *floatsNamed(const SourceGraph &graph, const std::string &name)
{
    const auto found = graph.initializers.find(name);
    return found != graph.initializers.end() && found->second.element() == DataType::Float32
               ? &found->second
               : nullptr;
}

Editor::Editor(SourceModel &model) : model_(model)
{
    forEachGraph(model.graph, [&](const SourceGraph &graph) {
        for (const TensorInfo &input : graph.inputs)
            taken_.insert(input.name);
        for (const auto &[name, value] : graph.initializers)
            taken_.insert(name);
        for (const SourceNode &node : graph.nodes)
            taken_.insert(node.outputs.begin(), node.outputs.end());
    });
}

std::string Editor::freshName(const std::string &wanted)
{
    std::string name = wanted;
    for (int number = 2; !taken_.insert(name).second; ++number)
        name = fmt::format("{}_{}", wanted, number);
    return name;
}

std::string Editor::addConstant(const std::string &name, Tensor value)
{
    return model_.graph.initializers.emplace(freshName(name), std::move(value)).first->first;
}

SourceNode Editor::node(std::string type, std::vector<std::string> inputs,
                        const std::string &output, importer::Attributes attributes)
{
    return {.name = fmt::format("{}/{}", output, type),
            .type = std::move(type),
            .opset = model_.opset,
            .inputs = std::move(inputs),
            .outputs = {output},
            .attributes = std::move(attributes)};
}

} // namespace onnxinfer::quantise
