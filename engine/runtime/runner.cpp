#include "engine/runtime/runner.h"

#include "engine/runtime/thread_pool.h"

namespace onnxinfer {
namespace {

constexpr size_t kPlansKept = 4;
/// A small model keeps more, since it may be run on crops of many sizes.
constexpr size_t kSmallPlansKept = 64;
constexpr size_t kSmallPlansBytes = mebibytes(256);

} // namespace

/// The plans that a runner or any of its siblings holds.
struct Runner::Shared {
    struct Known {
        std::vector<TensorType> inputs;
        Layout layout;
        std::weak_ptr<Job::Plans> plans;
    };

    std::mutex mutex; // Guards `known`. Held while planning, so that siblings wait for the plan.
    std::vector<Known> known;
};

Runner::Runner(std::shared_ptr<const Model> model, Accelerators accelerators, int threads,
               std::shared_ptr<Fallback> fallback)
    : Runner(std::move(model),
             {.accelerators = std::move(accelerators),
              .pool = ThreadPool::shared(),
              .threads = threads,
              .fallback = std::move(fallback)},
             std::make_shared<Shared>())
{
}

Runner::Runner(std::shared_ptr<const Model> model, Backend backend, std::shared_ptr<Shared> shared)
    : model_(std::move(model)), backend_(std::move(backend)), shared_(std::move(shared))
{
}

Runner Runner::movedTo(std::shared_ptr<const Accelerator> device) const
{
    return {model_,
            {std::move(device), backend_.accelerators.back()},
            backend_.threads,
            backend_.fallback};
}

const std::shared_ptr<const Accelerator> &Runner::accelerator() const
{
    return backend_.fallback && backend_.fallback->hasHappened() ? backend_.accelerators.back()
                                                                 : backend_.accelerators.front();
}

std::unique_ptr<Job> Runner::makeJob(TypeList inputs, Layout layout) const
{
    const std::scoped_lock lock(shared_->mutex);
    std::erase_if(shared_->known, [](const Shared::Known &known) { return known.plans.expired(); });
    for (const Shared::Known &known : shared_->known) {
        if (known.layout != layout || !std::ranges::equal(known.inputs, inputs))
            continue;
        if (auto plans = known.plans.lock())
            return std::make_unique<Job>(model_, inputs, layout, backend_, std::move(plans));
    }
    auto job = std::make_unique<Job>(model_, inputs, layout, backend_);
    shared_->known.push_back({{inputs.begin(), inputs.end()}, layout, job->plans()});
    return job;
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
    auto job = makeJob(inputs, layout);
    entries_.push_front({{inputs.begin(), inputs.end()},
                         layout,
                         std::move(job),
                         std::max(budget.used(), before) - before});
    return *entries_.front().job;
}

} // namespace onnxinfer
