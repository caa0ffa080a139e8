// Pauses that a request to stop cuts short.
#pragma once

#include <glib.h>

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <mutex>
#include <optional>
#include <stop_token>
#include <utility>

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
        // A connection that broke at once is no reason to hurry.
        if (const auto since = std::exchange(connectedSince_, {});
            since && Clock::now() - *since > kSteadyAfter)
            next_ = kShortest;
        const auto length = next_ * g_random_double_range(0.75, 1);
        sleepUntil(Clock::now() + std::chrono::duration_cast<Clock::duration>(length), stop);
        next_ = std::min(2 * next_, kLongest);
    }

    void connected() { connectedSince_ = Clock::now(); }

private:
    static constexpr std::chrono::milliseconds kShortest{250};
    /// With an attempt's own time-out, this keeps recovery within ten seconds.
    static constexpr std::chrono::milliseconds kLongest{2000};
    static constexpr std::chrono::seconds kSteadyAfter{5};

    std::chrono::milliseconds next_ = kShortest;
    std::optional<Clock::time_point> connectedSince_;
};

} // namespace onnxinfer::server
