// One run of a model whose shapes or course depend on its data.
#pragma once

#include "engine/runtime/observer.h"
#include "engine/runtime/plan_cache.h"

namespace onnxinfer {

/// The stages that a job last ran, which the cache then keeps for its next run.
using StagesInUse = std::unordered_map<PlanCache::Place, PlanCache::Held>;

class StagedRun {
public:
    StagedRun(const PlanCache::User &cache, StagesInUse &inUse, const Backend &backend,
              const Observer &observer)
        : cache_(cache), inUse_(inUse), backend_(backend), observer_(observer)
    {
    }

    /// The graph's outputs, in the types in which they were computed. May throw Interrupted.
    std::vector<Tensor> run(const importer::SourceGraph &graph, const importer::Stage &first,
                            Session &session, TensorList inputs);

private:
    std::vector<Tensor> runFrom(importer::Scope &scope, size_t position);
    PlanCache::Held stageAt(const importer::Scope &scope, size_t position);
    /// Returns the place of the next node to run.
    size_t runStage(importer::Scope &scope, const importer::Stage &stage, Session &session,
                    TensorList inputs);
    void runAlone(importer::Scope &scope, size_t position);
    void runSession(importer::Scope &scope, const importer::Stage &stage, Session &session,
                    TensorList inputs, const Profiler &profiler);
    void countTrip();

    const PlanCache::User &cache_;
    StagesInUse &inUse_;
    const Backend &backend_;
    const Observer &observer_;
    int64_t trips_ = 0;
};

} // namespace onnxinfer
