#include "pipelines/server/support/loss_report.h"

#include "pipelines/server/support/glib.h"

namespace onnxinfer::server {

LossReport::LossReport(std::string loser, std::string things, std::string cause)
    : loser_(std::move(loser)), things_(std::move(things)), cause_(std::move(cause))
{
}

LossReport::~LossReport()
{
    guarded([this] { end(); });
}

void LossReport::update(uint64_t total, Clock::time_point now)
{
    const uint64_t more = total < total_ ? total : total - total_;
    total_ = total;
    if (more == 0) {
        if (lastLoss_ && now - *lastLoss_ >= calm_)
            end();
        return;
    }

    const bool begins = lost_ == 0;
    if (begins) {
        const bool isRelapse = lastLoss_ && now - *lastLoss_ < calm_ + kLongestCalm;
        calm_ = isRelapse ? std::min(2 * calm_, kLongestCalm) : kShortestCalm;
    }
    lost_ += more;
    lastLoss_ = now;
    if (begins || now - lastTold_ >= kReminder) {
        say("{} is losing {}, {} so far: {}", loser_, things_, lost_, cause_);
        lastTold_ = now;
    }
}

void LossReport::end()
{
    if (lost_ > 0)
        say("{} has stopped losing {}, after {}", loser_, things_, std::exchange(lost_, 0));
}

} // namespace onnxinfer::server
