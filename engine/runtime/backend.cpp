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

std::unique_ptr<Session> Backend::compile(Graph graph) const
{
    const auto plan = std::make_shared<Plan>(optimise(std::move(graph)), accelerators);
    return std::make_unique<Session>(plan, pool, isWorthATeam(plan->graph()) ? threads : 1);
}

std::unique_ptr<Session> Backend::compileForOneRun(Graph graph) const
{
    return Backend{{accelerators.back()}, pool, threads, optimise}.compile(std::move(graph));
}

} // namespace onnxinfer
