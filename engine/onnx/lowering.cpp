#include "engine/onnx/lowering.h"

#include "engine/onnx/input_steps.h"
#include "engine/onnx/operators/operators.h"

#include <utility>

namespace onnxinfer::importer {
namespace {

/// A lowering has asked for what only a run can give.
struct NeedsRun {};

/// A node that is lowered alone computes with values up to this size on the spot.
constexpr int64_t kMostFoldedElements = 1024;
/// From this size, a constant is weights that cost more to pack than a stage costs to enter.
constexpr int64_t kFewestWeights = 4096;

class StageLowering final : Runtime {
public:
    /// `run` is given for a node that is lowered alone.
    StageLowering(const Scope &scope, Problems &problems, const SubgraphRunner *run = nullptr)
        : scope_(scope), source_(scope.graph()), problems_(problems), run_(run)
    {
        frames_.push_back({&source_});
    }

    void addInputs(const SourceModel &model, TypeList types, Layout layout)
    {
        model_ = &model;
        for (const std::string &name : model.unreadable)
            frames_[0].values[name] = {};
        for (size_t i = 0; i < types.size(); ++i) {
            const std::string &name = source_.inputs[i].name;
            if (model.unreadable.contains(name))
                continue;
            try {
                define(name, addInput(types[i], layout));
                stage_.inputs.push_back(&name);
                made_.push_back(&name);
            } catch (const Error &error) {
                problems_.add(fmt::format("the input '{}': {}", name, error.what()));
                frames_[0].values[name] = {};
            }
        }
    }

    /// Goes on past a node that needs a run, only to find the problems of those that do not wait
    /// for it.
    void addAllNodes()
    {
        addNodes(0, source_.nodes.size());
        for (size_t position = stage_.end; position < source_.nodes.size(); ++position) {
            if (position == stage_.end || !tryToAdd(source_.nodes[position])) {
                for (const std::string &name : source_.nodes[position].outputs)
                    frames_[0].values[name] = {};
            }
        }
    }

    void addNodes(size_t first, size_t end)
    {
        for (stage_.end = first; stage_.end < end; ++stage_.end) {
            const SourceNode &node = source_.nodes[stage_.end];
            if (first > 0 && separatesWeights(node, stage_.end == first))
                return;
            stage_.isBlocked = !tryToAdd(node);
            if (stage_.isBlocked)
                return;
            for (const std::string &name : node.outputs)
                made_.push_back(&name);
        }
    }

    /// With the values that later nodes read.
    Stage finish() &&
    {
        problems_.raise();
        std::vector<NodeId> outputs;
        for (const std::string *name : made_) {
            if (!source_.isReadFrom(*name, stage_.end))
                continue;
            const NodeId id = graph_.settle(valueNamed(*name));
            if (const auto value = graph_.value(id)) {
                stage_.constants.push_back({name, *value});
            } else if (const auto input = inputPlaces_.find(id); input != inputPlaces_.end()) {
                stage_.passedOn.push_back({name, input->second});
            } else {
                stage_.outputs.push_back(name);
                outputs.push_back(id);
            }
        }
        stage_.graph = std::move(graph_).finish(std::move(outputs));
        return std::move(stage_);
    }

    /// With the model's outputs, if it has come as far.
    Stage finishModel() &&
    {
        if (stage_.isBlocked)
            return std::move(*this).finish();
        problems_.raise();
        graph_.setOrigins({});
        std::vector<NodeId> outputs;
        for (const TensorInfo &output : source_.outputs) {
            const NodeId id = valueNamed(output.name);
            requireDeclaredElement(output, graph_.element(id));
            outputs.push_back(graph_.cast(id, output.type.element));
            stage_.outputs.push_back(&output.name);
        }
        stage_.graph = std::move(graph_).finish(std::move(outputs));
        return std::move(stage_);
    }

private:
    /// With neither field, its source has failed and said why.
    struct Binding {
        std::optional<NodeId> id;
        /// Set for an optional output that the lowering left out, a problem only if it is read.
        const SourceNode *withheldBy = nullptr;
    };

