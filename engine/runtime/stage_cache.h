// The plans that a model has made for the shapes that its data has taken.
#pragma once

#include "engine/onnx/lowering.h"
#include "engine/runtime/backend.h"

#include <list>

namespace onnxinfer {

struct CompiledStage {
    /// Its graph has moved into the session.
    importer::Stage stage;
    std::unique_ptr<Session> session;
    size_t bytes = 0;

    /// Whether it was planned for the shapes and constants that `scope` holds.
    bool suits(const importer::Scope &scope) const;
};

class StageCache {
public:
    /// Plans it unless a kept one suits. The result lasts until the next call for the same node.
    CompiledStage &stageAt(const importer::Scope &scope, size_t position, const Backend &backend);

private:
    /// By first node, the most recently used first.
    std::unordered_map<const importer::SourceNode *, std::list<CompiledStage>> stages_;
};

} // namespace onnxinfer
