#include "engine/ops/builder.h"
#include "engine/ops/bytes.h"
#include "engine/ops/picking.h"
#include "engine/passes/passes.h"

#include <map>

namespace onnxinfer::passes {
namespace {

/// For each value, how all of its readers would round it, if they agree.
std::vector<std::optional<ops::Rounding>> agreedRoundings(const Graph &graph)
{
    std::vector<std::optional<ops::Rounding>> agreed(graph.size());
    std::vector<bool> isRead(graph.size());
    for (const NodeId id : graph.outputs)
        isRead[id] = true;
    for (NodeId id = graph.size(); id-- > 0;) {
        const Node &node = graph[id];
        const auto *toBytes = node.as<ops::ToBytes>();
        const auto wanted = toBytes                    ? toBytes->rounding
                            : ops::picksElements(node) ? agreed[id]
                                                       : std::nullopt;
        for (const NodeId input : node.inputs) {
            agreed[input] = !isRead[input] || agreed[input] == wanted ? wanted : std::nullopt;
            isRead[input] = true;
        }
    }
    return agreed;
}

class EarlyRounder {
public:
    explicit EarlyRounder(const Graph &graph)
        : old_(graph), agreed_(agreedRoundings(graph)), values_(graph.size()),
          isRounded_(graph.size())
    {
    }

    Graph run() &&
    {
        for (const NodeId id : old_.inputs)
            values_[id] = new_.input(old_[id].type);
        for (NodeId id = 0; id < old_.size(); ++id) {
            if (!old_[id].as<ops::Input>())
                values_[id] = rewrite(id);
        }
        return std::move(new_).finish(permuted(values_, old_.outputs));
    }

private:
    NodeId rewrite(NodeId id)
    {
        const Node &node = old_[id];
        new_.setOrigins(node.origins);
        if (const Tensor *value = node.constant())
            return new_.constant(*value);
        if (const auto *toBytes = node.as<ops::ToBytes>())
            return bytesOf(node.inputs[0], toBytes->rounding);

        const std::optional<ops::Rounding> &rounding = agreed_[id];
        if (!rounding || !ops::picksElements(node) || !paysToRoundBefore(node))
            return new_.add(node.op, permuted(values_, node.inputs));
        std::vector<NodeId> inputs;
        inputs.reserve(node.inputs.size());
        for (const NodeId input : node.inputs)
            inputs.push_back(bytesOf(input, *rounding));
        isRounded_[id] = true;
        return new_.add(node.op, std::move(inputs));
    }

    /// Not if floats stay, of which the node takes only some.
    bool paysToRoundBefore(const Node &node) const
    {
        return agreed_[node.inputs[0]] || node.type.count() >= old_[node.inputs[0]].type.count();
    }

    NodeId bytesOf(NodeId id, const ops::Rounding &rounding)
    {
        if (isRounded_[id])
            return values_[id];
        const auto [entry, isNew] = bytes_.try_emplace({id, rounding});
        if (isNew)
            entry->second = new_.add(ops::ToBytes{rounding}, {values_[id]});
        return entry->second;
    }

    const Graph &old_;
    GraphBuilder new_;
    std::vector<std::optional<ops::Rounding>> agreed_;
    /// By node of the old graph: its place in the new one, and whether that holds its bytes.
    std::vector<NodeId> values_;
    std::vector<bool> isRounded_;
    std::map<std::pair<NodeId, ops::Rounding>, NodeId> bytes_;
};

} // namespace

Graph roundEarly(const Graph &graph)
{
    return EarlyRounder(graph).run();
}

} // namespace onnxinfer::passes
