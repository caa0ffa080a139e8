#include "pipelines/server/output/webhook.h"

#include "pipelines/server/output/webhook_poster.h"

#include <map>

namespace onnxinfer::server {
namespace {

/// One alone may have failed for what it says.
constexpr int kExhaustedWhenDead = 2;
constexpr std::chrono::minutes kFailureReminder(10);

class Courier {
public:
    Courier(const std::string &url, const WebhookBounds &bounds, std::stop_token stop)
        : poster_(url), bounds_(bounds), stop_(std::move(stop))
    {
    }

    void run(EventFeed &feed)
    {
        while (const std::optional<EventFeed::Item> event = feed.take(stop_)) {
            const bool isHopeless = exhaustedInARow_ >= kExhaustedWhenDead &&
                                    calendarTime() - event->time > bounds_.oldestWhileDead;
            const bool isDelivered = !isHopeless && deliver(event->json);
            // One that is stored is then sent after the next start.
            if (isDelivered || !stop_.stop_requested())
                feed.settle(event->serial, isDelivered);
        }
    }

private:
    bool deliver(const std::string &json)
    {
        std::chrono::milliseconds pause = bounds_.firstPause;
        for (int attempt = 1; !stop_.stop_requested(); ++attempt) {
            const auto failure = poster_.post(json, bounds_.timeLimit, stop_);
            if (failure && !stop_.stop_requested())
                tell(failure->reason);
            if (!failure || !failure->isWorthRetrying) {
                exhaustedInARow_ = 0;
                return !failure;
            }
            if (attempt >= bounds_.attempts)
                break;
            const auto asked =
                std::min<Clock::duration>(failure->retryAfter, bounds_.longestRetryAfter);
            sleepUntil(Clock::now() + std::max<Clock::duration>(pause, asked), stop_);
            pause = std::min(2 * pause, bounds_.longestPause);
        }
        ++exhaustedInARow_;
        return false;
    }

    void tell(const std::string &reason)
    {
        const Clock::time_point now = Clock::now();
        std::erase_if(told_,
                      [&](const auto &told) { return now - told.second > kFailureReminder; });
        if (told_.emplace(reason, now).second)
            say("webhook {} fails: {}", poster_.receiver(), reason);
    }

    WebhookPoster poster_;
    const WebhookBounds bounds_;
    const std::stop_token stop_;
    /// Events that have used up their attempts.
    int exhaustedInARow_ = 0;
    std::map<std::string, Clock::time_point> told_;
};

} // namespace

Webhook::Webhook(const std::string &url, EventFeed &feed, const WebhookBounds &bounds)
    : thread_([url, &feed, bounds](const std::stop_token &stop) {
          guarded([&] { Courier(url, bounds, stop).run(feed); });
      })
{
}

} // namespace onnxinfer::server
