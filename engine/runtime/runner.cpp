#include "engine/runtime/runner.h"

#include "engine/runtime/thread_pool.h"

namespace onnxinfer {
namespace {

constexpr size_t kPlansKept = 4;
/// A small model keeps more, since it may be run on crops of many sizes.
constexpr size_t kSmallPlansKept = 64;
constexpr size_t kSmallPlansBytes = mebibytes(256);

} // namespace

Runner::Runner(std::shared_ptr<const Model> model, Accelerators accelerators, int threads)
    : model_(std::move(model)), backend_{std::move(accelerators), ThreadPool::shared(), threads}
{
}

bool Runner::isFull() const
{
    size_t bytes = 0;
    for (const Entry &entry : entries_)
        bytes += entry.bytes;
    return entries_.size() >= (bytes < kSmallPlansBytes ? kSmallPlansKept : kPlansKept);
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

    const Budget &budget = model_->budget();
    while (!entries_.empty() && (isFull() || budget.isTight()))
        entries_.pop_back();
    const size_t before = budget.used();
    auto job = std::make_unique<Job>(model_, inputs, layout, backend_);
    entries_.push_front({{inputs.begin(), inputs.end()},
                         layout,
                         std::move(job),
                         std::max(budget.used(), before) - before});
    return *entries_.front().job;
}

} // namespace onnxinfer
