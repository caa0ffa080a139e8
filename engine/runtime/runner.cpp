#include "engine/runtime/runner.h"

#include "engine/base/interruptible_mutex.h"
#include "engine/runtime/thread_pool.h"

namespace onnxinfer {
namespace {

constexpr size_t kPlansKept = 4;
/// A small model keeps more, since it may be run on crops of many sizes.
constexpr size_t kSmallPlansKept = 64;
constexpr size_t kSmallPlansBytes = mebibytes(256);

} // namespace

/// For one set of shapes and one number of threads.
struct Runner::Jobs {
    bool isFor(TypeList types, Layout wanted) const
    {
        return layout == wanted && std::ranges::equal(inputs, types);
    }

    std::vector<TensorType> inputs;
    Layout layout = Layout::Model;
    int threads = 0;
    std::shared_ptr<Job::Plans> plans;
    Forecast forecast;
    size_t bytes = 0;

    std::mutex mutex; // Guards `idle`.
    std::vector<std::unique_ptr<Job>> idle;
};

/// What a runner or any of its siblings keeps.
struct Runner::Shared {
    InterruptibleMutex mutex; // Guards `known`. Held while planning, so that siblings wait for it.
    std::vector<std::weak_ptr<Jobs>> known;
};

Runner::Runner(std::shared_ptr<const OnnxModel> model, Accelerators accelerators, int threads,
               std::shared_ptr<Fallback> fallback)
    : Runner(std::move(model),
             {.accelerators = std::move(accelerators),
              .pool = ThreadPool::shared(),
              .threads = threads,
              .fallback = std::move(fallback)},
             std::make_shared<Shared>())
{
}

Runner::Runner(std::shared_ptr<const OnnxModel> model, Backend backend,
               std::shared_ptr<Shared> shared)
    : model_(std::move(model)), backend_(std::move(backend)), shared_(std::move(shared))
{
}

Runner Runner::sibling(int threads) const
{
    Backend backend = backend_;
    backend.threads = threads;
    return {model_, std::move(backend), shared_};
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

std::shared_ptr<Runner::Jobs> Runner::findOrPlan(TypeList inputs, Layout layout) const
{
    const int threads = backend_.pool->resolve(backend_.threads);
    const std::scoped_lock lock(shared_->mutex);
    std::erase_if(shared_->known, [](const auto &known) { return known.expired(); });
    std::shared_ptr<Job::Plans> plans;
    for (const auto &known : shared_->known) {
        if (auto jobs = known.lock(); jobs && jobs->isFor(inputs, layout)) {
            if (jobs->threads == threads)
                return jobs;
            plans = jobs->plans;
        }
    }

    const size_t before = model_->quota().used();
    auto job = std::make_unique<Job>(model_, inputs, layout, backend_, std::move(plans));
    auto jobs = std::make_shared<Jobs>();
    jobs->inputs = {inputs.begin(), inputs.end()};
    jobs->layout = layout;
    jobs->threads = threads;
    jobs->plans = job->plans();
    jobs->forecast = {job->dependsOnData(), job->outputTypes()};
    jobs->bytes = std::max(model_->quota().used(), before) - before;
    jobs->idle.push_back(std::move(job));
    shared_->known.push_back(jobs);
    return jobs;
}

bool Runner::isFull() const
{
    size_t bytes = 0;
    for (const auto &jobs : kept_)
        bytes += jobs->bytes;
    return kept_.size() >= (bytes < kSmallPlansBytes ? kSmallPlansKept : kPlansKept);
}

Runner::Jobs &Runner::jobsFor(TypeList inputs, Layout layout)
{
    const auto known =
        std::ranges::find_if(kept_, [&](const auto &jobs) { return jobs->isFor(inputs, layout); });
    if (known != kept_.end()) {
        kept_.splice(kept_.begin(), kept_, known);
        return **known;
    }
    while (!kept_.empty() && (isFull() || model_->quota().isTight()))
        kept_.pop_back();
    return *kept_.emplace_front(findOrPlan(inputs, layout));
}

Job &Runner::jobFor(TypeList inputs, Layout layout)
{
    if (job_ && kept_.front()->isFor(inputs, layout))
        return *job_;
    rest();
    Jobs &jobs = jobsFor(inputs, layout);
    if (const std::scoped_lock lock(jobs.mutex); !jobs.idle.empty()) {
        job_ = std::move(jobs.idle.back());
        jobs.idle.pop_back();
        return *job_;
    }
    job_ = std::make_unique<Job>(model_, inputs, layout, backend_, jobs.plans);
    return *job_;
}

void Runner::rest()
{
    std::unique_ptr<Job> job = std::move(job_);
    if (!job)
        return;
    // More are in use only for a moment, as when many streams start at once.
    const int usual = std::max(backend_.pool->size(), 2);
    Jobs &jobs = *kept_.front();
    if (const std::scoped_lock lock(jobs.mutex); std::ssize(jobs.idle) < usual)
        jobs.idle.push_back(std::move(job));
}

Runner::Forecast Runner::forecastFor(TypeList inputs, Layout layout)
{
    rest();
    return jobsFor(inputs, layout).forecast;
}

} // namespace onnxinfer
