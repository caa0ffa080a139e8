#include "engine/runtime/runner.h"

#include "engine/runtime/thread_pool.h"

namespace onnxinfer {

Runner::Runner(std::shared_ptr<const OnnxModel> model, Accelerators accelerators, int threads,
               std::shared_ptr<Fallback> fallback)
    : Runner(std::move(model),
             {.accelerators = std::move(accelerators),
              .pool = ThreadPool::shared(),
              .threads = threads,
              .fallback = std::move(fallback)},
             std::make_shared<PlanCache::User>())
{
}

Runner::Runner(std::shared_ptr<const OnnxModel> model, Backend backend,
               std::shared_ptr<PlanCache::User> plans)
    : model_(std::move(model)), backend_(std::move(backend)), plans_(std::move(plans))
{
}

Runner Runner::sibling(int threads) const
{
    Backend backend = backend_;
    backend.threads = threads;
    return {model_, std::move(backend), plans_->sibling()};
}

Runner Runner::movedTo(std::shared_ptr<const Accelerator> device) const
{
    Backend backend = backend_;
    backend.accelerators = {std::move(device), backend_.accelerators.back()};
    return {model_, std::move(backend), std::make_shared<PlanCache::User>()};
}

Job &Runner::jobFor(TypeList inputs, Layout layout)
{
    if (job_ && job_->isFor(inputs, layout)) {
        job_->resume();
    } else {
        // Its memory may be needed for the new one.
        job_ = nullptr;
        job_ = std::make_unique<Job>(model_, inputs, layout, backend_, plans_);
    }
    return *job_;
}

void Runner::rest()
{
    if (job_)
        job_->rest();
}

} // namespace onnxinfer
