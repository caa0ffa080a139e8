// One ONNX node, as its lowering sees it.
#pragma once

#include "engine/base/error.h"
#include "engine/onnx/expression.h"
#include "engine/onnx/source.h"

namespace onnxinfer::importer {

/// (integers - zeroPoint) x scale, where the last two may be lists along `axis`.
struct QuantisedValue {
    NodeId integers;
    NodeId scale;
    std::optional<NodeId> zeroPoint;
    int64_t axis;
};

/// What a lowering may ask that only a run can answer. Before the run, such a question puts the
/// node off, by an exception that is no Error, and the node is lowered again in each run.
class Runtime {
public:
    virtual ~Runtime() = default;

    virtual Tensor valueOf(NodeId id) = 0;
    /// The outputs of a subgraph that has no inputs.
    virtual std::vector<NodeId> enter(const SourceGraph &branch) = 0;
    /// One trip of a loop.
    virtual std::vector<Tensor> iterate(const SourceGraph &body, TensorList inputs) = 0;

    /// Whether the model is being planned for its first run, and so can still be refused in time.
    virtual bool isChecking() const = 0;
    /// Lowers a subgraph only to see what would come of it, and throws its problems. Gives each
    /// output's type, unless the data decides that.
    virtual std::vector<std::optional<TensorType>> rehearse(const SourceGraph &graph,
                                                            TypeList inputs) = 0;
    /// About a problem that the data may never lead to.
    virtual void warn(std::string problem) = 0;

    /// What each float32 result of DequantizeLinear was made of, which folding would hide.
    std::unordered_map<NodeId, QuantisedValue> dequantised;
    /// Values that several of the file's nodes read, so that none should compute its own.
    std::unordered_set<NodeId> shared;
};

/// Every accessor throws a message for the user if the node does not have what is asked for.
class NodeContext {
public:
    NodeContext(GraphBuilder &graph, Runtime &runtime, const SourceNode &node,
                std::vector<std::optional<NodeId>> inputs)
        : graph(graph), runtime(runtime), opset(node.opset), node_(node), inputs_(std::move(inputs))
    {
    }

    GraphBuilder &graph;
    Runtime &runtime;
    const int opset;

    /// The same node with other inputs, for a lowering that builds on another.
    NodeContext withInputs(const std::vector<Expression> &operands) const
    {
        std::vector<std::optional<NodeId>> inputs(operands.size());
        std::ranges::transform(operands, inputs.begin(), &Expression::id);
        return {graph, runtime, node_, std::move(inputs)};
    }

    bool hasInput(size_t index) const { return index < inputs_.size() && inputs_[index]; }
    NodeId input(size_t index = 0) const;
    /// For a lowering that may do without the value of a postponed constant.
    NodeId unsettledInput(size_t index) const;
    Expression operand(size_t index = 0) const { return {graph, input(index)}; }
    /// All of them, and at least one.
    std::vector<NodeId> inputs() const;
    size_t inputCount() const { return inputs_.size(); }
    bool hasOutput(size_t index) const
    {
        return index < outputCount() && !node_.outputs[index].empty();
    }
    std::string description() const { return describe(node_); }
    size_t outputCount() const { return node_.outputs.size(); }

    /// The value of an input that decides a shape or a setting. Unless it is a constant, the node
    /// is lowered in each run, so ask only for what cannot be computed in the graph.
    Tensor knownInput(size_t index) const { return runtime.valueOf(input(index)); }

    /// T is one of Attribute's types.
    template <typename T>
    std::optional<T> find(std::string_view name) const
    {
        const auto entry = node_.attributes.find(name);
        if (entry == node_.attributes.end())
            return std::nullopt;
        const T *value = std::get_if<T>(&entry->second);
        require(value != nullptr, "its attribute '{}' has the wrong type", name);
        return *value;
    }

    template <typename T>
    T required(std::string_view name) const
    {
        if (auto value = find<T>(name))
            return std::move(*value);
        fail("it lacks the attribute '{}'", name);
    }

    int64_t integer(std::string_view name, int64_t fallback) const
    {
        return find<int64_t>(name).value_or(fallback);
    }
    bool flag(std::string_view name, bool fallback = false) const
    {
        return integer(name, fallback ? 1 : 0) != 0;
    }
    float real(std::string_view name, float fallback) const
    {
        return find<float>(name).value_or(fallback);
    }

    /// What a text attribute's value stands for. The first choice is the default.
    template <typename T>
    T choice(std::string_view name,
             std::initializer_list<std::pair<std::string_view, T>> choices) const
    {
        const auto text = find<std::string>(name);
        for (const auto &[word, meaning] : choices) {
            if (!text || *text == word)
                return meaning;
        }
        fail("its {} '{}' is not supported", name, text.value_or(""));
    }

    /// A list that is an attribute in old opsets and an input in new ones.
    std::optional<Shape> findList(std::string_view attribute, size_t inputIndex) const;
    Shape requiredList(std::string_view attribute, size_t inputIndex) const;

private:
    const SourceNode &node_;
    std::vector<std::optional<NodeId>> inputs_;
};

/// An axis number in 0..rank-1; a negative one counts from the end.
int normaliseAxis(int64_t axis, int rank);
/// The same for each, which must be distinct.
Axes normaliseAxes(const Shape &axes, int rank);
/// first, first + 1, ..., end - 1.
Axes axisRange(int first, int end);

/// Float16 is computed in float32.
inline DataType computedAs(DataType type)
{
    return type == DataType::Float16 ? DataType::Float32 : type;
}

} // namespace onnxinfer::importer
