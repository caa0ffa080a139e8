// Finding which of each step's methods is the fastest on the GPU at hand.
#pragma once

#include "accelerators/gpu/schedule.h"

#include <atomic>
#include <chrono>

namespace onnxinfer::gpu {

class Program;

/// Safe to use from any thread.
class Tuner {
public:
    /// `allowance` is for all programs together, so that a model which meets many shapes does not
    /// stall at each. Once half is spent, the first methods serve until the next process.
    explicit Tuner(std::chrono::milliseconds allowance)
        : allowance_(allowance), remaining_(allowance.count())
    {
    }

    /// The number of each step's method. What a trial finds is kept in the user's cache.
    std::vector<size_t> choose(const Program &program);

private:
    std::chrono::milliseconds allowance_;
    std::atomic<int64_t> remaining_; // In milliseconds.
};

} // namespace onnxinfer::gpu
