#include "engine/stream/lane_scheduler.h"

#include <algorithm>
#include <utility>

namespace onnxinfer {
namespace {

/// Results leave in order, so shares should be equal: 12 threads make 6 lanes and not 8.
int lanesFor(int threads)
{
    const int share = (threads - 1) / LaneScheduler::kMostLanes + 1;
    return (threads - 1) / share + 1;
}

} // namespace

LaneScheduler::LaneScheduler(int threads, bool independent, bool live)
    : threads_(threads), freeThreads_(threads), taken_(independent ? lanesFor(threads) : 1),
      pile_(live ? lanes() : 1)
{
}

LaneScheduler LaneScheduler::forDevice(int threads, bool independent)
{
    constexpr int lanes = 2;
    if (!independent)
        return {threads, false};
    LaneScheduler scheduler(std::max(threads, lanes), true, false);
    scheduler.taken_.resize(lanes);
    return scheduler;
}

void LaneScheduler::arrive(int unfinished)
{
    framesToCalm_ = unfinished >= pile_ ? kCalmFrames * lanes() : std::max(framesToCalm_ - 1, 0);
}

int LaneScheduler::threadsFor(int lane) const
{
    if (framesToCalm_ == 0 || allowance_ == 0)
        return lane == 0 && isIdle() ? threads_ : 0;
    if (lane >= openLanes_)
        return 0;
    return std::min(freeThreads_, (threads_ + openLanes_ - 1 - lane) / openLanes_);
}

int LaneScheduler::begin(int lane)
{
    taken_[lane] = threadsFor(lane);
    freeThreads_ -= taken_[lane];
    if (allowance_ && *allowance_ > 0)
        --*allowance_;
    return taken_[lane];
}

void LaneScheduler::finish(int lane, bool memoryToSpare)
{
    freeThreads_ += std::exchange(taken_[lane], 0);
    if (memoryToSpare && lane == openLanes_ - 1 && openLanes_ < lanes())
        ++openLanes_;
}

} // namespace onnxinfer
