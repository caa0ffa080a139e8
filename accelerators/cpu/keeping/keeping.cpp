#include "accelerators/cpu/keeping/keeping.h"

#include "accelerators/cpu/keeping/area.h"
#include "accelerators/cpu/keeping/gathered.h"

#include <chrono>
#include <numeric>
#include <utility>

namespace onnxinfer::cpu {
namespace {

/// Which layers work by cells, and where the values lie.
struct KeepingPlan {
    struct Layer {
        /// Of its cells. 0 if it runs whole.
        int side = 0;
        /// The node whose locality chooses them.
        NodeId leader = 0;
        double work = 0;
    };

    KeepingPlan(const Program &program, const PictureInput &picture)
        : localities(findLocalities(program.graph, picture)), layers(program.graph.nodes.size())
    {
        const Graph &graph = program.graph;
        for (NodeId id = 0; id < graph.size(); ++id) {
            const Node &node = graph[id];
            if (!program.kernels[id])
                continue;
            layers[id] = {cellSideOf(program, id), id,
                          node.op.work(graph.typesOf(node.inputs), node.type)};
        }
        // A chain would have to compute again all that its last link's windows cover.
        std::vector<NodeId> unchained(layers.size());
        std::iota(unchained.begin(), unchained.end(), 0);
        storage = planStorage(program.stored(), program.kernels, unchained, chooseKept(graph));
        for (NodeId id = 0; id < graph.size(); ++id)
            work += storage.inPlace[id] ? 0 : layers[id].work;
    }

    int cellSideOf(const Program &program, NodeId id) const
    {
        const Node &node = program.graph[id];
        const std::optional<Locality> &locality = localities[id];
        if (!locality || node.type.rank() != 4 || node.type.shape[0] != 1 ||
            locality->down.axis != 1 || locality->across.axis != 2)
            return 0;
        const KernelDefinition &kernel = *program.kernels[id];
        return kernel.cellSide > 0                          ? kernel.cellSide
               : canBeGathered(program.graph, node, kernel) ? 1
                                                            : 0;
    }

    /// A value need not be kept if it is read only where it has just been computed.
    std::vector<bool> chooseKept(const Graph &graph)
    {
        const std::vector<int> uses = graph.useCounts();
        std::vector<bool> kept(layers.size());
        for (NodeId id = graph.size() - 1; id >= 0; --id) {
            if (layers[id].side == 0)
                continue;
            kept[id] = layers[id].leader == id;
            const NodeId input = graph[id].inputs[0];
            if (readsOwnPixel(graph[id]) && uses[input] == 1)
                layers[input].leader = layers[id].leader;
        }
        return kept;
    }

    std::vector<std::optional<Locality>> localities;
    std::vector<Layer> layers;
    Storage storage;
    double work = 0;
};

class KeepingInstance final : public KeepingExecutable {
public:
    KeepingInstance(const Program &program, const PictureInput &picture, int threads)
        : program_(program), plan_(program, picture), workspace_(program, plan_.storage, threads),
          trays_(threads)
    {
        for (NodeId id = 0; id < program.graph.size(); ++id) {
            if (!workspace_.isStep(id))
                continue;
            std::unique_ptr<Kernel> kernel = workspace_.createKernel(id);
            if (plan_.layers[id].side > 0 && program.kernels[id]->cellSide == 0)
                kernel = withGathering(std::move(kernel), *program.kernels[id],
                                       workspace_.requestFor(id), trays_);
            steps_.push_back({id, std::move(kernel)});
        }
    }

    double limitTo(const Change &change) override
    {
        std::vector<Change::Blocks> kinds = change.blocks;
        for (Change::Blocks &kind : kinds)
            kind.mask = nullptr;
        if (kinds_ != kinds)
            findAreas(kinds);
        for (Area &area : areas_)
            area.select(change);
        isLimited_ = true;
        double work = 0;
        for (const Step &step : steps_)
            work += plan_.layers[step.node].work * (step.area ? areas_[*step.area].share() : 1);
        return work / plan_.work;
    }

    void liftLimit() override { isLimited_ = false; }

    void run(TensorList inputs, TensorList outputs, const RunContext &context) override
    {
        using Clock = std::chrono::steady_clock;
        const bool isLimited = std::exchange(isLimited_, false);
        for (const auto &[node, kernel, area] : steps_) {
            if (context.stop.stop_requested())
                return;
            workspace_.locate(node, inputs, outputs, at_);
            const auto start = context.profiler ? Clock::now() : Clock::time_point();
            if (!isLimited || !area)
                kernel->run(at_, context.team);
            else if (const Cells &cells = areas_[*area].cells(); cells.count() > 0)
                kernel->runCells(at_, cells, context.team);
            if (context.profiler)
                context.profiler(
                    program_.graph[node], program_.kernels[node]->name,
                    std::chrono::duration<double, std::milli>(Clock::now() - start).count());
        }
    }

private:
    struct Step {
        NodeId node;
        std::unique_ptr<Kernel> kernel;
        /// Nothing if it runs whole.
        std::optional<size_t> area;
    };

    void findAreas(const std::vector<Change::Blocks> &kinds)
    {
        kinds_.reset();
        areas_.clear();
        for (Step &step : steps_) {
            const KeepingPlan::Layer &layer = plan_.layers[step.node];
            const std::optional<Locality> &locality = plan_.localities[layer.leader];
            if (layer.side == 0 || !locality)
                continue;
            const Shape &shape = program_.graph[step.node].type.shape;
            Area::Grid grid{shape[1], shape[2], layer.side};
            for (const auto &[mask, halo, finestCell] : kinds) {
                Area::Followers &followers = grid.followers.emplace_back();
                if (locality->down.scale * finestCell <= 1)
                    followers = {locality->down.within(halo), locality->across.within(halo)};
            }
            const auto same = std::ranges::find(areas_, grid, &Area::grid);
            step.area = same - areas_.begin();
            if (same == areas_.end())
                areas_.emplace_back(std::move(grid));
        }
        kinds_ = kinds;
    }

    const Program &program_;
    KeepingPlan plan_;
    Workspace workspace_;
    std::vector<Tray> trays_;
    std::vector<Step> steps_;
    Addresses at_;
    /// That the areas are for, without their masks.
    std::optional<std::vector<Change::Blocks>> kinds_;
    std::vector<Area> areas_;
    bool isLimited_ = false;
};

} // namespace

Keeping foreseeKeeping(const Program &program, const PictureInput &picture)
{
    const KeepingPlan plan(program, picture);
    double work = 0;
    for (const KeepingPlan::Layer &layer : plan.layers)
        work += layer.side > 0 ? layer.work : 0;
    return {work > 0 ? work / plan.work : 0, plan.storage.arenaSize};
}

std::unique_ptr<KeepingExecutable> createKeeping(const Program &program,
                                                 const PictureInput &picture, int threads)
{
    return std::make_unique<KeepingInstance>(program, picture, threads);
}

} // namespace onnxinfer::cpu
