// Where all events go: first into the store, and only then out to those who are told of them.
#pragma once

#include "pipelines/server/config/config.h"
#include "pipelines/server/recording/event_feed.h"
#include "pipelines/server/recording/loss_counter.h"
#include "pipelines/server/recording/notice.h"

#include <thread>

namespace onnxinfer::server {

struct JournalStats {
    uint64_t events = 0;
    /// Nothing if there are no recordings.
    std::optional<uint64_t> storedBytes;
    uint64_t mostBytes = 0;
    uint64_t lostEvents = 0;
    uint64_t lostSnapshots = 0;
    uint64_t lostClips = 0;
};

/// For any thread. It has one of its own, so no camera waits for the disk. An event that cannot be
/// stored is still announced, without an id.
class Journal {
public:
    /// Throws if the store cannot be opened, unless that is for lack of room.
    explicit Journal(const Config &config);
    /// Stores what is still waiting.
    ~Journal();
    Journal(const Journal &) = delete;
    Journal &operator=(const Journal &) = delete;

    /// Each is null unless it is configured.
    Archive *archive() const { return archive_.get(); }
    EventFeed *mqttFeed() { return feedOf("mqtt"); }
    EventFeed *webhookFeed() { return feedOf("webhook"); }

    /// For each configuration, before its cameras start.
    void configure(const std::vector<CameraConfig> &cameras) { censor_.configure(cameras); }
    bool wantsSnapshots() const { return wantsSnapshots_; }
    std::shared_ptr<Tally> tallyOf(const std::string &camera);

    /// Never waits.
    void add(std::vector<Notice> notices);
    /// Until all that was added has reached the feeds.
    void awaitEmpty(Clock::time_point deadline);
    JournalStats stats() const;

private:
    struct Recording;

    EventFeed *feedOf(const std::string &output);
    void run(const std::stop_token &stop);
    /// Empty if there are none by `deadline`.
    std::vector<Notice> takeNotices(Clock::time_point deadline, const std::stop_token &stop);
    void openStore();
    /// Throws while it is not open.
    Recording &recording();
    void record(std::vector<Notice> &notices);
    void takeSnapshot(Notice &notice);
    /// Returns whether there is more to do at once.
    bool tend();
    /// What is to outlast a restart: how far the feeds have got, and who is redacted.
    void saveState();

    const std::optional<RecordingConfig> config_;
    const bool wantsSnapshots_;
    Censor censor_;
    const std::unique_ptr<Archive> archive_;
    /// By the names under which the store knows them.
    std::map<std::string, EventFeed> feeds_;
    std::atomic<uint64_t> events_ = 0;
    std::atomic<uint64_t> storedBytes_ = 0;

    mutable std::mutex mutex_; // Guards these five.
    std::condition_variable_any changed_;
    std::deque<Notice> waiting_;
    uint64_t overflow_ = 0;
    bool isBusy_ = false;
    std::map<std::string, std::shared_ptr<Tally>> tallies_;

    // Only for the thread.
    LossCounter lostEvents_{"events"};
    LossCounter lostSnapshots_{"snapshots"};
    LossCounter lostClips_{"clips"};
    std::unique_ptr<Recording> recording_;
    std::string lastComplaint_;
    SteadyCalendar calendar_;

    std::jthread thread_;
};

} // namespace onnxinfer::server
