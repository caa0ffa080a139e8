// Where and how a model's graphs run.
#pragma once

#include "engine/passes/passes.h"
#include "engine/runtime/session.h"
#include "engine/runtime/weight_store.h"

namespace onnxinfer {

struct Backend {
    Accelerators accelerators;
    std::shared_ptr<ThreadPool> pool;
    /// The most that a run uses of `pool`; 0 means all.
    int threads = 0;
    Graph (*optimise)(Graph) = passes::optimise;
    /// Null if a DeviceFailure is for the caller to handle.
    std::shared_ptr<Fallback> fallback;
    std::shared_ptr<WeightStore> weights = std::make_shared<WeightStore>();

    /// The accelerator that it prefers, or the CPU once it has fallen back.
    const std::shared_ptr<const Accelerator> &inUse() const;
    std::shared_ptr<const Plan> plan(Graph graph, Extent extent) const;
    std::unique_ptr<Session> sessionOn(const std::shared_ptr<const Plan> &plan) const;
    /// For a graph that runs once, which no device's compiler would pay for.
    std::unique_ptr<Session> compileForOneRun(Graph graph) const;
};

} // namespace onnxinfer
