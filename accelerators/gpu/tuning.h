// Finding which of each step's methods is the fastest on the GPU at hand.
#pragma once

#include <atomic>
#include <chrono>
#include <vector>

namespace onnxinfer::gpu {

class Program;

/// Safe to use from any thread.
class Tuner {
public:
    /// `allowance` is for all programs together, so that a model which meets many shapes does not
    /// stall at each. A trial that it cuts short goes on in the next process.
    explicit Tuner(std::chrono::milliseconds allowance) : remainingMs_(allowance.count()) {}

    /// The number of each step's method. What a trial finds is kept in the user's cache.
    std::vector<size_t> choose(const Program &program);

private:
    std::atomic<int64_t> remainingMs_;
};

} // namespace onnxinfer::gpu
