// Running the frames or crops of several streams as one.
#pragma once

#include "engine/runtime/runner.h"

#include <condition_variable>
#include <mutex>

namespace onnxinfer {

/// One run's worth of inputs.
struct BatchItem {
    /// In system memory.
    std::vector<Tensor> inputs;
    Layout layout = Layout::Model;
    /// Empty unless it has run in a batch.
    std::vector<Tensor> outputs;
};

/// Why the model cannot run items of these types together, or nothing if it can. It tries two, and
/// compares their results with those that they get alone.
std::optional<std::string> batchObjection(Runner runner, TypeList inputs, Layout layout);

/// Where the threads that have got a turn together meet.
class Batch {
public:
    /// There is one for each member. The others wait until it is used or gone.
    class Member {
    public:
        explicit Member(std::shared_ptr<Batch> batch) : batch_(std::move(batch)) {}
        ~Member();
        Member(const Member &) = delete;
        Member &operator=(const Member &) = delete;

        /// Once at most. Waits for the other members, the last of whom runs the items of all. Those
        /// that it leaves without outputs are for their owner to run alone: any that are left over,
        /// and all of a batch that fails or that a member stops. So a stream's failure is its own.
        void join(std::span<BatchItem> items, Runner &runner, const std::stop_token &stop);

    private:
        std::shared_ptr<Batch> batch_; // Null once it has joined.
    };

    Batch(int members, int size) : absent_(members), size_(size) {}

private:
    void join(std::span<BatchItem> items, Runner &runner, const std::stop_token &stop);
    void leave();
    void runAll(Runner &runner) noexcept;

    std::mutex mutex_; // Guards what follows, until nobody is absent.
    std::condition_variable changed_;
    int absent_;
    const int size_;
    std::vector<BatchItem *> items_;
    bool isTaken_ = false;
    bool isDone_ = false;
    std::stop_source stop_;
};

} // namespace onnxinfer
