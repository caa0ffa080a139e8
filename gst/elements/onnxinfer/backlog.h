// The frames of one stream that are inside onnxinfer: which run, when, and which go without.
#pragma once

#include "engine/stream/lane_scheduler.h"
#include "engine/stream/run_times.h"
#include "engine/stream/turns.h"
#include "gst/core/handles.h"

#include <algorithm>
#include <deque>
#include <optional>
#include <utility>

namespace onnxinfer::gst {

using Clock = std::chrono::steady_clock;
constexpr Clock::time_point kNoDeadline = Clock::time_point::max();

struct Pacing {
    LaneScheduler lanes{1, false};
    int batchSize = 1;
    Clock::duration batchTimeout{};
    /// From a frame's arrival to its deadline. Zero if every frame runs.
    Clock::duration budget{};
    /// Between two frames. Zero if the caps do not tell.
    Clock::duration period{};
    bool isLive = false;
};

/// It only keeps count, under its caller's lock.
class Backlog {
public:
    enum class State : uint8_t {
        Waiting,
        Running,
        /// `buffer` is the result, or null if the run failed or was stopped.
        Inferred,
        /// An event, or a frame with nothing to run.
        Passing,
        /// It gave way to a newer frame, or its result would not have come in time.
        Late,
    };

    /// Which of a frame's items run, counted from the left. After its last comes its first.
    struct Share {
        int first = 0;
        int count = 0;
        /// Whether one of the `count` is the whole frame, which `first` passes over for its tiles.
        bool withWhole = false;
    };

    struct Entry {
        BufferPtr buffer;
        EventPtr event;
        int items = 0;
        Clock::time_point arrival;
        Clock::time_point deadline = kNoDeadline;
        State state = State::Passing;
        /// From the arrival to the result.
        Clock::duration latency{};
        /// The crops that its run had no time for.
        int lateItems = 0;
        /// The share of a full run's work that it took.
        double computed = 0;
        /// A frame with more items runs in parts. Each but the last is an entry of its own.
        int itemsPerPart = INT32_MAX;
        bool isPart = false;
        /// What is still to run, once a part has begun.
        std::optional<Share> rest;
        /// Whether the items are the whole frame and then its tiles.
        bool isTiled = false;

        bool isUnfinished() const { return state == State::Waiting || state == State::Running; }
    };

    /// What one lane does in one turn.
    struct Run {
        std::vector<std::shared_ptr<Entry>> entries;
        /// The entries' inputs at first, and then their results.
        std::vector<BufferPtr> buffers;
        std::vector<Share> shares;
        int lane = 0;
        int threads = 0;
        Clock::time_point began;
        /// These two are as the Stream's outcome has them.
        double computed = 0;
        int independentRuns = 0;
    };

    /// Only while it is idle.
    void pace(Pacing pacing);
    int lanes() const { return pacing_.lanes.lanes(); }
    bool isIdle() const { return pacing_.lanes.isIdle(); }
    /// A sink that keeps time holds each frame back for the latency that was reported.
    void allowFor(Clock::duration latency) { latency_ = latency; }
    /// The most frames that it holds of a source that keeps to its frame rate.
    size_t capacity() const;
    /// Whether the last few runs each took longer than the budget, for one frame or crop.
    bool isTooSlow() const;

    /// A frame with items has come, and may have to wait for room.
    void expect();
    bool hasRoom(Clock::time_point now) const;
    /// Whether there is no room, and the work is the reason rather than downstream.
    bool isHeldUpByWork(Clock::time_point now) const;
    void add(Entry entry);

    /// No items unless the lane may begin. `isAwaited` if more frames will not come until these
    /// have left.
    Turns::Request requestFor(int lane, bool isAwaited) const;
    /// On at most `threads`. Without entries if there is no more use in it, and then it is over.
    Run begin(int lane, int threads, Clock::time_point now);
    void finish(Run &run, bool memoryToSpare, Clock::time_point now);

    bool isEmpty() const { return entries_.empty(); }
    /// Null if it is empty.
    std::shared_ptr<const Entry> newest() const { return isEmpty() ? nullptr : entries_.back(); }
    bool holds(const std::shared_ptr<const Entry> &entry) const
    {
        return std::ranges::any_of(entries_, [&](const auto &own) { return own == entry; });
    }
    /// These two need an entry.
    Entry &first() { return *entries_.front(); }
    void removeFirst() { entries_.pop_front(); }
    std::deque<std::shared_ptr<Entry>> takeAll() { return std::exchange(entries_, {}); }

private:
    bool hasBudget() const { return pacing_.budget > Clock::duration::zero(); }
    /// A batch at work in each lane, one that gathers, and a frame that is being pushed.
    int64_t framesAtWork() const { return int64_t{lanes() + 1} * pacing_.batchSize + 1; }
    bool isFullOfWork() const;
    void giveWayTo(const Entry &newest);
    /// The fewest for the newest frame.
    int threadsNeeded(int most) const { return times_.threadsFor(pacing_.budget / crops_, most); }
    /// All of them, unless the frame is too crowded for the budget.
    int itemsToRun(const Entry &entry, Clock::time_point now, int threads) const;
    bool isWorthTrying(const Entry &entry, Clock::time_point now, int threads) const;
    Share shareOf(const Entry &entry, Clock::time_point now, int threads);
    /// Whether the entry at `place` waits for a lane, and not for its earlier parts to leave.
    bool isReady(size_t place) const;
    /// Begins the entry at `place`, or puts a part of it there and begins that.
    void beginAt(size_t place, Run &run);

    Pacing pacing_;
    Clock::duration latency_{};
    RunTimes times_;
    int crops_ = 1;    // Of the newest frame that has items.
    int nextCrop_ = 0; // The first that the last crowded frame had no time for.
    bool ranWhole_ = false;
    /// A run that outlasts its frame's deadline still holds the entry.
    std::deque<std::shared_ptr<Entry>> entries_;
};

} // namespace onnxinfer::gst
