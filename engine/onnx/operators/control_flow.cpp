// Operators with subgraphs. A loop runs trip by trip, each on the plan that its body has kept.
#include "engine/base/memory_quota.h"
#include "engine/onnx/operators/operators.h"

namespace onnxinfer::importer {
namespace {

using Values = std::vector<Tensor>;
using Rehearsal = std::vector<std::optional<TensorType>>;

int64_t soleValue(const Tensor &tensor, std::string_view role)
{
    if (tensor.count() != 1)
        fail("its {} must be a single value, but is {}", role, toString(tensor.type()));
    return tensor.as(DataType::Int64).values<const int64_t>()[0];
}

const SourceGraph &subgraphOf(const NodeContext &node, std::string_view name, size_t inputs,
                              size_t outputs)
{
    const SourceGraph &graph = *node.required<Subgraph>(name);
    require(graph.inputs.size() == inputs && graph.outputs.size() >= outputs,
            "its {} has {} inputs and {} outputs, where it needs {} and {}; export the model again",
            name, graph.inputs.size(), graph.outputs.size(), inputs, outputs);
    return graph;
}

/// What one output of a body gives over all trips.
class TripStack {
public:
    explicit TripStack(const TensorInfo &declared) : name_(declared.name), type_(declared.type)
    {
        std::ranges::replace(type_.shape, kFreeAxis, 0);
    }

    void expect(TensorType type) { type_ = std::move(type); }

    void push(const Tensor &value)
    {
        if (count_ == 0)
            type_ = value.type();
        if (value.type() != type_)
            fail("its output '{}' changes from {} to {} between trips, so they cannot be stacked",
                 name_, toString(type_), toString(value.type()));
        if (count_ == capacity_) {
            capacity_ = std::max<int64_t>(capacity_ + capacity_ / 2, count_ + 1);
            memory_ = stacked(capacity_);
        }
        std::copy_n(value.bytes(), value.byteSize(), memory_.bytes() + count_++ * value.byteSize());
    }

    /// With the trips along a new first axis, and zeros after them up to `length`.
    Tensor stacked(int64_t length = 0) const
    {
        TensorType type = type_;
        type.shape.insert(type.shape.begin(), std::max(length, count_));
        Tensor result(std::move(type));
        std::copy_n(memory_.bytes(), count_ * type_.byteSize(), result.bytes());
        return result;
    }

private:
    std::string_view name_;
    TensorType type_;
    Tensor memory_;
    int64_t count_ = 0;
    int64_t capacity_ = 0;
};

/// A body whose first outputs are its next trip's first inputs, and whose others are stacked.
struct Trips {
    Trips(const NodeContext &node, const SourceGraph &body, Values carried)
        : runtime(node.runtime), body(body), carried(std::move(carried)),
          stacks(body.outputs.begin() + std::ssize(this->carried), body.outputs.end())
    {
    }

    void take(TensorList inputs)
    {
        Values outputs = runtime.iterate(body, inputs);
        for (size_t i = 0; i < stacks.size(); ++i)
            stacks[i].push(outputs[carried.size() + i]);
        outputs.resize(carried.size());
        carried = std::move(outputs);
    }

    /// In place of any trip, so that the empty stacks have the shapes that one would have given.
    void rehearse(TypeList inputs)
    {
        try {
            const auto types = stacks.empty() ? Rehearsal() : runtime.rehearse(body, inputs);
            for (size_t i = 0; i < stacks.size(); ++i) {
                if (const auto &type = types[carried.size() + i])
                    stacks[i].expect(*type);
            }
        } catch (const Error &) {
            return; // A body that never runs need not work; its declared shapes stand.
        }
    }

