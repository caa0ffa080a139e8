#include "engine/ops/builder.h"

#include "engine/base/error.h"
#include "engine/base/memory_quota.h"

namespace onnxinfer {
namespace {

/// Whether a transposition leaves the elements in their order, as it moves only axes of length 1.
bool keepsOrder(const Shape &shape, Axes permutation)
{
    std::erase_if(permutation, [&](int axis) { return shape[axis] == 1; });
    return std::ranges::is_sorted(permutation);
}

/// Loading cannot be interrupted, and keeps all that it folds. So an operator that is slow, or
/// makes much of little, waits for the run even if its inputs are constants.
bool isWorthFolding(const Op &op, TypeList inputs, const TensorType &output)
{
    constexpr double mostGrowth = 16 << 20;
    double given = 0;
    for (const TensorType &input : inputs)
        given += double(input.count());
    return std::max(op.work(inputs, output), double(output.count())) <= given + mostGrowth;
}

} // namespace

std::optional<Tensor> GraphBuilder::value(NodeId id) const
{
    const Tensor *constant = graph_[id].constant();
    return constant ? std::optional(*constant) : std::nullopt;
}

void GraphBuilder::absorbOrigins(NodeId replaced)
{
    // A long chain that merges into one node would otherwise copy its names at every link.
    constexpr size_t most = 32;
    Origins merged = graph_[replaced].origins;
    for (std::string &name : origins_) {
        if (merged.size() < most && std::ranges::count(merged, name) == 0)
            merged.push_back(std::move(name));
    }
    origins_ = std::move(merged);
}

NodeId GraphBuilder::append(Op op, std::vector<NodeId> inputs, TensorType type, Origins origins)
{
    require(type.rank() <= kMaxRank, "a tensor has {} axes, and the limit is {}", type.rank(),
            kMaxRank);
    requireWithinLimit(type);
    // A node of the file becomes several, with their constants.
    constexpr int64_t stepsPerNode = 8;
    require(graph_.size() < stepsPerNode * MemoryQuota::limits().nodes,
            "the model comes to over {} steps for each of the {} nodes that are the limit; raise "
            "max-nodes",
            stepsPerNode, MemoryQuota::limits().nodes);
    graph_.nodes.push_back({std::move(op), std::move(inputs), std::move(type), std::move(origins)});
    return graph_.size() - 1;
}

NodeId GraphBuilder::input(TensorType type)
{
    const ops::Input op{type};
    return graph_.inputs.emplace_back(append(op, {}, std::move(type), {}));
}

NodeId GraphBuilder::constant(Tensor value)
{
    TensorType type = value.type();
    return append(ops::Constant{std::move(value)}, {}, std::move(type), {});
}

NodeId GraphBuilder::scalar(double value, NodeId like)
{
    return constant(Tensor::of<double>({}, {value}).as(element(like)));
}

NodeId GraphBuilder::add(Op op, std::vector<NodeId> inputs)
{
    const std::vector<TensorType> types = graph_.typesOf(inputs);
    TensorType type = op.infer(types);
    // So no kernel ever runs for an empty result.
    if (type.count() == 0)
        return constant(Tensor(std::move(type)));
    const auto isConstant = [&](NodeId id) { return graph_[id].constant() != nullptr; };
    const auto isKnown = [&](NodeId id) { return isConstant(id) || postponed_.contains(id); };
    if (!std::ranges::all_of(inputs, isKnown) || !isWorthFolding(op, types, type))
        return append(std::move(op), std::move(inputs), std::move(type), origins_);
    constexpr int64_t fewestPostponed = 1024;
    if (isPostponing_ && type.count() >= fewestPostponed && !op.as<ops::Reshape>())
        return *postponed_
                    .insert(append(std::move(op), std::move(inputs), std::move(type), origins_))
                    .first;

    std::vector<Tensor> values;
    values.reserve(inputs.size());
    for (const NodeId id : inputs)
        values.push_back(evaluated(id));
    if (op.as<ops::Reshape>())
        return constant(values[0].reshaped(type.shape));
    Tensor result = Tensor::toFill(std::move(type));
    op.evaluate(values, result);
    return constant(std::move(result));
}

NodeId GraphBuilder::reshape(NodeId x, Shape shape)
{
    if (graph_[x].as<ops::Reshape>() && elementCount(shape) == graph_[x].type.count())
        x = graph_[x].inputs[0];
    return shape == graph_[x].type.shape ? x : add(ops::Reshape{std::move(shape)}, {x});
}

NodeId GraphBuilder::transpose(NodeId x, Axes permutation)
{
    const TensorType type = ops::Transpose{permutation}.infer({&graph_[x].type, 1});
    if (const auto *inner = graph_[x].as<ops::Transpose>()) {
        permutation = permuted(inner->permutation, permutation);
        x = graph_[x].inputs[0];
    }
    if (keepsOrder(graph_[x].type.shape, permutation))
        return reshape(x, type.shape);
    return add(ops::Transpose{std::move(permutation)}, {x});
}

NodeId GraphBuilder::slice(NodeId x, ops::Slice slice)
{
    if (slice.ranges == ops::Slice::whole(shape(x)).ranges)
        return x;
    if (const auto *inner = graph_[x].as<ops::Slice>()) {
        slice.infer({&graph_[x].type, 1});
        for (size_t axis = 0; axis < slice.ranges.size(); ++axis) {
            ops::Slice::Range &range = slice.ranges[axis];
            range.start = inner->ranges[axis].start + range.start * inner->ranges[axis].step;
            range.step = range.length > 1 ? range.step * inner->ranges[axis].step : 1;
        }
        absorbOrigins(x);
        x = graph_[x].inputs[0];
    }
    return add(std::move(slice), {x});
}

NodeId GraphBuilder::slice(NodeId x, int axis, int64_t start, int64_t length)
{
    auto part = ops::Slice::whole(shape(x));
    part.ranges[axis] = {start, length, 1};
    return slice(x, std::move(part));
}

NodeId GraphBuilder::cast(NodeId x, DataType to)
{
    return element(x) == to ? x : add(ops::Cast{to}, {x});
}

NodeId GraphBuilder::concat(std::vector<NodeId> parts, int axis)
{
    return parts.size() == 1 ? parts[0] : add(ops::Concat{axis}, std::move(parts));
}

NodeId GraphBuilder::withRank(NodeId x, int rank)
{
    Shape lengths = shape(x);
    if (std::ssize(lengths) >= rank)
        return x;
    lengths.insert(lengths.begin(), rank - lengths.size(), 1);
    return reshape(x, std::move(lengths));
}

NodeId GraphBuilder::broadcast(NodeId x, Shape shape)
{
    x = withRank(x, static_cast<int>(shape.size()));
    shape.insert(shape.begin(), rank(x) - shape.size(), 1);
    shape = broadcastShapes(graph_[x].type.shape, shape);
    return shape == graph_[x].type.shape ? x : add(ops::Broadcast{std::move(shape)}, {x});
}

NodeId GraphBuilder::elementwise(Op op, std::vector<NodeId> inputs)
{
    int highest = 0;
    for (const NodeId id : inputs)
        highest = std::max(highest, rank(id));
    for (NodeId &id : inputs)
        id = withRank(id, highest);
    return add(std::move(op), std::move(inputs));
}

NodeId GraphBuilder::binary(ops::Binary::Kind kind, NodeId x, NodeId y)
{
    return elementwise(ops::Binary{kind}, {x, y});
}

NodeId GraphBuilder::postpone(const std::function<NodeId()> &build)
{
    const auto resume = [](bool *isPostponing) { *isPostponing = false; };
    const std::unique_ptr<bool, decltype(resume)> guard(&(isPostponing_ = true), resume);
    return build();
}

Tensor GraphBuilder::evaluated(NodeId id) const
{
    const Node &node = graph_[id];
    if (const Tensor *value = node.constant())
        return *value;
    std::vector<Tensor> values(node.inputs.size());
    std::ranges::transform(node.inputs, values.begin(),
                           [&](NodeId from) { return evaluated(from); });
    Tensor result(node.type);
    node.op.evaluate(values, result);
    return result;
}

NodeId GraphBuilder::settle(NodeId id)
{
    if (postponed_.contains(id)) {
        graph_.nodes[id] = {ops::Constant{evaluated(id)}, {}, graph_[id].type, {}};
        postponed_.erase(id);
    }
    return id;
}

Graph GraphBuilder::finish(std::vector<NodeId> outputs) &&
{
    graph_.outputs = std::move(outputs);
    return withoutDeadNodes(std::move(graph_));
}

} // namespace onnxinfer
