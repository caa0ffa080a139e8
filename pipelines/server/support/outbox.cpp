#include "pipelines/server/support/outbox.h"

namespace onnxinfer::server {
namespace {

/// A line with masks can be a thousand times longer than one with boxes.
constexpr size_t kMostQueuedBytes = 32 << 20;

} // namespace

void Outbox::push(Message message)
{
    const std::scoped_lock lock(mutex_);
    messages_.push_back(std::move(message));
    bytes_ += messages_.back().text.size();
    ++counts_.pending;
    while (messages_.size() > capacity_ || (bytes_ > kMostQueuedBytes && messages_.size() > 1)) {
        popFront();
        --counts_.pending;
        ++counts_.dropped;
    }
    changed_.notify_all();
}

std::optional<Outbox::Message> Outbox::tryTake()
{
    const std::scoped_lock lock(mutex_);
    return messages_.empty() ? std::nullopt : std::optional(popFront());
}

std::optional<Outbox::Message> Outbox::take(const std::stop_token &stop)
{
    std::unique_lock lock(mutex_);
    changed_.wait(lock, stop, [&] { return !messages_.empty(); });
    return stop.stop_requested() ? std::nullopt : std::optional(popFront());
}

void Outbox::settle(bool delivered)
{
    const std::scoped_lock lock(mutex_);
    ++(delivered ? counts_.delivered : counts_.dropped);
    if (--counts_.pending == 0)
        changed_.notify_all();
}

void Outbox::awaitEmpty(Clock::time_point deadline)
{
    std::unique_lock lock(mutex_);
    changed_.wait_until(lock, deadline, [&] { return counts_.pending == 0; });
}

Outbox::Counts Outbox::counts() const
{
    const std::scoped_lock lock(mutex_);
    return counts_;
}

Outbox::Message Outbox::popFront()
{
    Message message = std::move(messages_.front());
    messages_.pop_front();
    bytes_ -= message.text.size();
    return message;
}

} // namespace onnxinfer::server
