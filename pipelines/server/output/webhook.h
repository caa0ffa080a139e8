// Events to an HTTP address.
#pragma once

#include "pipelines/server/recording/event_feed.h"

#include <thread>

namespace onnxinfer::server {

/// docs/mqtt.md states these.
struct WebhookBounds {
    std::chrono::milliseconds timeLimit{10'000};
    int attempts = 9;
    /// Each is twice the one before.
    std::chrono::milliseconds firstPause{500};
    std::chrono::milliseconds longestPause{15'000};
    std::chrono::milliseconds longestRetryAfter{60'000};
    /// While the receiver is dead, older events are given up untried.
    std::chrono::milliseconds oldestWhileDead{600'000};
};

/// Posts them in order from a thread of its own, which stops at once with this object.
class Webhook {
public:
    Webhook(const std::string &url, EventFeed &feed, const WebhookBounds &bounds = {});

private:
    std::jthread thread_;
};

} // namespace onnxinfer::server
