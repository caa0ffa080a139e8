// Reads what the store holds.
#pragma once

#include "pipelines/server/camera/tally.h"
#include "pipelines/server/store/censor.h"

#include <filesystem>
#include <set>

namespace onnxinfer::server {

struct EventFilter {
    bool admits(const EventKind &kind) const;

    /// Each takes any of its members, or all if it has none.
    std::set<std::string> cameras;
    std::set<std::string> types;
    std::set<std::string> labels;
    std::set<std::string> rules;
    /// Neither is included.
    Time after = Time::min();
    Time before = Time::max();
};

/// An event's place in the order of time.
struct EventPlace {
    auto operator<=>(const EventPlace &) const = default;

    Time time = Time::max();
    int64_t id = 0;
};

struct EventPage {
    /// Newest first.
    std::vector<EventRecord> events;
    /// Where the following page begins, if there is one.
    std::optional<EventPlace> next;
};

struct HourCounts {
    /// Its start, which is a whole hour of UTC.
    Time hour;
    std::string camera;
    std::string rule;
    Totals totals;
};

/// For any thread. It waits for the disk, but never for the writer or another reader. Each method
/// throws if the store cannot be read.
class Archive {
public:
    static constexpr size_t kMostCounts = 200'000;

    Archive(std::filesystem::path folder, const Censor &censor);
    ~Archive();
    Archive(const Archive &) = delete;
    Archive &operator=(const Archive &) = delete;

    /// Those that come before `from`.
    EventPage events(const EventFilter &filter, size_t limit, EventPlace from = {});
    /// In the order of their ids.
    std::vector<EventRecord> eventsAfter(int64_t id, size_t limit);
    /// Of the hours that overlap the filter's time and in which a rule counted, oldest first.
    /// Nothing if there are more than kMostCounts.
    std::optional<std::vector<HourCounts>> counts(const EventFilter &filter);
    /// All that events have ever had.
    std::vector<EventKind> kinds();
    /// Nothing if it is not listed. A clip may still be growing.
    std::optional<std::filesystem::path> fileOf(const MediaName &name);

private:
    class Reader;

    template <typename Action>
    auto withReader(const Action &action);

    const std::filesystem::path folder_;
    const Censor &censor_;
    std::mutex mutex_; // Guards idleReaders_.
    std::vector<std::unique_ptr<Reader>> idleReaders_;
};

} // namespace onnxinfer::server
