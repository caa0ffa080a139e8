// Running a program.
#pragma once

#include "accelerators/gpu/program.h"
#include "accelerators/gpu/vulkan/stopwatch.h"

namespace onnxinfer::gpu {

/// The steps and the download of the outputs are recorded once. Only the copies that bring in the
/// inputs are recorded for each run, since those lie elsewhere every time.
class Instance final : public Executable {
public:
    explicit Instance(const Program &program);

    void run(TensorList inputs, TensorList outputs, const RunContext &run) override;

private:
    /// With a stopwatch, the steps run one after another and each is timed.
    void record(Commands &commands, Stopwatch *stopwatch = nullptr) const;
    /// Returns the queue on which inputs may still be being made.
    std::optional<size_t> recordInputs(TensorList inputs, Team &team);
    const Commands &timed();
    void report(const Profiler &profiler) const;

    const Program &program_;
    Context &context_;
    Buffer arena_;
    /// The tensors lie back to back in these two.
    Buffer uploads_;
    Buffer downloads_;
    /// An interrupted run may still be reading them.
    std::vector<std::shared_ptr<const DeviceBytes>> deviceInputs_;
    std::unique_ptr<Stopwatch> stopwatch_;
    Commands steps_;
    std::unique_ptr<Commands> timedSteps_;
    Commands inputs_; // Last, since it waits for all the others.
};

} // namespace onnxinfer::gpu
