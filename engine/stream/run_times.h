// What a stream's last runs say about its next, where results are wanted within a budget.
#pragma once

#include <array>
#include <chrono>

namespace onnxinfer {

/// It takes a run to be as much shorter as it has more threads, and as much longer as its frame has
/// more crops. The times are those for one crop.
class RunTimes {
public:
    using Clock = std::chrono::steady_clock;

    void record(Clock::time_point began, Clock::time_point ended, int threads, int crops = 1);

    /// At best, as far as the last few runs tell. Zero until there have been that many.
    Clock::duration shortest(int threads) const;
    /// The same at worst, from the first run on.
    Clock::duration longest(int threads) const;
    /// The fewest that leave a good part of `budget` for waiting, up to `most`.
    int threadsFor(Clock::duration budget, int most) const;
    /// Whether a run that begins `now` may end by `deadline`. Now and then one is worth trying
    /// anyway, since the machine may have been busy with something else.
    bool isWorthTrying(Clock::time_point now, Clock::time_point deadline, int threads,
                       int crops = 1) const;

private:
    /// Each run's time, as if on one thread. The latest is first.
    std::array<Clock::duration, 3> work_{};
    Clock::time_point nextTrial_;
};

} // namespace onnxinfer
