// Pauses that a request to stop cuts short.
#pragma once

#include <glib.h>

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <mutex>
#include <stop_token>

namespace onnxinfer::server {

using Clock = std::chrono::steady_clock;

inline void sleepUntil(Clock::time_point time, const std::stop_token &stop)
{
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any().wait_until(lock, stop, time, [] { return false; });
}

/// Pauses between attempts to connect. They are random, so that cameras which failed together do
/// not come back in step.
class Backoff {
public:
    void pause(const std::stop_token &stop)
    {
        const auto length = next_ * g_random_double_range(0.75, 1);
        sleepUntil(Clock::now() + std::chrono::duration_cast<Clock::duration>(length), stop);
        next_ = std::min(2 * next_, kLongest);
    }

    void reset() { next_ = kShortest; }

private:
    static constexpr std::chrono::milliseconds kShortest{250};
    /// With an attempt's own time-out, this keeps recovery within ten seconds.
    static constexpr std::chrono::milliseconds kLongest{2000};

    std::chrono::milliseconds next_ = kShortest;
};

} // namespace onnxinfer::server
