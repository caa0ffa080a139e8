// The accelerator for any GPU, through Vulkan compute.
#pragma once

#include "engine/runtime/accelerator.h"

namespace onnxinfer::gpu {

class Context;
struct Step;

struct Options {
    /// As `vulkaninfo` numbers devices; -1 is the likeliest to be fastest.
    int index = -1;
    /// Whether convolutions read float16. Their sums are still float32.
    bool storesHalves = false;
    /// For tests: gives the number of the method that a step is to use. Without it, a real GPU
    /// times the likeliest.
    std::function<size_t(const Step &step)> chooseMethod;
};

/// Throws DeviceFailure if there is no such GPU.
std::shared_ptr<const Accelerator> createAccelerator(const Options &options = {});
/// Whether that is hardware, and not missing or a driver that runs on the CPU.
bool isRealGpu(int index);

/// Null for an accelerator of another kind.
std::shared_ptr<Context> contextOf(const Accelerator &accelerator);
/// One like `accelerator`, which is a GPU's and may be guarded(), on another device.
std::shared_ptr<const Accelerator> movedTo(const Accelerator &accelerator,
                                           std::shared_ptr<Context> context);

} // namespace onnxinfer::gpu
