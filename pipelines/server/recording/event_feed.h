// The events that wait for one output.
#pragma once

#include "pipelines/server/store/archive.h"
#include "pipelines/server/support/outbox.h"

namespace onnxinfer::server {

/// They come in order, and at least once. Those that are stored can wait for as long as the store
/// keeps them, also over a restart. One thread takes them, and any may do the rest.
class EventFeed {
public:
    struct Item {
        uint64_t serial = 0;
        std::string camera;
        std::string json;
        Time time;
    };

    /// `archive` is null if nothing is stored. `capacity` is how many may wait in memory.
    EventFeed(Archive *archive, const Censor &censor, size_t capacity)
        : archive_(archive), censor_(censor), capacity_(capacity)
    {
    }

    /// Never waits.
    void push(const EventRecord &event);
    /// The store has those after `lastSentId`, up to `newestId`.
    void resume(int64_t lastSentId, int64_t newestId);

    /// The next that has not been taken. It may read the store.
    std::optional<Item> tryTake();
    /// Nothing once `stop` is requested.
    std::optional<Item> take(const std::stop_token &stop);
    /// It will not come again: it has arrived, or is given up.
    void settle(uint64_t serial, bool isDelivered);
    /// Those that were taken and not settled are to come again.
    void rewind();

    /// No stored event up to this one will come again.
    int64_t lastSentId() const;
    Outbox::Counts counts() const;
    /// Those of the pending that a restart does not lose.
    uint64_t countStored() const;
    void awaitEmpty(Clock::time_point deadline) const;

private:
    struct Entry {
        uint64_t serial = 0;
        EventRecord event;
    };

    void append(const EventRecord &event);
    void readStore(std::unique_lock<std::mutex> &lock);
    uint64_t pending() const { return taken_.size() + waiting_.size() + (newestId_ - lastReadId_); }

    Archive *const archive_;
    const Censor &censor_;
    const size_t capacity_;
    mutable std::mutex mutex_; // Guards all below.
    mutable std::condition_variable_any changed_;
    std::deque<Entry> taken_;
    std::deque<Entry> waiting_;
    /// Those after the first, up to the second, are only in the store.
    int64_t lastReadId_ = 0;
    int64_t newestId_ = 0;
    Clock::time_point nextRead_;
    uint64_t nextSerial_ = 0;
    Outbox::Counts counts_;
};

} // namespace onnxinfer::server
