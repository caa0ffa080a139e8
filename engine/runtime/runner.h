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
    Runner(std::shared_ptr<const Model> model, Accelerators accelerators, int threads);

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

    bool isFull() const;

    std::shared_ptr<const Model> model_;
    Backend backend_;
    std::list<Entry> entries_; // Most recently used first.
};

} // namespace onnxinfer
