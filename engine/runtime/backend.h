// Where and how a model's graphs run.
#pragma once

#include "engine/passes/passes.h"
#include "engine/runtime/session.h"

namespace onnxinfer {

struct Backend {
    Accelerators accelerators;
    std::shared_ptr<ThreadPool> pool;
    /// The most that a run uses of `pool`; 0 means all.
    int threads = 0;
    Graph (*optimise)(Graph) = passes::optimise;

    std::unique_ptr<Session> compile(Graph graph) const;
    /// For a graph that runs once, which no device's compiler would pay for.
    std::unique_ptr<Session> compileForOneRun(Graph graph) const;
};

} // namespace onnxinfer
