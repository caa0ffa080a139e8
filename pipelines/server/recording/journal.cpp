#include "pipelines/server/recording/journal.h"

#include "pipelines/server/recording/clip_cutter.h"

namespace onnxinfer::server {
namespace {

constexpr std::chrono::seconds kJournalRound(1);
constexpr size_t kMostWaitingNotices = 10'000;
constexpr size_t kMostWaitingEvents = 10'000;
/// The first of a batch waits for the last one's snapshot.
constexpr size_t kLargestBatch = 64;
constexpr int kLongestSnapshotSide = 1920;

} // namespace

struct Journal::Recording {
    Recording(const RecordingConfig &config, LossCounter &lostClips)
        : store(config), cutter(store, lostClips)
    {
    }

    Store store;
    ClipCutter cutter;
    /// These two as the store has them.
    std::map<std::string, int64_t> lastSentIds;
    Censor::Redactions redactions = store.redactions();
};

Journal::Journal(const Config &config)
    : config_(config.server.recording),
      wantsSnapshots_(config_ || (config.mqtt && config.mqtt->homeAssistant)),
      archive_(config_ ? std::make_unique<Archive>(config_->folder, censor_) : nullptr)
{
    configure(config.cameras);
    if (config.mqtt)
        feeds_.try_emplace("mqtt", archive_.get(), censor_, kMostWaitingEvents);
    if (!config.server.webhook.empty())
        feeds_.try_emplace("webhook", archive_.get(), censor_, kMostWaitingEvents);
    try {
        openStore();
    } catch (const DiskFull &error) {
        lastComplaint_ = error.what();
        say("nothing is recorded until there is room: {}", lastComplaint_);
    }
    thread_ = std::jthread([this](const std::stop_token &stop) { guarded([&] { run(stop); }); });
}

Journal::~Journal() = default;

EventFeed *Journal::feedOf(const std::string &output)
{
    const auto found = feeds_.find(output);
    return found != feeds_.end() ? &found->second : nullptr;
}

std::shared_ptr<Tally> Journal::tallyOf(const std::string &camera)
{
    const std::scoped_lock lock(mutex_);
    std::shared_ptr<Tally> &tally = tallies_[camera];
    if (!tally)
        tally = std::make_shared<Tally>();
    return tally;
}

void Journal::add(std::vector<Notice> notices)
{
    if (notices.empty())
        return;
    const std::scoped_lock lock(mutex_);
    for (Notice &notice : notices) {
        if (waiting_.size() < kMostWaitingNotices)
            waiting_.push_back(std::move(notice));
        else
            overflow_ += !notice.isRevision;
    }
    changed_.notify_all();
}

void Journal::awaitEmpty(Clock::time_point deadline)
{
    std::unique_lock lock(mutex_);
    changed_.wait_until(lock, deadline, [&] { return waiting_.empty() && !isBusy_; });
}

JournalStats Journal::stats() const
{
    JournalStats stats{.events = events_,
                       .lostEvents = lostEvents_.count(),
                       .lostSnapshots = lostSnapshots_.count(),
                       .lostClips = lostClips_.count()};
    if (config_) {
        stats.storedBytes = storedBytes_;
        stats.mostBytes = config_->mostBytes();
    }
    return stats;
}

void Journal::run(const std::stop_token &stop)
{
    for (Clock::time_point nextRound = Clock::now();;) {
        std::vector<Notice> notices = takeNotices(nextRound, stop);
        if (notices.empty() && stop.stop_requested())
            break;
        guarded([&] { record(notices); });
        if (Clock::now() >= nextRound)
            nextRound = tend() ? Clock::now() : Clock::now() + kJournalRound;
    }
    // Or else the last are sent once more.
    lostEvents_.attempt([&] { saveState(); }, 0);
    recording_.reset();
}

std::vector<Notice> Journal::takeNotices(Clock::time_point deadline, const std::stop_token &stop)
{
    std::unique_lock lock(mutex_);
    isBusy_ = false;
    changed_.notify_all();
    changed_.wait_until(lock, stop, deadline, [&] { return !waiting_.empty(); });
    if (const uint64_t lost = std::exchange(overflow_, 0))
        lostEvents_.add(lost, "the disk is too slow, so they are not announced either");
    const auto end = waiting_.begin() + ptrdiff_t(std::min(waiting_.size(), kLargestBatch));
    std::vector<Notice> notices(std::make_move_iterator(waiting_.begin()),
                                std::make_move_iterator(end));
    waiting_.erase(waiting_.begin(), end);
    isBusy_ = !notices.empty();
    return notices;
}

void Journal::openStore()
{
    if (!config_ || recording_)
        return;
    std::vector<std::string> outputs;
    outputs.reserve(feeds_.size());
    for (const auto &[output, feed] : feeds_)
        outputs.push_back(output);
    explainingFailures(config_->folder, [&] {
        auto opened = std::make_unique<Recording>(*config_, lostClips_);
        Store &store = opened->store;
        censor_.inherit(opened->redactions);
        opened->lastSentIds = store.events().resumeDeliveries(outputs);
        const int64_t newestId = store.newestId();
        for (const auto &[kind, count] : store.events().totals())
            tallyOf(kind.camera)->add(kind.rule, kind.type, kind.direction, count);
        for (const auto &[output, lastSentId] : opened->lastSentIds)
            feeds_.at(output).resume(lastSentId, newestId);
        recording_ = std::move(opened);
    });
    say("recordings are in '{}'", config_->folder.string());
}

Journal::Recording &Journal::recording()
{
    require(recording_ != nullptr, "{}", lastComplaint_);
    return *recording_;
}

void Journal::takeSnapshot(Notice &notice)
{
    auto &[picture, jpeg, stored] = *notice.still;
    if (const auto last = std::exchange(picture, nullptr))
        jpeg = std::make_shared<const std::string>(last->toJpeg(kLongestSnapshotSide));
    if (jpeg && !notice.isRevision)
        notice.view->setSnapshot(jpeg);
    if (!jpeg || !config_)
        return;
    // A parked car may outlast the file.
    EventRecord &event = notice.event;
    if (Store &store = recording().store; !stored || !store.media().has(*stored)) {
        store.makeRoom(jpeg->size());
        stored = store.media().addSnapshot({event.kind.camera, event.time, event.redaction}, *jpeg);
    }
    event.appearance.snapshot = stored;
}

void Journal::record(std::vector<Notice> &notices)
{
    std::vector<EventRecord> events;
    for (Notice &notice : notices) {
        if (notice.still)
            lostSnapshots_.attempt([&] { takeSnapshot(notice); });
        if (notice.isRevision)
            continue;
        if (notice.cue.tape)
            lostClips_.attempt([&] { recording().cutter.cover(notice); });
        events.push_back(notice.event);
    }
    if (config_ && !events.empty())
        lostEvents_.attempt([&] { recording().store.events().add(events); }, events.size());
    events_ += events.size();
    for (auto &[output, feed] : feeds_) {
        for (const EventRecord &event : events)
            feed.push(event);
    }

    auto event = events.begin();
    for (const Notice &notice : notices) {
        if (!notice.isRevision) {
            if (notice.storedId)
                *notice.storedId = event->id;
            ++event;
        } else if (const auto id = *notice.storedId) {
            lostSnapshots_.attempt(
                [&] { recording().store.events().revise(*id, notice.event.appearance); });
        }
    }
}

bool Journal::tend()
{
    for (LossCounter *losses : {&lostEvents_, &lostSnapshots_, &lostClips_})
        losses->tend();
    std::string complaint;
    const auto attempt = [&](const auto &action) {
        try {
            action();
        } catch (const std::exception &error) {
            complaint = error.what();
        }
    };
    bool hasPruned = false;
    attempt([&] { openStore(); });
    if (recording_) {
        // First, since it may make the room that the rest need.
        attempt([&] { hasPruned = recording_->store.prune(calendar_.now()); });
        attempt([&] { recording_->cutter.tend(); });
        attempt([&] { saveState(); });
        storedBytes_ = recording_->store.bytes();
    }
    if (!complaint.empty() && std::exchange(lastComplaint_, complaint) != complaint)
        say("the store cannot be written: {}", redact(complaint));
    return hasPruned;
}

void Journal::saveState()
{
    if (!recording_)
        return;
    if (Censor::Redactions now = censor_.redactions(); now != recording_->redactions) {
        recording_->store.saveRedactions(now);
        recording_->redactions = std::move(now);
    }
    for (auto &[output, saved] : recording_->lastSentIds) {
        if (const int64_t sent = feeds_.at(output).lastSentId(); sent != saved) {
            recording_->store.events().noteDelivery(output, sent);
            saved = sent;
        }
    }
}

} // namespace onnxinfer::server