    /// The graph that is being lowered, or a branch of it.
    struct Frame {
        const SourceGraph *graph;
        std::unordered_map<std::string_view, Binding> values;
    };

    Tensor valueOf(NodeId id) override
    {
        if (auto value = graph_.value(id))
            return std::move(*value);
        if (!run_)
            throw NeedsRun();
        if (const auto input = liveInputs_.find(id); input != liveInputs_.end())
            return input->second;
        const Node node = graph_[id];
        std::vector<Tensor> inputs(node.inputs.size());
        std::ranges::transform(node.inputs, inputs.begin(),
                               [&](NodeId from) { return valueOf(from); });
        const Tensor result(node.type);
        node.op.evaluate(inputs, result);
        return liveInputs_[id] = result;
    }

    std::vector<NodeId> enter(const SourceGraph &branch) override
    {
        std::vector<NodeId> outputs;
        if (run_) {
            for (const Tensor &value : (*run_)(branch, {}, false))
                outputs.push_back(graph_.constant(value));
            return outputs;
        }
        frames_.push_back({&branch});
        Problems problems;
        for (const SourceNode &node : branch.nodes)
            addNode(node, problems);
        problems.raise();
        for (const TensorInfo &output : branch.outputs)
            outputs.push_back(valueNamed(output.name));
        return outputs;
    }

    std::vector<Tensor> iterate(const SourceGraph &body, TensorList inputs) override
    {
        if (!run_)
            throw NeedsRun();
        return (*run_)(body, inputs, true);
    }

    bool isChecking() const override { return model_ || rehearsedFor_; }

    std::vector<std::optional<TensorType>> rehearse(const SourceGraph &graph,
                                                    TypeList inputs) override
    {
        const Scope scope(graph, nullptr);
        Problems problems;
        StageLowering inner(scope, problems);
        inner.rehearsedFor_ = this;
        for (size_t i = 0; i < inputs.size(); ++i)
            inner.define(graph.inputs[i].name, inner.graph_.input(inputs[i]));
        inner.addAllNodes();
        problems.raise();
        std::ranges::move(inner.stage_.warnings, std::back_inserter(stage_.warnings));

        std::vector<std::optional<TensorType>> types;
        for (const TensorInfo &output : graph.outputs) {
            const std::optional<NodeId> id = inner.bindingOf(output.name).id;
            types.push_back(id ? std::optional(inner.graph_[*id].type) : std::nullopt);
        }
        return types;
    }

    void warn(std::string problem) override { stage_.warnings.push_back(std::move(problem)); }

    NodeId addInput(TensorType type, Layout layout)
    {
        if (layout == Layout::Quantised) {
            const auto steps = findInputSteps(*model_);
            if (!steps || type.element != DataType::UInt8)
                fail("the model does not take it quantised; use layout=model");
            const Expression bytes(graph_, graph_.input(std::move(type)));
            return ((bytes.cast(DataType::Float32) + -steps->zero) * steps->size).id();
        }
        if (layout == Layout::Model || type.rank() != 4)
            return graph_.input(std::move(type));
        type.shape = permuted(type.shape, {0, 2, 3, 1});
        return graph_.transpose(graph_.input(std::move(type)), {0, 3, 1, 2});
    }

    Binding computed(NodeId id) { return {graph_.cast(id, computedAs(graph_.element(id)))}; }
    void define(const std::string &name, NodeId id) { frames_.back().values[name] = computed(id); }

    Binding borrow(const std::string &name)
    {
        const Binding outer = rehearsedFor_->bindingOf(name);
        if (!outer.id)
            return outer;
        const auto value = rehearsedFor_->graph_.value(rehearsedFor_->graph_.settle(*outer.id));
        return {value ? graph_.constant(*value)
                      : graph_.input(rehearsedFor_->graph_[*outer.id].type)};
    }

