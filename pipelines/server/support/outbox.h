// The bounded queue between those who have something to say and a reader that may be slow.
#pragma once

#include "pipelines/server/support/waiting.h"

#include <cstdint>
#include <deque>
#include <optional>
#include <string>

namespace onnxinfer::server {

/// For any thread. Each message ends up counted as either delivered or dropped.
class Outbox {
public:
    struct Message {
        std::string topic;
        std::string text;
    };
    struct Counts {
        uint64_t delivered = 0;
        uint64_t dropped = 0;
        /// Queued, or taken and not yet settled.
        uint64_t pending = 0;
    };

    explicit Outbox(size_t capacity) : capacity_(capacity) {}

    /// Never waits: the oldest messages make room.
    void push(Message message);

    /// Whoever takes a message must settle it.
    std::optional<Message> tryTake();
    /// Nothing once `stop` is requested.
    std::optional<Message> take(const std::stop_token &stop);
    void settle(bool delivered);

    void awaitEmpty(Clock::time_point deadline);
    Counts counts() const;

private:
    Message popFront();

    const size_t capacity_;
    mutable std::mutex mutex_; // Guards all below.
    std::condition_variable_any changed_;
    std::deque<Message> messages_;
    size_t bytes_ = 0;
    Counts counts_;
};

} // namespace onnxinfer::server
