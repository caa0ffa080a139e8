#include "engine/runtime/runner.h"

#include "engine/base/error.h"
#include "engine/passes/passes.h"
#include "engine/runtime/thread_pool.h"

namespace onnxinfer {
namespace {

constexpr size_t kPlansKept = 4;

} // namespace

Runner::Runner(std::shared_ptr<const Model> model, Accelerators accelerators, int threads)
    : model_(std::move(model)), accelerators_(std::move(accelerators)), pool_(ThreadPool::shared()),
      threads_(threads)
{
}

Session &Runner::sessionFor(TypeList inputs, Layout layout)
{
    const auto known = std::ranges::find_if(entries_, [&](const Entry &entry) {
        return entry.layout == layout && std::ranges::equal(entry.inputs, inputs);
    });
    if (known != entries_.end()) {
        entries_.splice(entries_.begin(), entries_, known);
        return *known->session;
    }

    if (entries_.size() == kPlansKept)
        entries_.pop_back();
    std::string context = fmt::format("cannot run the model '{}'", model_->file().string());
    // Where the caller chose the shapes, they may be what is wrong.
    if (model_->accepts(inputs) && !std::ranges::equal(inputs, typesOf(model_->inputs())))
        context += " on " + toString(withTypes(model_->inputs(), inputs));
    auto session = withContext(context, [&] {
        auto plan = std::make_shared<Plan>(passes::optimise(model_->toGraph(inputs, layout)),
                                           accelerators_);
        return std::make_unique<Session>(std::move(plan), pool_, threads_);
    });
    entries_.push_front({{inputs.begin(), inputs.end()}, layout, std::move(session)});
    return *entries_.front().session;
}

} // namespace onnxinfer
