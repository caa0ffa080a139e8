#include "engine/runtime/runner.h"

#include "engine/runtime/thread_pool.h"

namespace onnxinfer {
namespace {

constexpr size_t kPlansKept = 4;

} // namespace

Runner::Runner(std::shared_ptr<const Model> model, Accelerators accelerators, int threads)
    : model_(std::move(model)), backend_{std::move(accelerators), ThreadPool::shared(), threads}
{
}

Job &Runner::jobFor(TypeList inputs, Layout layout)
{
    const auto known = std::ranges::find_if(entries_, [&](const Entry &entry) {
        return entry.layout == layout && std::ranges::equal(entry.inputs, inputs);
    });
    if (known != entries_.end()) {
        entries_.splice(entries_.begin(), entries_, known);
        return *known->job;
    }

    while (entries_.size() == kPlansKept || (!entries_.empty() && model_->budget().isTight()))
        entries_.pop_back();
    auto job = std::make_unique<Job>(model_, inputs, layout, backend_);
    entries_.push_front({{inputs.begin(), inputs.end()}, layout, std::move(job)});
    return *entries_.front().job;
}

} // namespace onnxinfer
