#include "engine/ops/builder.h"
#include "engine/ops/conv.h"
#include "engine/passes/passes.h"

#include <map>

namespace onnxinfer::passes {
namespace {

using ops::Conv;
using Siblings = std::vector<NodeId>;

/// One of the widest vectors, which a layer of fewer filters takes just as long to fill.
constexpr int64_t kMostJoinedFilters = 16;

class SiblingJoiner {
public:
    explicit SiblingJoiner(const Graph &graph)
        : old_(graph), uses_(graph.useCounts()), values_(graph.size())
    {
        for (NodeId id = 0; id < graph.size(); ++id) {
            if (isNarrowLayer(id))
                narrowReaders_[graph[id].inputs[Conv::Data]].push_back(id);
        }
    }

    Graph run() &&
    {
        for (const NodeId id : old_.inputs)
            values_[id] = new_.input(old_[id].type);
        for (NodeId id = 0; id < old_.size(); ++id) {
            if (values_[id])
                continue;
            if (const Siblings siblings = siblingsFrom(id); siblings.size() > 1)
                join(siblings);
            else
                values_[id] = copied(old_[id]);
        }
        return std::move(new_).finish(valuesOf(old_.outputs));
    }

private:
    int64_t filtersOf(NodeId id) const { return old_[id].type.shape.back(); }
    const Tensor *constantOf(NodeId id, Conv::Operand operand) const
    {
        return old_[old_[id].inputs[operand]].constant();
    }

    bool isNarrowLayer(NodeId id) const
    {
        const auto *conv = old_[id].as<Conv>();
        return conv && !conv->scales && old_[id].inputs.size() <= Conv::Residual &&
               filtersOf(id) < kMostJoinedFilters && constantOf(id, Conv::Weights) &&
               constantOf(id, Conv::Bias);
    }

    bool areAlike(NodeId first, NodeId second) const
    {
        const Conv &a = *old_[first].as<Conv>();
        const Conv &b = *old_[second].as<Conv>();
        // The sums of whole numbers are kept exact, which those of others need not be.
        return a.window == b.window && a.activation == b.activation &&
               a.finalActivation == b.finalActivation &&
               ops::areWholeNumbers(*constantOf(first, Conv::Weights)) ==
                   ops::areWholeNumbers(*constantOf(second, Conv::Weights));
    }

    Siblings siblingsFrom(NodeId first) const
    {
        Siblings siblings;
        if (!isNarrowLayer(first))
            return siblings;
        const Siblings &readers = narrowReaders_.at(old_[first].inputs[Conv::Data]);
        const auto later = std::span(std::ranges::lower_bound(readers, first), readers.end());
        int64_t filters = 0;
        for (const NodeId id : later.first(std::min<size_t>(later.size(), kMostJoinedFilters))) {
            if (!values_[id] && old_[id].as<Conv>()->groups == 1 && areAlike(first, id) &&
                filters + filtersOf(id) <= kMostJoinedFilters) {
                siblings.push_back(id);
                filters += filtersOf(id);
            }
        }
        return !siblings.empty() && siblings[0] == first ? siblings : Siblings();
    }

    /// The depthwise layers that alone read them, if all have one and those are alike.
    Siblings depthwiseAfter(const Siblings &siblings) const
    {
        Siblings next;
        for (const NodeId id : siblings) {
            const auto readers = narrowReaders_.find(id);
            if (uses_[id] != 1 || readers == narrowReaders_.end())
                return {};
            const NodeId reader = next.emplace_back(readers->second[0]);
            if (old_[reader].as<Conv>()->groups != filtersOf(id) ||
                filtersOf(reader) != filtersOf(id) || !areAlike(next[0], reader))
                return {};
        }
        return next;
    }

    NodeId addJoined(const Siblings &siblings, NodeId input, int64_t groups)
    {
        Origins origins;
        for (const NodeId id : siblings)
            std::ranges::copy(old_[id].origins, std::back_inserter(origins));
        new_.setOrigins(std::move(origins));
        std::vector inputs{input};
        for (const Conv::Operand operand : {Conv::Weights, Conv::Bias}) {
            std::vector<NodeId> parts;
            for (const NodeId id : siblings)
                parts.push_back(new_.constant(*constantOf(id, operand)));
            inputs.push_back(new_.concat(std::move(parts), 0));
        }
        Conv conv = *old_[siblings[0]].as<Conv>();
        conv.groups = groups;
        return new_.add(std::move(conv), std::move(inputs));
    }

    void join(const Siblings &siblings)
    {
        const NodeId joined =
            addJoined(siblings, valuesOf({old_[siblings[0]].inputs[Conv::Data]})[0], 1);
        slice(joined, siblings);
        if (const Siblings next = depthwiseAfter(siblings); !next.empty())
            slice(addJoined(next, joined, new_.shape(joined).back()), next);
    }

    void slice(NodeId joined, const Siblings &siblings)
    {
        for (int64_t first = 0; const NodeId id : siblings) {
            new_.setOrigins(old_[id].origins);
            values_[id] = new_.slice(joined, new_.rank(joined) - 1, first, filtersOf(id));
            first += filtersOf(id);
        }
    }

    NodeId copied(const Node &node)
    {
        new_.setOrigins(node.origins);
        return node.constant() ? new_.constant(*node.constant())
                               : new_.add(node.op, valuesOf(node.inputs));
    }

    std::vector<NodeId> valuesOf(std::vector<NodeId> ids) const
    {
        for (NodeId &id : ids)
            id = values_[id].value_or(0);
        return ids;
    }

    const Graph &old_;
    GraphBuilder new_;
    std::vector<int> uses_;
    std::map<NodeId, Siblings> narrowReaders_;
    std::vector<std::optional<NodeId>> values_;
};

} // namespace

Graph joinNarrowSiblings(const Graph &graph)
{
    return SiblingJoiner(graph).run();
}

} // namespace onnxinfer::passes
