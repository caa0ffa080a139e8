// Tells the operator when something begins and ceases to be lost, and how much.
#pragma once

#include "pipelines/server/support/waiting.h"

#include <cstdint>
#include <string>

namespace onnxinfer::server {

/// Follows one counter, from one thread at a time. A loss that comes and goes is told less and less
/// often, so that it does not flood the log.
class LossReport {
public:
    /// As in "`loser` is losing `things`, 3 so far: `cause`".
    LossReport(std::string loser, std::string things, std::string cause);
    /// Ends a loss that is still going on.
    ~LossReport();
    LossReport(const LossReport &) = delete;
    LossReport &operator=(const LossReport &) = delete;

    /// For what it tells from now on.
    void setCause(std::string cause) { cause_ = std::move(cause); }
    /// Call it often, also while `total` stays the same. A lower one has begun again at 0.
    void update(uint64_t total, Clock::time_point now = Clock::now());

private:
    static constexpr std::chrono::seconds kShortestCalm{2};
    static constexpr std::chrono::seconds kLongestCalm{60};
    static constexpr std::chrono::minutes kReminder{10};

    void end();

    const std::string loser_;
    const std::string things_;
    std::string cause_;
    uint64_t total_ = 0;
    /// Since this loss began, or 0 if there is none.
    uint64_t lost_ = 0;
    /// How long nothing must be lost for the loss to have ended.
    std::chrono::seconds calm_ = kShortestCalm;
    std::optional<Clock::time_point> lastLoss_;
    Clock::time_point lastTold_;
};

} // namespace onnxinfer::server
