// When a device's results are checked again.
#pragma once

#include <atomic>
#include <chrono>
#include <memory>

namespace onnxinfer {

/// For all partitions of a model together. It allows one check at a time, and then rests so long
/// that checking takes a hundredth of one core's time. Safe to use from any thread.
class CheckSchedule {
public:
    using Clock = std::chrono::steady_clock;

    /// Only one run in these may be checked. A prime, so that partitions which run in turn all are.
    static constexpr uint64_t kStride = 53;
    /// The rest after a check, in times its cost.
    static constexpr int kRest = 100;

    /// The right to one check. It must not outlive the schedule.
    class Turn {
    public:
        explicit Turn(CheckSchedule &schedule) : schedule_(schedule) {}
        ~Turn() { schedule_.due_ = Clock::now() + kRest * cost_; }
        Turn(const Turn &) = delete;
        Turn &operator=(const Turn &) = delete;

        void charge(Clock::duration time) { cost_ += time; }

    private:
        CheckSchedule &schedule_;
        Clock::duration cost_{};
    };

    /// For each run. Null unless this one is to be checked.
    std::unique_ptr<Turn> turnForRun()
    {
        if (++runs_ % kStride != 0)
            return nullptr;
        Clock::time_point due = due_;
        if (Clock::now() < due || !due_.compare_exchange_strong(due, Clock::time_point::max()))
            return nullptr;
        return std::make_unique<Turn>(*this);
    }

private:
    std::atomic<uint64_t> runs_ = 0;
    /// Never, while a turn is out.
    std::atomic<Clock::time_point> due_{};
};

} // namespace onnxinfer
