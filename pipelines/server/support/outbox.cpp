#include "pipelines/server/support/outbox.h"

namespace onnxinfer::server {
namespace {

/// A line with masks can be a thousand times longer than one with boxes.
constexpr size_t kMostQueuedBytes = 32 << 20;

} // namespace

void Outbox::push(Letter letter)
{
    const std::scoped_lock lock(mutex_);
    letters_.push_back(std::move(letter));
    bytes_ += letters_.back().text.size();
    ++counts_.pending;
    while (letters_.size() > capacity_ || (bytes_ > kMostQueuedBytes && letters_.size() > 1)) {
        popFront();
        --counts_.pending;
        ++counts_.dropped;
    }
    changed_.notify_all();
}

std::optional<Outbox::Letter> Outbox::tryTake()
{
    const std::scoped_lock lock(mutex_);
    return letters_.empty() ? std::nullopt : std::optional(popFront());
}

std::optional<Outbox::Letter> Outbox::take(const std::stop_token &stop)
{
    std::unique_lock lock(mutex_);
    changed_.wait(lock, stop, [&] { return !letters_.empty(); });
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

Outbox::Letter Outbox::popFront()
{
    Letter letter = std::move(letters_.front());
    letters_.pop_front();
    bytes_ -= letter.text.size();
    return letter;
}

} // namespace onnxinfer::server
