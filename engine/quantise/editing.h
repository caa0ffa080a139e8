// Reading and changing a file's graph in its own terms, which other runtimes must understand too.
#pragma once

#include "engine/onnx/source.h"

#include <functional>
#include <set>

namespace onnxinfer::quantise {

using importer::SourceGraph;
using importer::SourceModel;
using importer::SourceNode;

using Names = std::set<std::string, std::less<>>;
using Shapes = std::map<std::string, Shape, std::less<>>;

/// It shares the weights, and so an edit must replace those rather than change them.
SourceModel copyOf(const SourceModel &model);

/// Puts the nodes in running order, and drops the nodes and weights that no output needs.
void prune(SourceGraph &graph);

/// `graph`, and each subgraph at any depth.
void forEachGraph(SourceGraph &graph, const std::function<void(SourceGraph &)> &visit);

/// Whether it is one of these operators of ONNX's own.
bool isOneOf(const SourceNode &node, std::initializer_list<std::string_view> types);

inline bool hasInput(const SourceNode &node, size_t index)
{
    return index < node.inputs.size() && !node.inputs[index].empty();
}

template <typename Value>
Value attributeOr(const SourceNode &node, std::string_view name, const Value &otherwise)
{
    const auto attribute = node.attributes.find(name);
    const Value *value =
        attribute != node.attributes.end() ? std::get_if<Value>(&attribute->second) : nullptr;
    return value ? *value : otherwise;
}

/// One input of a node of the main graph.
struct Slot {
    size_t node;
    size_t input;

    auto operator<=>(const Slot &) const = default;
};

/// Who makes and who reads each value, until the graph's nodes are rewired.
class Wiring {
public:
    explicit Wiring(const SourceGraph &graph);

    std::optional<size_t> producer(const std::string &value) const;
    /// Without those that read only its shape.
    std::span<const Slot> readers(const std::string &value) const;
    /// Whether it is an output, or a subgraph reads it.
    bool escapes(const std::string &value) const { return escaping_.contains(value); }
    /// Nothing if it escapes.
    std::optional<Slot> soleReader(const std::string &value) const;

private:
    std::unordered_map<std::string, size_t> producers_;
    std::unordered_map<std::string, std::vector<Slot>> readers_;
    std::unordered_set<std::string> escaping_;
};

/// Null unless it is an initializer of float32.
const Tensor *floatsNamed(const SourceGraph &graph, const std::string &name);

/// Adds to a model under names that it does not have yet, in any subgraph.
class Editor {
public:
    explicit Editor(SourceModel &model);

    std::string freshName(const std::string &wanted);
    /// To the main graph, where subgraphs see it too. Returns its name.
    std::string addConstant(const std::string &name, Tensor value);
    /// Called after its output, and in the model's opset.
    SourceNode node(std::string type, std::vector<std::string> inputs, const std::string &output,
                    importer::Attributes attributes = {});

private:
    SourceModel &model_;
    std::unordered_set<std::string> taken_;
};

} // namespace onnxinfer::quantise
