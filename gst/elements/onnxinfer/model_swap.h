// Changing the model beside a stream that goes on: loading it, and making frames ready for it.
#pragma once

#include "gst/elements/onnxinfer/inference.h"

#include <condition_variable>
#include <thread>

namespace onnxinfer::gst {

/// For one thread at a time. The work is done on threads of its own, one piece after another.
class ModelSwap {
public:
    struct Outcome {
        /// Null if it was refused.
        std::unique_ptr<Inference> inference;
        std::string refusal;
    };

    /// Runs with a token in force that stops if it is no longer wanted.
    using Load = std::function<std::unique_ptr<Inference>()>;

    /// Gives up any that is under way.
    void begin(Load load);
    bool isUnderWay() const { return pending_ != nullptr; }
    /// Returns false if `stop` came first.
    bool await(const std::stop_token &stop);
    /// Nothing until the load has ended.
    std::optional<Outcome> take();

    /// Freeing weights, or ending a vendor's worker, takes longer than a frame.
    void retire(std::unique_ptr<Inference> inference);
    /// Gives up what is under way, and waits for the threads.
    void cancel();

private:
    struct Pending {
        std::mutex mutex; // Guards `outcome`.
        std::condition_variable_any ended;
        std::optional<Outcome> outcome;
    };

    template <typename Work>
    void follow(Work work);

    std::shared_ptr<Pending> pending_;
    std::jthread latest_;
};

struct Refit {
    /// Its conversion is deferred.
    BufferPtr buffer;
    Feed feed;
};

/// As tensorconvert will make it once it has followed. `payload` has a recipe, and the pads are
/// onnxinfer's. With `asSample`, a frame that was skipped gets an item all the same.
Refit refit(const Payload &payload, const Inference &inference, GstPad *sinkPad, GstPad *srcPad,
            bool asSample = false);

} // namespace onnxinfer::gst
