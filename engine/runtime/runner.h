// A model on its accelerators, for whatever input shapes come.
#pragma once

#include "engine/runtime/job.h"

#include <list>

namespace onnxinfer {

/// Plans for each set of input shapes when it first meets it, and keeps the last few.
/// One thread at a time.
class Runner {
public:
    /// `threads` is the most that a run uses of the process's pool; 0 means all.
    Runner(std::shared_ptr<const OnnxModel> model, Accelerators accelerators, int threads,
           std::shared_ptr<Fallback> fallback = nullptr);

    /// A runner for another thread. For the same shapes the two share one plan, and so its packed
    /// weights, and any job that is not in use. This may be called while another thread uses the
    /// runner.
    Runner sibling() const { return sibling(threads()); }
    Runner sibling(int threads) const;

    /// A runner with no plans yet, that has `device` in place of its first accelerator.
    Runner movedTo(std::shared_ptr<const Accelerator> device) const;

    /// The one that it prefers, or the CPU once it has fallen back.
    const std::shared_ptr<const Accelerator> &accelerator() const;
    const OnnxModel &model() const { return *model_; }
    const std::shared_ptr<const OnnxModel> &sharedModel() const { return model_; }
    int threads() const { return backend_.threads; }

    /// Throws if the model cannot run on these concrete types. The result lasts until the next
    /// call of this, or of rest().
    Job &jobFor(TypeList inputs, Layout layout = Layout::Model);
    /// Leaves its job, and so that working memory, to whichever sibling next needs one.
    void rest();

    /// As the Job would tell.
    struct Forecast {
        bool dependsOnData = false;
        std::vector<TensorType> outputTypes;
    };
    /// Plans as jobFor() does, and rests.
    Forecast forecastFor(TypeList inputs, Layout layout);

private:
    struct Jobs;
    struct Shared;

    Runner(std::shared_ptr<const OnnxModel> model, Backend backend, std::shared_ptr<Shared> shared);

    bool isFull() const;
    /// Moves them to the front of `kept_`.
    Jobs &jobsFor(TypeList inputs, Layout layout);
    std::shared_ptr<Jobs> findOrPlan(TypeList inputs, Layout layout) const;

    std::shared_ptr<const OnnxModel> model_;
    Backend backend_;
    std::shared_ptr<Shared> shared_;
    std::list<std::shared_ptr<Jobs>> kept_; // Most recently used first.
    /// Null, or one of the first in `kept_`.
    std::unique_ptr<Job> job_;
};

} // namespace onnxinfer
