#include "gst/elements/onnxinfer/model_swap.h"

#include "engine/base/interruption.h"
#include "engine/runtime/thread_pool.h"

#include <pthread.h>

namespace onnxinfer::gst {

template <typename Work>
void ModelSwap::follow(Work work)
{
    latest_.request_stop();
    latest_ = std::jthread([earlier = std::move(latest_),
                            work = std::move(work)](const std::stop_token &stop) mutable {
        pthread_setname_np(pthread_self(), "onnxinfer-swap");
        if (earlier.joinable())
            earlier.join();
        const Interruptible interruptible(stop);
        // The pool's workers are for the stream.
        const Team::Limit alone(1);
        work();
    });
}

void ModelSwap::begin(Load load)
{
    pending_ = std::make_shared<Pending>();
    follow([pending = pending_, load = std::move(load)]() mutable {
        Outcome outcome;
        try {
            throwIfInterrupted();
            outcome.inference = std::exchange(load, {})();
        } catch (const std::exception &error) {
            outcome.refusal = error.what();
        } catch (const Interrupted &) {
            return;
        }
        const std::scoped_lock lock(pending->mutex);
        pending->outcome = std::move(outcome);
        pending->ended.notify_all();
    });
}

bool ModelSwap::await(const std::stop_token &stop)
{
    std::unique_lock lock(pending_->mutex);
    return pending_->ended.wait(lock, stop, [this] { return pending_->outcome.has_value(); });
}

std::optional<ModelSwap::Outcome> ModelSwap::take()
{
    std::optional<Outcome> outcome;
    if (const std::scoped_lock lock(pending_->mutex); pending_->outcome)
        outcome.swap(pending_->outcome);
    if (outcome)
        pending_.reset();
    return outcome;
}

void ModelSwap::retire(std::unique_ptr<Inference> inference)
{
    follow([inference = std::move(inference)]() mutable { inference.reset(); });
}

void ModelSwap::cancel()
{
    latest_ = {};
    pending_.reset();
}

} // namespace onnxinfer::gst
