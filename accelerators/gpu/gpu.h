// The accelerator for any GPU, through Vulkan compute.
#pragma once

#include "accelerators/gpu/domain.h"
#include "engine/runtime/accelerator.h"

namespace onnxinfer::gpu {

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
/// What a bug report should say of its hardware and driver, by name. Empty for another's.
std::vector<std::pair<std::string, std::string>> detailsOf(const Accelerator &accelerator);

} // namespace onnxinfer::gpu
