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
    Runner(std::shared_ptr<const Model> model, Accelerators accelerators, int threads,
           std::shared_ptr<Fallback> fallback = nullptr);

    /// A runner for another thread. For the same shapes the two share one plan, and so its packed
    /// weights. This may be called while another thread uses the runner.
    Runner sibling() const { return {model_, backend_, shared_}; }

    /// A runner with no plans yet, that has `device` in place of its first accelerator.
    Runner movedTo(std::shared_ptr<const Accelerator> device) const;

    /// The one that it prefers, or the CPU once it has fallen back.
    const std::shared_ptr<const Accelerator> &accelerator() const;
    const Model &model() const { return *model_; }
    int threads() const { return backend_.threads; }

    /// Throws if the model cannot run on these concrete types. The result lasts until the next
    /// call.
    Job &jobFor(TypeList inputs, Layout layout = Layout::Model);

private:
    struct Entry {
        std::vector<TensorType> inputs;
        Layout layout;
        std::unique_ptr<Job> job;
        size_t bytes;
    };

    struct Shared;

    Runner(std::shared_ptr<const Model> model, Backend backend, std::shared_ptr<Shared> shared);

    bool isFull() const;
    std::unique_ptr<Job> makeJob(TypeList inputs, Layout layout) const;

    std::shared_ptr<const Model> model_;
    Backend backend_;
    std::shared_ptr<Shared> shared_;
    std::list<Entry> entries_; // Most recently used first.
};

} // namespace onnxinfer