    Binding bringIn(const std::string &name)
    {
        if (rehearsedFor_)
            return borrow(name);
        const std::optional<Value> value = scope_.find(name);
        if (!value)
            return {};
        const Tensor &tensor = value->tensor;
        if (value->isConstant)
            stage_.assumed.push_back({&name, tensor});
        if (value->isConstant || (run_ && tensor.count() <= kMostFoldedElements))
            return computed(graph_.constant(tensor));
        stage_.inputs.push_back(&name);
        const NodeId id = graph_.input(tensor.type());
        inputPlaces_[id] = stage_.inputs.size() - 1;
        if (run_)
            liveInputs_[id] = tensor;
        return {id};
    }

    Binding bindingOf(const std::string &name)
    {
        for (size_t depth = frames_.size(); depth > 0; --depth) {
            Frame *frame = &frames_[depth - 1];
            if (const auto known = frame->values.find(name); known != frame->values.end())
                return known->second;
            // They are the same in every run, so a stage need not check them.
            const auto &initializers = frame->graph->initializers;
            if (const auto value = initializers.find(name); value != initializers.end()) {
                const bool readable = value->second.bytes() != nullptr;
                return frame->values[name] =
                           readable ? computed(graph_.constant(value->second)) : Binding{};
            }
        }
        return frames_[0].values[name] = bringIn(name);
    }

    NodeId valueNamed(const std::string &name)
    {
        const Binding binding = bindingOf(name);
        if (binding.id)
            return *binding.id;
        require(binding.withheldBy != nullptr, "'{}' cannot be computed", name);
        fail(
            "'{}' is an optional output of {}, which is not supported; export the model without it",
            name, describe(*binding.withheldBy));
    }

    /// Shapes that vary with the data often settle again, as when a crop is resized for a network.
    /// So after the first stage, weights get stages of their own, which such shapes do not outdate.
    bool separatesWeights(const SourceNode &node, bool isFirst)
    {
        bool weighty = false;
        bool readsEarlierStage = false;
        for (const std::string &name : node.inputs) {
            if (const auto known = frames_[0].values.find(name); known != frames_[0].values.end()) {
                const std::optional<NodeId> id = known->second.id;
                weighty |=
                    id && graph_[*id].constant() && graph_[*id].type.count() >= kFewestWeights;
            } else if (const auto value = scope_.find(name)) {
                weighty |= value->isConstant && value->tensor.count() >= kFewestWeights;
                readsEarlierStage |= !value->isConstant;
            }
        }
        if (isFirst)
            holdsWeights_ = weighty;
        return !isFirst && (holdsWeights_ ? readsEarlierStage : weighty);
    }

    /// Whether nothing that it needs has been reported as a problem already.
    bool isSound(const SourceNode &node)
    {
        const auto hasFailed = [&](const std::string &name) {
            const Binding binding = name.empty() ? Binding{0} : bindingOf(name);
            return !binding.id && !binding.withheldBy;
        };
        const auto isUnreadable = [&](const std::string &name) {
            return model_ && model_->unreadable.contains(name);
        };
        // Only the first stage goes on after a problem, and a branch reads few of its captures.
        const auto hasFailedHere = [&](const std::string &name) {
            return (isChecking() || frames_[0].values.contains(name)) && hasFailed(name);
        };
        return findOperator(node.qualifiedType()) && std::ranges::none_of(node.inputs, hasFailed) &&
               std::ranges::none_of(node.captures, hasFailedHere) &&
               std::ranges::none_of(node.outputs, isUnreadable);
    }

