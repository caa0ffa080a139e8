#include "engine/ops/builder.h"
#include "engine/ops/reduce.h"
#include "engine/ops/resize.h"
#include "engine/ops/selection.h"
#include "engine/passes/passes.h"

#include <map>

namespace onnxinfer::passes {
namespace {

/// A value of the old graph, held in the new one with its axes in another order.
struct Stored {
    NodeId id = 0;
    /// The value's axis that lies at each axis of `id`.
    Axes order;
};

/// The axes [from, fromEnd) of a reshape's input hold the same elements as [to, toEnd) of its
/// output.
struct AxisGroup {
    int from, fromEnd;
    int to, toEnd;
};

/// The finest such groups. The shapes have one count, which is not zero.
std::vector<AxisGroup> groupAxes(const Shape &input, const Shape &output)
{
    std::vector<AxisGroup> groups;
    int i = 0;
    int o = 0;
    while (i < std::ssize(input) || o < std::ssize(output)) {
        AxisGroup group{.from = i, .to = o};
        const bool inputUnit = i < std::ssize(input) && input[i] == 1;
        const bool outputUnit = o < std::ssize(output) && output[o] == 1;
        if (inputUnit || outputUnit) {
            i += inputUnit ? 1 : 0;
            o += outputUnit ? 1 : 0;
        } else {
            int64_t taken = input[i++];
            int64_t given = output[o++];
            while (taken != given) {
                if (taken < given)
                    taken *= input[i++];
                else
                    given *= output[o++];
            }
        }
        group.fromEnd = i;
        group.toEnd = o;
        groups.push_back(group);
    }
    return groups;
}

class TransposeSinker {
public:
    explicit TransposeSinker(const Graph &graph) : old_(graph), stored_(graph.nodes.size()) {}

    Graph run() &&
    {
        for (const NodeId id : old_.inputs)
            stored_[id] = plain(new_.input(old_[id].type));
        for (NodeId id = 0; id < old_.size(); ++id) {
            new_.setOrigins(old_[id].origins);
            if (!old_[id].as<ops::Input>())
                stored_[id] = rewrite(old_[id]);
        }
        std::vector<NodeId> outputs;
        for (const NodeId id : old_.outputs) {
            new_.setOrigins(old_[id].origins);
            outputs.push_back(inOwnOrder(id));
        }
        return std::move(new_).finish(std::move(outputs));
    }

private:
    Stored plain(NodeId id) const { return {id, identityPermutation(new_.rank(id))}; }

    /// An old value with its axes in `order`, transposed once however many readers ask.
    NodeId inOrder(NodeId value, const Axes &order)
    {
        const Stored &stored = stored_[value];
        const Axes permutation = permuted(inverse(stored.order), order);
        const auto [entry, added] = transposed_.try_emplace({stored.id, permutation});
        if (added)
            entry->second = new_.transpose(stored.id, permutation);
        return entry->second;
    }

    NodeId inOwnOrder(NodeId value)
    {
        return inOrder(value, identityPermutation(old_[value].type.rank()));
    }

    /// The order that moves the fewest of the inputs' elements at run time.
    Axes commonOrder(const Node &node) const
    {
        std::map<Axes, int64_t> votes;
        for (const NodeId input : node.inputs) {
            if (!old_[input].constant() && old_[input].type.rank() == node.type.rank())
                votes[stored_[input].order] += old_[input].type.count();
        }
        // On a tie the last in the map wins, which is never the file's own order.
        Axes best = identityPermutation(node.type.rank());
        int64_t most = 0;
        for (const auto &[order, count] : votes) {
            if (count >= most)
                std::tie(best, most) = std::tie(order, count);
        }
        return best;
    }

    /// The operator that does the work of `node` on inputs whose axes are in `order`, if any.
    std::optional<Op> reordered(const Node &node, const Axes &order) const
    {
        const Axes place = inverse(order);
        if (node.as<ops::Unary>() || node.as<ops::Cast>() || node.as<ops::Binary>() ||
            node.as<ops::Select>())
            return node.op;
        if (const auto *op = node.as<ops::Concat>())
            return ops::Concat{place[op->axis]};
        if (const auto *op = node.as<ops::Softmax>())
            return ops::Softmax{place[op->axis]};
        if (const auto *op = node.as<ops::Reduce>())
            return ops::Reduce{op->kind, permuted(place, op->axes)};
        if (const auto *op = node.as<ops::TopK>())
            return ops::TopK{place[op->axis], op->count, op->largest, op->prefersLast};
        if (const auto *op = node.as<ops::Gather>(); op && old_[node.inputs[1]].type.rank() == 1)
            return ops::Gather{place[op->axis]};
        if (const auto *op = node.as<ops::Slice>())
            return ops::Slice{permuted(op->ranges, order)};
        if (const auto *op = node.as<ops::Broadcast>())
            return ops::Broadcast{permuted(op->shape, order)};
        if (const auto *op = node.as<ops::Pad>())
            return ops::Pad{permuted(op->before, order), permuted(op->after, order)};
        if (const auto *op = node.as<ops::Resize>()) {
            ops::Resize resize = *op;
            resize.axes = permuted(op->axes, order);
            return resize;
        }
        return std::nullopt;
    }

    /// Reshapes in the stored order, moving only the axes that must meet in order to merge.
    Stored reshape(NodeId value, const Shape &shape)
    {
        const Shape &inputShape = old_[value].type.shape;
        const Axes place = inverse(stored_[value].order);
        // A group goes where its longest axis is stored; a new axis of length 1 follows the group
        // before it.
        std::multimap<int, AxisGroup> groups;
        int position = -1;
        for (const AxisGroup &group : groupAxes(inputShape, shape)) {
            const auto lengths = inputShape.begin();
            if (group.from < group.fromEnd)
                position = place[std::max_element(lengths + group.from, lengths + group.fromEnd) -
                                 lengths];
            groups.emplace(position, group);
        }

        Axes inputOrder;
        Axes outputOrder;
        for (const auto &[key, group] : groups) {
            for (int axis = group.from; axis < group.fromEnd; ++axis)
                inputOrder.push_back(axis);
            for (int axis = group.to; axis < group.toEnd; ++axis)
                outputOrder.push_back(axis);
        }
        return {new_.reshape(inOrder(value, inputOrder), permuted(shape, outputOrder)),
                outputOrder};
    }

    Stored rewrite(const Node &node)
    {
        if (const Tensor *value = node.constant())
            return plain(new_.constant(*value));
        if (const auto *op = node.as<ops::Transpose>()) {
            const Stored &input = stored_[node.inputs[0]];
            return {input.id, permuted(inverse(op->permutation), input.order)};
        }
        if (const auto *op = node.as<ops::Reshape>())
            return reshape(node.inputs[0], op->shape);

        const Axes order = commonOrder(node);
        const std::optional<Op> op = reordered(node, order);
        std::vector<NodeId> inputs;
        for (const NodeId input : node.inputs) {
            const bool follows = op && old_[input].type.rank() == node.type.rank();
            inputs.push_back(follows ? inOrder(input, order) : inOwnOrder(input));
        }
        return op ? Stored{new_.add(*op, inputs), order} : plain(new_.add(node.op, inputs));
    }

    const Graph &old_;
    GraphBuilder new_;
    std::vector<Stored> stored_;
    std::map<std::pair<NodeId, Axes>, NodeId> transposed_;
};

} // namespace

Graph sinkTransposes(const Graph &graph)
{
    return TransposeSinker(graph).run();
}

} // namespace onnxinfer::passes
