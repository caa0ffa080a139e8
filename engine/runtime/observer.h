// Watching a run, for reports.
#pragma once

#include "engine/runtime/accelerator.h"

namespace onnxinfer {

class Plan;
namespace importer {
struct SourceNode;
}

/// Any of these may be empty.
struct Observer {
    /// Before each run of a plan that is kept, and after each of its steps.
    std::function<void(const Plan &plan)> beginPlan;
    Profiler step;
    /// Around a node that is lowered alone, and so around the plans of its subgraphs.
    std::function<void(const importer::SourceNode &node)> beginAlone;
    std::function<void(const importer::SourceNode &node)> endAlone;
};

} // namespace onnxinfer
