// Running a plan.
#pragma once

#include "engine/runtime/fallback.h"
#include "engine/runtime/plan.h"

#include <unordered_map>

namespace onnxinfer {

class ThreadPool;

/// A plan with the working memory for one run at a time.
class Session {
public:
    /// `threads` is the most that a run uses of `pool`, the caller's included; 0 means all. With a
    /// `fallback`, it turns to the CPU when the device fails, and redoes the run there.
    Session(std::shared_ptr<const Plan> plan, std::shared_ptr<ThreadPool> pool, int threads,
            std::shared_ptr<Fallback> fallback = nullptr);
    ~Session();

    /// Another of its plan, which keeps its layers' values from run to run. Null if it cannot.
    /// Unless it `holdsOutputs`, a limited run must be given those of the run before, untouched.
    std::unique_ptr<Session> keeping(const PictureInput &picture, bool holdsOutputs) const;
    /// Only of such a session.
    KeepingExecutable &kept() const { return dynamic_cast<KeepingExecutable &>(*executables_[0]); }

    const Plan &plan() const { return *plan_; }
    int threads() const { return threads_; }
    const std::vector<TensorType> &outputTypes() const { return outputTypes_; }

    /// The inputs are the bytes of the graph's inputs, and the outputs have outputTypes(). Each is
    /// followed by kTensorSlack readable bytes. Returns false if `stop` interrupted the run.
    /// Throws DeviceFailure if an input was lost with its device.
    bool run(TensorList inputs, TensorList outputs, const std::stop_token &stop = {},
             const Profiler &profiler = {});

private:
    Session(const Session &other, const PictureInput &picture, bool holdsOutputs);

    void instantiate();
    void holdConstantOutputs();
    /// Calls `action`, and again once the CPU has taken over from a device that fails in it.
    void withFallback(const std::function<void()> &action);
    void runPartitions(TensorList inputs, TensorList outputs, const std::stop_token &stop,
                       const Profiler &profiler);

    std::shared_ptr<const Plan> plan_;
    std::shared_ptr<ThreadPool> pool_;
    int threads_;
    std::shared_ptr<Fallback> fallback_;
    std::vector<TensorType> outputTypes_;
    std::vector<std::unique_ptr<Executable>> executables_;
    /// Results that a later partition reads or that are kept, and constants that are outputs.
    std::unordered_map<NodeId, Tensor> held_;
};

} // namespace onnxinfer
