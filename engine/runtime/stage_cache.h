// The plans that a model has made for the shapes that its data has taken.
#pragma once

#include "engine/onnx/lowering.h"
#include "engine/runtime/backend.h"

#include <list>
#include <mutex>

namespace onnxinfer {

struct PlannedStage {
    PlannedStage(importer::Stage lowered, const Backend &backend, Extent extent);

    /// Whether it was planned for the shapes and constants that `scope` holds.
    bool suits(const importer::Scope &scope) const;

    /// Its graph has moved into the plan.
    importer::Stage stage;
    std::shared_ptr<const Plan> plan;
};

struct CompiledStage {
    std::shared_ptr<const PlannedStage> planned;
    std::unique_ptr<Session> session;
    size_t bytes = 0;
};

/// The plans that any of several caches holds, so that none packs the same weights again. Safe to
/// use from any thread.
class SharedStages {
public:
    std::shared_ptr<const PlannedStage> stageAt(const importer::Scope &scope, size_t position,
                                                const Backend &backend);

private:
    std::mutex mutex_; // Guards stages_.
    std::unordered_map<const importer::SourceNode *, std::vector<std::weak_ptr<const PlannedStage>>>
        stages_;
};

class StageCache {
public:
    explicit StageCache(SharedStages &shared) : shared_(shared) {}

    /// Plans it unless a kept one suits. The result lasts until the next call for the same node.
    CompiledStage &stageAt(const importer::Scope &scope, size_t position, const Backend &backend);

private:
    SharedStages &shared_;
    /// By first node, the most recently used first.
    std::unordered_map<const importer::SourceNode *, std::list<CompiledStage>> stages_;
};

} // namespace onnxinfer
