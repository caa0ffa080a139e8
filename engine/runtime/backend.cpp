#include "engine/runtime/backend.h"

namespace onnxinfer {
namespace {

/// Whether it takes much longer than waking a thread does.
bool isWorthATeam(const Graph &graph)
{
    constexpr double leastWork = 100'000;
    double work = 0;
    for (const Node &node : graph.nodes) {
        if (node.isComputed())
            work += node.op.work(graph.typesOf(node.inputs), node.type);
    }
    return work >= leastWork;
}

} // namespace

const std::shared_ptr<const Accelerator> &Backend::inUse() const
{
    return fallback && fallback->hasHappened() ? accelerators.back() : accelerators.front();
}

std::shared_ptr<const Plan> Backend::plan(Graph graph, Extent extent) const
{
    const auto planOn = [&](const Accelerators &chosen, Graph optimised) {
        if (chosen.size() == 1 && chosen[0]->traits().takesTransformerSteps)
            optimised = passes::fuseTransformerSteps(std::move(optimised));
        weights->share(optimised);
        return std::make_shared<Plan>(std::move(optimised), chosen, extent);
    };
    try {
        if (!fallback || (accelerators.size() > 1 && !fallback->hasHappened())) {
            const auto prepare =
                accelerators[0]->traits().takesQdq ? passes::optimiseKeepingScales : optimise;
            return planOn(accelerators, prepare(fallback ? Graph(graph) : std::move(graph)));
        }
    } catch (const DeviceFailure &failure) {
        if (!fallback)
            throw;
        fallback->happen(failure.what());
    }
    return planOn({accelerators.back()}, optimise(std::move(graph)));
}

std::unique_ptr<Session> Backend::sessionOn(const std::shared_ptr<const Plan> &plan) const
{
    return std::make_unique<Session>(plan, pool, isWorthATeam(plan->graph()) ? threads : 1,
                                     fallback);
}

std::unique_ptr<Session> Backend::compileForOneRun(Graph graph) const
{
    return sessionOn(
        std::make_shared<Plan>(optimise(std::move(graph)), Accelerators{accelerators.back()}));
}

} // namespace onnxinfer
