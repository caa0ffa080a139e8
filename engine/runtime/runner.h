// A model on its accelerators, for whatever input shapes come.
#pragma once

#include "engine/runtime/job.h"

namespace onnxinfer {

/// Plans for each set of input shapes when it first meets it. One thread at a time.
class Runner {
public:
    /// `threads` is the most that a run uses of the process's pool; 0 means all.
    Runner(std::shared_ptr<const OnnxModel> model, Accelerators accelerators, int threads,
           std::shared_ptr<Fallback> fallback = nullptr);

    /// A runner for another thread. The two share their plans, and any working memory that is not
    /// in use. This may be called while another thread uses the runner.
    Runner sibling() const { return sibling(threads()); }
    Runner sibling(int threads) const;

    /// A runner with no plans yet, that has `device` in place of its first accelerator.
    Runner movedTo(std::shared_ptr<const Accelerator> device) const;

    const Backend &backend() const { return backend_; }
    const std::shared_ptr<const Accelerator> &accelerator() const { return backend_.inUse(); }
    const OnnxModel &model() const { return *model_; }
    const std::shared_ptr<const OnnxModel> &sharedModel() const { return model_; }
    int threads() const { return backend_.threads; }

    /// Throws if the model cannot run on these concrete types. The result lasts until the next
    /// call of this, or of rest().
    Job &jobFor(TypeList inputs, Layout layout = Layout::Model);
    /// Leaves its working memory to whichever sibling next needs it.
    void rest();

private:
    Runner(std::shared_ptr<const OnnxModel> model, Backend backend,
           std::shared_ptr<PlanCache::User> plans);

    std::shared_ptr<const OnnxModel> model_;
    Backend backend_;
    std::shared_ptr<PlanCache::User> plans_;
    /// The last, whose plans the cache keeps for that reason.
    std::unique_ptr<Job> job_;
};

} // namespace onnxinfer