    Runtime &runtime;
    const SourceGraph &body;
    Values carried;
    std::vector<TripStack> stacks;
};

Values knownInputs(const NodeContext &node, size_t first, size_t end)
{
    Values values;
    for (size_t index = first; index < end; ++index)
        values.push_back(node.knownInput(index));
    return values;
}

Outputs asConstants(GraphBuilder &graph, TensorList values)
{
    std::vector<NodeId> ids;
    for (const Tensor &value : values)
        ids.push_back(graph.constant(value));
    return ids;
}

/// What would go wrong in a subgraph, whatever the data.
std::optional<std::string> problemOf(const NodeContext &node, const SourceGraph &graph,
                                     TypeList inputs = {})
{
    try {
        node.runtime.rehearse(graph, inputs);
        return std::nullopt;
    } catch (const Error &error) {
        return error.what();
    }
}

void warnOfSubgraph(const NodeContext &node, std::string_view name, const std::string &problem)
{
    node.runtime.warn(fmt::format("{} will fail if the data leads to its {}: {}",
                                  node.description(), name, problem));
}

void checkBranches(const NodeContext &node, const SourceGraph &ifTrue, const SourceGraph &ifFalse)
{
    const auto first = problemOf(node, ifTrue);
    const auto second = problemOf(node, ifFalse);
    if (first && second)
        fail("neither branch can run: in one, {}; in the other, {}", *first, *second);
    if (first || second)
        warnOfSubgraph(node, first ? "then_branch" : "else_branch", first ? *first : *second);
}

void checkFirstTrip(const NodeContext &node, const SourceGraph &body, TypeList inputs, bool isSure)
{
    if (const auto problem = problemOf(node, body, inputs)) {
        require(!isSure, "{}", *problem);
        warnOfSubgraph(node, "body", *problem);
    }
}

Outputs ifThenElse(NodeContext &node)
{
    const SourceGraph &ifTrue = subgraphOf(node, "then_branch", 0, node.outputCount());
    const SourceGraph &ifFalse = subgraphOf(node, "else_branch", 0, node.outputCount());
    if (node.runtime.isChecking() && !node.graph.value(node.input(0)))
        checkBranches(node, ifTrue, ifFalse);
    return node.runtime.enter(soleValue(node.knownInput(0), "condition") != 0 ? ifTrue : ifFalse);
}

/// Whether a Loop's body hands its condition on untouched, or gives a constant true.
bool neverBreaks(const SourceGraph &body)
{
    const auto isTrue = [](const Tensor &value) {
        return value.toVector<bool>() == std::vector{true};
    };
    std::string name = body.outputs[0].name;
    for (size_t place = body.nodes.size(); place > 0; --place) {
        const SourceNode *node = &body.nodes[place - 1];
        if (node->outputs != std::vector{name})
            continue;
        if (node->type == "Constant" && node->attributes.contains("value")) {
            const auto *value = std::get_if<Tensor>(&node->attributes.at("value"));
            return value && isTrue(*value);
        }
        if (node->type != "Identity" || node->inputs.empty())
            return false;
        name = node->inputs[0];
    }
    const auto constant = body.initializers.find(name);
    return constant != body.initializers.end() ? isTrue(constant->second)
                                               : name == body.inputs[1].name;
}

std::vector<TensorType> firstTripOfLoop(const NodeContext &node)
{
    std::vector<TensorType> types{
        {DataType::Int64, {}},
        {DataType::Bool, node.hasInput(1) ? node.operand(1).shape() : Shape()}};
    for (size_t index = 2; index < node.inputCount(); ++index)
        types.push_back(node.graph[node.input(index)].type);
    return types;
}

bool isSureToLoop(const NodeContext &node)
{
    const auto allowsTrip = [&](size_t index, std::string_view role) {
        if (!node.hasInput(index))
            return true;
        const auto value = node.graph.value(node.input(index));
        return value && soleValue(*value, role) > 0;
    };
    return allowsTrip(0, "trip count") && allowsTrip(1, "condition");
}

Outputs loop(NodeContext &node)
{
    const size_t inputs = std::max<size_t>(node.inputCount(), 2);
    const SourceGraph &body =
        subgraphOf(node, "body", inputs, std::max(inputs - 1, node.outputCount() + 1));
    if (node.runtime.isChecking())
        checkFirstTrip(node, body, firstTripOfLoop(node), isSureToLoop(node));

    const bool counts = node.hasInput(0);
    const int64_t most = counts ? soleValue(node.knownInput(0), "trip count") : INT64_MAX;
    const Tensor condition = node.hasInput(1) ? node.knownInput(1) : Tensor::of<bool>({}, {true});

    const int limit = MemoryQuota::limits().loopTrips;
    if (most > limit && soleValue(condition, "condition") != 0 && neverBreaks(body)) {
        require(counts,
                "it never ends, as it has no trip count and its condition stays true, and "
                "the limit is {} loop trips; export it with a bound",
                limit);
        fail("it takes {} loop trips, and the limit is {}; raise max-loop-trips", most, limit);
    }

    Values carried = knownInputs(node, 2, inputs);
    carried.insert(carried.begin(), condition);
    Trips trips(node, body, std::move(carried));
    if (most <= 0 || soleValue(condition, "condition") == 0)
        trips.rehearse(firstTripOfLoop(node));
    for (int64_t trip = 0; trip < most && soleValue(trips.carried[0], "condition") != 0; ++trip) {
        Values arguments{Tensor::of<int64_t>({}, {trip})};
        arguments.insert(arguments.end(), trips.carried.begin(), trips.carried.end());
        trips.take(arguments);
    }

    Values results(trips.carried.begin() + 1, trips.carried.end());
    for (const TripStack &stack : trips.stacks)
        results.push_back(stack.stacked());
    return asConstants(node.graph, results);
}

/// A copy of one position on the first axis.
Tensor rowOf(const Tensor &tensor, int64_t row)
{
    Tensor part({tensor.element(), {tensor.shape().begin() + 1, tensor.shape().end()}});
    std::copy_n(tensor.bytes() + row * part.byteSize(), part.byteSize(), part.bytes());
    return part;
}

int64_t commonLength(TensorList tensors, std::string_view axis)
{
    for (const Tensor &tensor : tensors) {
        if (tensor.rank() == 0 || tensor.shape()[0] != tensors[0].shape()[0])
            fail("its inputs {} and {} have no common {}", toString(tensors[0].shape()),
                 toString(tensor.shape()), axis);
    }
    return tensors[0].shape()[0];
}

/// A list attribute with an entry for each of `count` tensors, zeros by default.
Shape settingsFor(const NodeContext &node, std::string_view name, size_t count)
{
    Shape settings = node.find<Shape>(name).value_or(Shape(count));
    require(settings.size() == count, "its {} has {} entries for {} tensors", name, settings.size(),
            count);
    return settings;
}

void scanRows(Trips &trips, TensorList sequences, const Shape &reversed, int64_t length)
{
    const int limit = MemoryQuota::limits().loopTrips;
    require(length <= limit, "it takes {} loop trips, and the limit is {}; raise max-loop-trips",
            length, limit);
    for (int64_t trip = 0; trip < length; ++trip) {
        Values arguments = trips.carried;
        for (size_t i = 0; i < sequences.size(); ++i)
            arguments.push_back(rowOf(sequences[i], reversed[i] != 0 ? length - 1 - trip : trip));
        trips.take(arguments);
    }
}

/// Opset 8: every tensor has a batch axis first, and each sequence may have its own length.
Outputs batchedScan(NodeContext &node, const SourceGraph &body, size_t states)
{
    const Values inputs = knownInputs(node, 1, node.inputCount());
    const Shape reversed = settingsFor(node, "directions", inputs.size() - states);
    const int64_t batch = commonLength(inputs, "batch axis");
    const Shape lengths = node.findList("", 0).value_or(Shape{});
    require(!node.hasInput(0) || std::ssize(lengths) == batch,
            "it has {} lengths for a batch of {}", lengths.size(), batch);
    require(batch <= MemoryQuota::limits().loopTrips, "its batch of {} is past max-loop-trips",
            batch);

    std::vector<TripStack> batches(body.outputs.begin(), body.outputs.end());
    for (int64_t item = 0; item < batch; ++item) {
        Values rows;
        for (const Tensor &input : inputs)
            rows.push_back(rowOf(input, item));
        const TensorList sequences = std::span(rows).subspan(states);
        const int64_t longest = commonLength(sequences, "sequence axis");
        const int64_t length = lengths.empty() ? longest : lengths[item];
        require(length >= 0 && length <= longest, "a sequence of {} is given the length {}",
                longest, length);
        Trips trips(node, body, {rows.begin(), rows.begin() + std::ptrdiff_t(states)});
        scanRows(trips, sequences, reversed, length);
        for (size_t i = 0; i < batches.size(); ++i)
            batches[i].push(i < states ? trips.carried[i]
                                       : trips.stacks[i - states].stacked(longest));
    }

    Values results;
    for (const TripStack &stack : batches)
        results.push_back(stack.stacked());
    return asConstants(node.graph, results);
}

/// The order that brings `axis` to the front.
Axes axisToFront(int64_t axis, int rank)
{
    Axes order = identityPermutation(rank);
    const auto moved = order.begin() + normaliseAxis(axis, rank);
    std::rotate(order.begin(), moved, moved + 1);
    return order;
}

Outputs scan(NodeContext &node)
{
    GraphBuilder &graph = node.graph;
    const int64_t inputs = int64_t(node.inputCount()) - (node.opset < 9 ? 1 : 0);
    const auto scanned = node.required<int64_t>("num_scan_inputs");
    require(scanned >= 1 && scanned <= inputs, "it scans {} of its {} inputs", scanned, inputs);
    const auto states = static_cast<size_t>(inputs - scanned);
    const SourceGraph &body =
        subgraphOf(node, "body", inputs, std::max(states, node.outputCount()));
    if (node.opset < 9)
        return batchedScan(node, body, states);

    std::vector<TensorType> firstTrip(states);
    for (size_t index = 0; index < states; ++index)
        firstTrip[index] = graph[node.input(index)].type;
    std::vector<NodeId> rows;
    for (const int64_t axis : settingsFor(node, "scan_input_axes", scanned)) {
        const Expression x = node.operand(firstTrip.size());
        rows.push_back(x.transpose(axisToFront(axis, x.rank())).id());
        Shape &shape = firstTrip.emplace_back(graph[rows.back()].type).shape;
        shape.erase(shape.begin());
    }
    if (node.runtime.isChecking())
        checkFirstTrip(node, body, firstTrip, graph.shape(rows[0])[0] > 0);

    Values sequences(rows.size());
    std::ranges::transform(rows, sequences.begin(),
                           [&](NodeId id) { return node.runtime.valueOf(id); });
    Trips trips(node, body, knownInputs(node, 0, states));
    const int64_t length = commonLength(sequences, "sequence axis");
    if (length == 0)
        trips.rehearse(firstTrip);
    scanRows(trips, sequences, settingsFor(node, "scan_input_directions", scanned), length);

    const Shape axes = settingsFor(node, "scan_output_axes", trips.stacks.size());
    const Shape reversed = settingsFor(node, "scan_output_directions", trips.stacks.size());
    Outputs results = asConstants(graph, trips.carried);
    for (size_t i = 0; i < trips.stacks.size(); ++i) {
        NodeId y = graph.constant(trips.stacks[i].stacked());
        if (reversed[i] != 0 && length > 1) {
            auto backwards = ops::Slice::whole(graph.shape(y));
            backwards.ranges[0] = {length - 1, length, -1};
            y = graph.slice(y, backwards);
        }
        results.values.push_back(graph.transpose(y, inverse(axisToFront(axes[i], graph.rank(y)))));
    }
    return results;
}

} // namespace

OperatorTable controlFlowOperators()
{
    return {
        {"If", ifThenElse, "Costs nothing where the condition follows from shapes and constants"},
        {"Loop", loop, "The body's condition ends it even when the node has no condition input",
         true},
        {"Scan", scan, {}, true},
    };
}

} // namespace onnxinfer::importer
