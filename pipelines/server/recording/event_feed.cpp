#include "pipelines/server/recording/event_feed.h"

#include "pipelines/server/support/glib.h"

#include <nlohmann/json.hpp>

namespace onnxinfer::server {
namespace {

constexpr size_t kEventsPerRead = 100;
constexpr std::chrono::seconds kPauseAfterBadRead(10);

} // namespace

void EventFeed::append(const EventRecord &event)
{
    waiting_.push_back({nextSerial_++, event});
    if (event.id)
        lastReadId_ = *event.id;
}

void EventFeed::push(const EventRecord &event)
{
    const std::scoped_lock lock(mutex_);
    changed_.notify_all();
    const bool isFull = waiting_.size() >= capacity_;
    if (event.id) {
        if (const bool isBehind = std::exchange(newestId_, *event.id) > lastReadId_;
            isBehind || isFull)
            return;
    } else if (isFull) {
        const auto oldest =
            std::ranges::find_if(waiting_, [](const Entry &entry) { return !entry.event.id; });
        if (oldest != waiting_.end()) {
            waiting_.erase(oldest);
            ++counts_.dropped;
        }
    }
    append(event);
}

void EventFeed::resume(int64_t lastSentId, int64_t newestId)
{
    const std::scoped_lock lock(mutex_);
    lastReadId_ = std::min(lastSentId, newestId);
    newestId_ = newestId;
    changed_.notify_all();
}

void EventFeed::readStore(std::unique_lock<std::mutex> &lock)
{
    const int64_t from = lastReadId_;
    const int64_t until = newestId_;
    lock.unlock();
    std::optional<std::vector<EventRecord>> events;
    guarded([&] { events = archive_->eventsAfter(from, kEventsPerRead); });
    lock.lock();
    if (!events) {
        nextRead_ = Clock::now() + kPauseAfterBadRead;
        return;
    }
    // The later ones are still to be pushed.
    std::erase_if(*events, [&](const EventRecord &event) { return event.id > until; });
    for (const EventRecord &event : *events)
        append(event);
    if (events->size() < kEventsPerRead)
        lastReadId_ = until;
    // Ids have no gaps but those that retention has made.
    counts_.dropped += lastReadId_ - from - events->size();
    changed_.notify_all();
}

std::optional<EventFeed::Item> EventFeed::tryTake()
{
    std::unique_lock lock(mutex_);
    if (waiting_.empty() && lastReadId_ < newestId_ && Clock::now() >= nextRead_)
        readStore(lock);
    if (waiting_.empty())
        return std::nullopt;
    taken_.push_back(std::move(waiting_.front()));
    waiting_.pop_front();
    // Only now, since its camera may have become redacted while it waited.
    auto &[serial, event] = taken_.back();
    censor_.applyTo(event);
    return Item{serial, event.kind.camera, toText(toJson(event)), event.time};
}

std::optional<EventFeed::Item> EventFeed::take(const std::stop_token &stop)
{
    while (!stop.stop_requested()) {
        if (auto item = tryTake())
            return item;
        std::unique_lock lock(mutex_);
        changed_.wait_for(lock, stop, kPauseAfterBadRead, [&] {
            return !waiting_.empty() || (lastReadId_ < newestId_ && Clock::now() >= nextRead_);
        });
    }
    return std::nullopt;
}

void EventFeed::settle(uint64_t serial, bool isDelivered)
{
    const std::scoped_lock lock(mutex_);
    if (std::erase_if(taken_, [&](const Entry &entry) { return entry.serial == serial; }) > 0)
        ++(isDelivered ? counts_.delivered : counts_.dropped);
    changed_.notify_all();
}

void EventFeed::rewind()
{
    const std::scoped_lock lock(mutex_);
    waiting_.insert(waiting_.begin(), taken_.begin(), taken_.end());
    taken_.clear();
}

int64_t EventFeed::lastSentId() const
{
    const std::scoped_lock lock(mutex_);
    for (const std::deque<Entry> *entries : {&taken_, &waiting_}) {
        for (const Entry &entry : *entries) {
            if (entry.event.id)
                return *entry.event.id - 1;
        }
    }
    return lastReadId_;
}

Outbox::Counts EventFeed::counts() const
{
    const std::scoped_lock lock(mutex_);
    return {counts_.delivered, counts_.dropped, pending()};
}

uint64_t EventFeed::countStored() const
{
    const std::scoped_lock lock(mutex_);
    const auto isStored = [](const Entry &entry) { return entry.event.id.has_value(); };
    return std::ranges::count_if(taken_, isStored) + std::ranges::count_if(waiting_, isStored) +
           (newestId_ - lastReadId_);
}

void EventFeed::awaitEmpty(Clock::time_point deadline) const
{
    std::unique_lock lock(mutex_);
    changed_.wait_until(lock, deadline, [&] { return pending() == 0; });
}

} // namespace onnxinfer::server
