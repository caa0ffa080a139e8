// Holding one partition's results on a device against the CPU's.
#pragma once

#include "engine/base/interruptible_mutex.h"
#include "engine/runtime/accelerator.h"
#include "engine/runtime/check_schedule.h"
#include "engine/runtime/comparison.h"
#include "engine/runtime/plausibility.h"

#include <thread>

namespace onnxinfer {

/// A run waits for the CPU if it is the first, or if its results look unlike those before. Now and
/// then another is copied and checked on a thread of its own. If that one was wrong, the next few
/// wait too, so that a single input on a knife's edge does not cost the device.
///
/// Safe to use from any thread.
class Referee {
public:
    /// `graph` must outlive it.
    Referee(const Graph &graph, double tolerance, std::shared_ptr<const Accelerator> cpu,
            std::shared_ptr<CheckSchedule> schedule);

    /// For each finished run. Says what is wrong with its outputs, if they prove wrong.
    std::optional<std::string> review(TensorList inputs, TensorList outputs,
                                      const RunContext &context);
    /// Has the next run checked like a first.
    void startOver();

private:
    bool isTrusted(std::span<const Plausibility::Look> looks);
    Comparison::Mismatch compare(TensorList inputs, TensorList outputs, Team &team) const;
    void checkAside(uint64_t run, TensorList inputs, TensorList outputs,
                    std::unique_ptr<CheckSchedule::Turn> turn);
    bool provesRight(TensorList inputs, TensorList outputs) const noexcept;

    const double tolerance_;
    const Graph &graph_;
    const std::shared_ptr<const Accelerator> cpu_;
    const std::shared_ptr<CheckSchedule> schedule_;
    const Comparison comparison_;
    std::atomic<uint64_t> runs_ = 0;

    /// Held by the run that waits for the CPU, whose verdict may do for the next. Before `mutex_`.
    InterruptibleMutex waiting_;
    std::mutex mutex_; // Guards these three.
    Plausibility plausibility_;
    int runsInDoubt_ = 0;
    uint64_t lastRightRun_ = 0;

    std::mutex starting_; // Guards aside_.
    std::jthread aside_;  // Last, since it uses all the rest.
};

} // namespace onnxinfer
