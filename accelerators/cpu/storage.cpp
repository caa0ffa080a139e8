#include "accelerators/cpu/storage.h"

#include "engine/ops/movement.h"
#include "engine/runtime/memory_plan.h"

namespace onnxinfer::cpu {
namespace {

/// Rows shorter than a vector are quicker to copy once than to work on where they lie.
constexpr int64_t kShortestPitchedRow = 8;

/// A value is part of its root's memory. A root is its own.
struct Alias {
    NodeId root;
    int64_t offset; ///< Elements.
    int64_t pitch;
};

class StoragePlanner {
public:
    StoragePlanner(const Graph &graph, std::span<const KernelDefinition *const> kernels,
                   std::span<const NodeId> chainEnds)
        : graph_(graph), chainEnds_(chainEnds), needsDense_(graph.nodes.size()),
          settled_(graph.nodes.size()), inPlace_(graph.nodes.size())
    {
        for (NodeId id = 0; id < graph.size(); ++id) {
            aliases_.push_back({id, 0, columns(id)});
            settled_[id] = !kernels[id];
            if (kernels[id] && (!kernels[id]->takesPitches || graph[id].as<ops::Reshape>())) {
                needsDense_[id] = true;
                for (const NodeId input : graph[id].inputs)
                    needsDense_[input] = true;
            }
        }
        for (const NodeId id : graph.outputs)
            settled_[id] = true;
    }

    Storage run(const std::vector<bool> &kept) &&
    {
        // Backwards, since a result must have its place before its parts can be computed into it.
        for (NodeId id = graph_.size() - 1; id >= 0; --id) {
            if (graph_[id].as<ops::Concat>())
                gatherParts(id);
            else if (graph_[id].as<ops::Reshape>() && settled_[id])
                inPlace_[id] = tryToPlace(graph_[id].inputs[0], asAlias(id, graph_[id].inputs[0]));
        }
        for (NodeId id = 0; id < graph_.size(); ++id) {
            if (!settled_[id])
                inPlace_[id] = inPlace_[id] || tryToReadInPlace(id);
        }
        return locate(lifetimes(kept));
    }

private:
    int64_t columns(NodeId id) const { return Operand{graph_[id].type}.columns(); }
    Operand operand(NodeId id) const { return {graph_[id].type, aliases_[id].pitch}; }

    /// `reshaped` in the memory of the dense value `id`.
    Alias asAlias(NodeId id, NodeId reshaped) const
    {
        return {aliases_[id].root, aliases_[id].offset, columns(reshaped)};
    }

    /// `part` at `offset` in `whole`, if stepping through it by `strides` makes it rows at a pitch
    /// that all its users take.
    std::optional<Alias> within(NodeId whole, NodeId part, const ops::StridedView &view) const
    {
        const Shape &shape = graph_[part].type.shape;
        for (const int64_t pitch : {columns(part), aliases_[whole].pitch}) {
            const bool allowed = pitch == columns(part) ||
                                 (!needsDense_[part] && columns(part) >= kShortestPitchedRow);
            if (allowed && repeating(shape, view.strides) ==
                               repeating(shape, Operand{graph_[part].type, pitch}.strides()))
                return Alias{aliases_[whole].root, aliases_[whole].offset + view.offset, pitch};
        }
        return std::nullopt;
    }

    bool tryToPlace(NodeId id, const std::optional<Alias> &alias)
    {
        if (settled_[id] || !alias)
            return false;
        aliases_[id] = *alias;
        settled_[id] = true;
        return true;
    }

    void gatherParts(NodeId concat)
    {
        const int axis = graph_[concat].as<ops::Concat>()->axis;
        ops::StridedView view{0, operand(concat).strides()};
        bool all = true;
        for (const NodeId part : graph_[concat].inputs) {
            all = tryToPlace(part, within(concat, part, view)) && all;
            view.offset += graph_[part].type.shape[axis] * view.strides[axis];
        }
        inPlace_[concat] = all;
    }

    bool tryToReadInPlace(NodeId id)
    {
        const NodeId input = graph_[id].inputs[0];
        if (graph_[id].as<ops::Reshape>())
            return tryToPlace(id, asAlias(input, id));
        const auto *slice = graph_[id].as<ops::Slice>();
        return slice && tryToPlace(id, within(input, id,
                                              slice->view(graph_[input].type.shape,
                                                          operand(input).strides())));
    }

    /// For each root, from the first write to any part of it until the last read.
    std::vector<MemoryBlock> lifetimes(const std::vector<bool> &kept) const
    {
        std::vector<MemoryBlock> blocks(graph_.nodes.size());
        for (NodeId id = graph_.size() - 1; id >= 0; --id)
            blocks[aliases_[id].root].firstUse = id;
        const auto keep = [&](NodeId value, NodeId until) {
            auto &lastUse = blocks[aliases_[value].root].lastUse;
            lastUse = std::max(lastUse, until);
        };
        for (NodeId id = 0; id < graph_.size(); ++id) {
            blocks[id].size = graph_[id].type.byteSize();
            keep(id, id);
            // The values inside a chain are whole only if its links run one by one.
            for (const NodeId input : graph_[id].inputs)
                keep(input, chainEnds_[input] == chainEnds_[id] ? id : chainEnds_[id]);
        }
        for (NodeId id = 0; id < std::ssize(kept); ++id) {
            if (kept[id]) {
                blocks[aliases_[id].root].firstUse = 0;
                keep(id, graph_.size());
            }
        }
        return blocks;
    }

    Storage locate(const std::vector<MemoryBlock> &all)
    {
        using Space = Location::Space;
        std::vector<Location> roots(graph_.nodes.size());
        for (int i = 0; i < std::ssize(graph_.inputs); ++i)
            roots[graph_.inputs[i]] = {Space::Input, i};
        for (int i = 0; i < std::ssize(graph_.outputs); ++i)
            roots[graph_.outputs[i]] = {Space::Output, i};

        std::vector<NodeId> inArena;
        for (NodeId id = 0; id < graph_.size(); ++id) {
            if (graph_[id].constant())
                roots[id] = {Space::Constant, id};
            else if (aliases_[id].root == id && roots[id].space == Space::Arena)
                inArena.push_back(id);
        }
        const MemoryPlan plan = planMemory(permuted(all, inArena));
        for (size_t i = 0; i < inArena.size(); ++i)
            roots[inArena[i]].offset = plan.offsets[i];

        Storage storage{.inPlace = std::move(inPlace_), .arenaSize = plan.size};
        for (NodeId id = 0; id < graph_.size(); ++id) {
            Location &location = storage.locations.emplace_back(roots[aliases_[id].root]);
            location.offset += aliases_[id].offset * sizeOf(graph_[id].type.element);
            location.pitch = aliases_[id].pitch;
        }
        return storage;
    }

    const Graph &graph_;
    std::span<const NodeId> chainEnds_;
    std::vector<Alias> aliases_;
    std::vector<bool> needsDense_;
    /// Whether a value's place is decided.
    std::vector<bool> settled_;
    std::vector<bool> inPlace_;
};

} // namespace

Storage planStorage(const Graph &graph, std::span<const KernelDefinition *const> kernels,
                    std::span<const NodeId> chainEnds, const std::vector<bool> &kept)
{
    return StoragePlanner(graph, kernels, chainEnds).run(kept);
}

} // namespace onnxinfer::cpu
