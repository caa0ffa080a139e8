#include "engine/stream/run_times.h"

#include <algorithm>

namespace onnxinfer {

void RunTimes::record(Clock::time_point began, Clock::time_point ended, int threads, int crops)
{
    std::shift_right(work_.begin(), work_.end(), 1);
    work_[0] = (ended - began) * threads / crops;
    // Trials that come to nothing take no more than a third of the time.
    nextTrial_ = ended + std::max<Clock::duration>(2 * (ended - began), std::chrono::seconds(1));
}

RunTimes::Clock::duration RunTimes::shortest(int threads) const
{
    return std::ranges::min(work_) / threads;
}

RunTimes::Clock::duration RunTimes::longest(int threads) const
{
    return std::ranges::max(work_) / threads;
}

int RunTimes::threadsFor(Clock::duration budget, int most) const
{
    if (longest(1) == Clock::duration::zero())
        return most;
    int threads = 1;
    while (threads < most && longest(threads) > budget / 2)
        ++threads;
    return threads;
}

bool RunTimes::isWorthTrying(Clock::time_point now, Clock::time_point deadline, int threads,
                             int crops) const
{
    return now < deadline && (now + shortest(threads) * crops <= deadline || now >= nextTrial_);
}

} // namespace onnxinfer