    Outputs lowerNode(const SourceNode &node)
    {
        std::vector<std::optional<NodeId>> inputs;
        inputs.reserve(node.inputs.size());
        for (const std::string &name : node.inputs) {
            inputs.push_back(name.empty() ? std::nullopt : std::optional(valueNamed(name)));
            if (!dequantised.empty() && source_.isReadFrom(name, stage_.end + 1))
                shared.insert(valueNamed(name));
        }
        graph_.setOrigins({node.name});
        NodeContext context(graph_, *this, node, std::move(inputs));

        // Leaves the branch that the node has entered, however it ends.
        const size_t depth = frames_.size();
        const auto leave = [depth](std::vector<Frame> *frames) { frames->resize(depth); };
        const std::unique_ptr<std::vector<Frame>, decltype(leave)> guard(&frames_, leave);
        return findOperator(node.qualifiedType())->lower(context);
    }

    /// False if it needs a run.
    bool tryToAdd(const SourceNode &node)
    {
        try {
            addNode(node, problems_);
            return true;
        } catch (const NeedsRun &) {
            return false;
        }
    }

    void addNode(const SourceNode &node, Problems &problems)
    {
        try {
            if (!isSound(node))
                return standIn(node);
            const Outputs outputs = lowerNode(node);
            for (size_t i = 0; i < node.outputs.size(); ++i) {
                if (i < outputs.values.size())
                    define(node.outputs[i], outputs.values[i]);
                else
                    frames_.back().values[node.outputs[i]] = {.withheldBy = &node};
            }
        } catch (const Error &error) {
            problems.add(fmt::format("{}: {}", describe(node), error.what()));
            standIn(node);
        }
    }

    /// Once the model is refused, the types that the file states let the search for problems go on.
    void standIn(const SourceNode &node)
    {
        for (const std::string &name : node.outputs) {
            frames_.back().values[name] = {};
            if (!model_ || problems_.isEmpty() || !model_->statedTypes.contains(name))
                continue;
            try {
                define(name, graph_.input(model_->statedTypes.at(name)));
            } catch (const Error &) {
                continue; // Past a limit.
            }
        }
    }

    const Scope &scope_;
    const SourceGraph &source_;
    Problems &problems_;
    const SubgraphRunner *run_;
    /// Null after the first stage.
    const SourceModel *model_ = nullptr;
    /// Of the graph around this one, if this one is only being rehearsed.
    StageLowering *rehearsedFor_ = nullptr;

    GraphBuilder graph_;
    Stage stage_;
    std::vector<Frame> frames_;
    std::vector<const std::string *> made_;
    /// While a node is lowered alone, what the graph's values are in this run.
    std::unordered_map<NodeId, Tensor> liveInputs_;
    /// Of the inputs that come from the scope.
    std::unordered_map<NodeId, size_t> inputPlaces_;
    bool holdsWeights_ = false;
};

} // namespace

Stage lowerFirstStage(const SourceModel &model, TypeList inputs, Layout layout)
{
    const Scope scope(model.graph, nullptr);
    Problems problems;
    StageLowering lowering(scope, problems);
    lowering.addInputs(model, inputs, layout);
    lowering.addAllNodes();
    return std::move(lowering).finishModel();
}

void diagnoseShapes(const SourceModel &model, TypeList inputs, Problems &problems)
{
    const Scope scope(model.graph, nullptr);
    StageLowering lowering(scope, problems);
    lowering.addInputs(model, inputs, Layout::Model);
    lowering.addAllNodes();
}

Stage lowerStage(const Scope &scope, size_t position)
{
    Problems problems;
    StageLowering lowering(scope, problems);
    lowering.addNodes(position, scope.graph().nodes.size());
    return std::move(lowering).finish();
}

Stage lowerAlone(const Scope &scope, size_t position, const SubgraphRunner &run)
{
    Problems problems;
    StageLowering lowering(scope, problems, &run);
    lowering.addNodes(position, position + 1);
    return std::move(lowering).finish();
}

void requireDeclaredElement(const TensorInfo &output, DataType computed)
{
    const DataType declared = output.type.element;
    require(computed == declared || (isFloat(computed) && isFloat(declared)),
            "the output '{}' is declared as {}, but comes out as {}; export the model again",
            output.name, toString(declared), toString(computed));
}

} // namespace onnxinfer::importer
