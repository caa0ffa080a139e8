// One run of a model whose shapes or course depend on its data.
#pragma once

#include "engine/runtime/observer.h"
#include "engine/runtime/stage_cache.h"

namespace onnxinfer {

class StagedRun {
public:
    StagedRun(StageCache &cache, const Backend &backend, const Observer &observer)
        : cache_(cache), backend_(backend), observer_(observer)
    {
    }

    /// The graph's outputs, in the types in which they were computed. May throw Interrupted.
    std::vector<Tensor> run(const importer::SourceGraph &graph, CompiledStage &first,
                            TensorList inputs);

private:
    std::vector<Tensor> runFrom(importer::Scope &scope, size_t position);
    /// Returns the place of the next node to run.
    size_t runStage(importer::Scope &scope, CompiledStage &compiled, TensorList inputs);
    void runAlone(importer::Scope &scope, size_t position);
    void runSession(importer::Scope &scope, const importer::Stage &stage, Session &session,
                    TensorList inputs, const Profiler &profiler);
    void countTrip();

    StageCache &cache_;
    const Backend &backend_;
    const Observer &observer_;
    int64_t trips_ = 0;
};

} // namespace onnxinfer
