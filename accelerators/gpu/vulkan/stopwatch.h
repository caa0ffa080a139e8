// Timing commands by the GPU's own clock.
#pragma once

#include "accelerators/gpu/vulkan/commands.h"

namespace onnxinfer::gpu {

/// For one recording, which it must outlive.
class Stopwatch {
public:
    static bool worksOn(const Context &context);

    Stopwatch(Context &context, size_t laps);

    /// Records the commands of every lap, in this order, each to run once the one before is done.
    void record(Commands &commands, std::span<const size_t> order,
                const std::function<void(size_t lap)> &recordLap);
    /// Of each lap in the latest run.
    std::vector<double> milliseconds() const;

private:
    Context &context_;
    uint32_t laps_;
    std::vector<size_t> order_;
    Owned<VkQueryPool> times_;
};

} // namespace onnxinfer::gpu
