// Dividing one model's threads fairly between the streams that share it.
#pragma once

#include "engine/stream/batch.h"

#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <memory>
#include <mutex>
#include <vector>

namespace onnxinfer {

/// No more runs go on at once than there are threads, so a hundred streams need no more working
/// memory than one that is busy. The stream that has had the fewest items run goes next. A run that
/// takes far longer than usual stops counting, so that it holds up nobody else.
///
/// Safe to use from any thread. It calls nothing, so its lock may be taken under any other.
class Turns {
public:
    using Clock = std::chrono::steady_clock;

    /// How many items one stream has had run. Only Turns reads or changes it.
    struct Account {
        int64_t served = 0;
    };

    struct Request {
        /// Frames or crops. None withdraws the request.
        int items = 0;
        int fewestThreads = 1;
        int mostThreads = 1;
        /// Requests with the same size above 1 get their turn together: once they have that many
        /// items between them, or one of them is `due`.
        int batchSize = 1;
        Clock::time_point due;
    };

    class Ticket;

    explicit Turns(int threads) : threads_(threads) {}

private:
    struct Run {
        int threads;
        Clock::time_point began;
        Clock::time_point overdue;
        /// The tickets that still hold it.
        size_t holders;
    };

    void grant();
    bool isReady(const Ticket &ticket, Clock::time_point now) const;
    std::vector<Ticket *> companyOf(Ticket &first) const;
    int freeThreads(Clock::time_point now) const;
    /// When `ticket` might get its turn although nothing else happens.
    Clock::time_point nextChance(const Ticket &ticket) const;

    const int threads_;
    std::mutex mutex_;              // Guards what follows, the tickets and the accounts.
    std::vector<Ticket *> waiting_; // The least served first.
    std::vector<std::shared_ptr<Run>> running_;
    /// What the latest to get a turn had been served. A stream saves up nothing while it is away.
    int64_t level_ = 0;
    Clock::duration lastRun_ = std::chrono::milliseconds(250);
};

/// A place in the queue, and then the turn itself, for as long as it lives.
class Turns::Ticket {
public:
    /// `turns` and `account` must outlive it.
    Ticket(Turns &turns, Account &account, const Request &request);
    ~Ticket();
    Ticket(const Ticket &) = delete;
    Ticket &operator=(const Ticket &) = delete;

    /// May be called during await(). It changes nothing once the turn has come.
    void revise(const Request &request);
    /// Returns false if the request was withdrawn.
    bool await();

    /// These two are for after await().
    int threads() const { return run_->threads; }
    /// Null unless the request was for a batch.
    Batch::Member *member() { return member_ ? &*member_ : nullptr; }

private:
    friend class Turns;

    Turns &turns_;
    Account &account_;
    Request request_;
    std::shared_ptr<Run> run_;
    std::optional<Batch::Member> member_;
    std::condition_variable changed_;
};

} // namespace onnxinfer
