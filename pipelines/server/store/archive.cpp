#include "pipelines/server/store/archive.h"

#include "pipelines/server/store/event_table.h"

#include <algorithm>

namespace onnxinfer::server {
namespace {

const std::string kSelectEvents = fmt::format(
    "SELECT e.id, e.time, k.camera, k.type, k.label, k.rule, k.direction, run, track_id, dwell_ms, "
    "e.redaction, s.id, s.suffix, c.id, c.suffix, clip_offset_ms, text, score, x, y, w, h "
    "FROM events e JOIN kinds k ON k.id = e.kind "
    "LEFT JOIN media s ON s.id = snapshot AND s.state != {0} "
    "LEFT JOIN media c ON c.id = clip AND c.state != {0} ",
    int(Doomed));

Time timeAt(const SQLite::Statement &row, int column)
{
    return Time(Time::duration(row.getColumn(column).getInt64()));
}

/// From a row of kSelectEvents.
EventRecord eventIn(const SQLite::Statement &row)
{
    const auto number = [&](int column) {
        return row.isColumnNull(column) ? std::nullopt
                                        : std::optional(row.getColumn(column).getInt64());
    };
    const auto real = [&](int column) { return float(row.getColumn(column).getDouble()); };
    const auto media = [&](int column) -> std::optional<MediaName> {
        if (const auto id = number(column))
            return MediaName{*id, row.getColumn(column + 1).getString()};
        return std::nullopt;
    };
    EventRecord event{.id = number(0),
                      .time = timeAt(row, 1),
                      .kind = kindAt(row, 2),
                      .run = row.getColumn(7).getString(),
                      .trackId = number(8).value_or(0),
                      .dwellMs = number(9),
                      .appearance = {.snapshot = media(11),
                                     .score = real(17),
                                     .text = row.getColumn(16).getString()},
                      .clip = media(13),
                      .clipOffsetMs = number(15).value_or(0),
                      .redaction = row.getColumn(10).getString()};
    if (!row.isColumnNull(18))
        event.appearance.box = {real(18), real(19), real(20), real(21)};
    return event;
}

void readEvents(SQLite::Statement &rows, const Censor &censor, std::vector<EventRecord> &events)
{
    while (rows.executeStep())
        censor.applyTo(events.emplace_back(eventIn(rows)));
    rows.reset();
}

} // namespace

bool EventFilter::admits(const EventKind &kind) const
{
    const auto takes = [](const std::set<std::string> &wanted, const std::string &name) {
        return wanted.empty() || wanted.contains(name);
    };
    return takes(cameras, kind.camera) && takes(types, kind.type) && takes(labels, kind.label) &&
           takes(rules, kind.rule);
}

class Archive::Reader {
public:
    explicit Reader(const std::filesystem::path &folder)
        : database(openForReading(folder)), pathOf(folder, database)
    {
    }

    std::map<int64_t, EventKind> kinds()
    {
        std::map<int64_t, EventKind> found;
        SQLite::Statement rows =
            query(database, "SELECT id, camera, type, label, rule, direction FROM kinds");
        while (rows.executeStep())
            found.emplace(rows.getColumn(0).getInt64(), kindAt(rows, 1));
        return found;
    }

    /// The newest `count`, merged from each kind's part of an index. So no mix of filters, however
    /// rare its events are, has to search.
    std::set<EventPlace> places(const EventFilter &filter, size_t count, EventPlace from)
    {
        const bool takesAll = filter.cameras.empty() && filter.types.empty() &&
                              filter.labels.empty() && filter.rules.empty();
        SQLite::Statement rows(
            database, fmt::format("SELECT time, id FROM events WHERE time > ?1 AND time <= ?2 "
                                  "AND (time < ?2 OR id < ?3) {} ORDER BY time DESC, id DESC",
                                  takesAll ? "" : "AND kind = ?4"));
        from = std::min(from, EventPlace{filter.before});
        SQLite::bind(rows, asColumn(filter.after), asColumn(from.time), from.id);
        std::set<EventPlace> newest;
        const auto merge = [&] {
            while (rows.executeStep()) {
                const EventPlace place{timeAt(rows, 0), rows.getColumn(1).getInt64()};
                if (newest.size() == count && place < *newest.begin())
                    break;
                newest.insert(place);
                if (newest.size() > count)
                    newest.erase(newest.begin());
            }
            rows.reset();
        };
        if (takesAll) {
            merge();
            return newest;
        }
        for (const auto &[id, kind] : kinds()) {
            if (!filter.admits(kind))
                continue;
            rows.bind(4, id);
            merge();
        }
        return newest;
    }

    SQLite::Database database;
    const MediaPaths pathOf;
};

Archive::Archive(std::filesystem::path folder, const Censor &censor)
    : folder_(std::move(folder)), censor_(censor)
{
}

Archive::~Archive() = default;

template <typename Action>
auto Archive::withReader(const Action &action)
{
    std::unique_ptr<Reader> reader;
    if (const std::scoped_lock lock(mutex_); !idleReaders_.empty()) {
        reader = std::move(idleReaders_.back());
        idleReaders_.pop_back();
    }
    try {
        if (!reader)
            reader = std::make_unique<Reader>(folder_);
        // So that all of an answer is of one moment.
        SQLite::Transaction transaction(reader->database);
        auto answer = action(*reader);
        transaction.commit();
        const std::scoped_lock lock(mutex_);
        idleReaders_.push_back(std::move(reader));
        return answer;
    } catch (const SQLite::Exception &error) {
        fail("cannot read the store: {}", error.what());
    }
}

EventPage Archive::events(const EventFilter &filter, size_t limit, EventPlace from)
{
    return withReader([&](Reader &reader) {
        std::set<EventPlace> places = reader.places(filter, limit + 1, from);
        EventPage page;
        if (places.size() > limit) {
            places.erase(places.begin());
            page.next = places.empty() ? from : *places.begin();
        }
        SQLite::Statement row(reader.database, kSelectEvents + "WHERE e.id = ?");
        for (const EventPlace &place : places) {
            row.bind(1, place.id);
            readEvents(row, censor_, page.events);
        }
        std::ranges::reverse(page.events);
        return page;
    });
}

std::vector<EventRecord> Archive::eventsAfter(int64_t id, size_t limit)
{
    return withReader([&](Reader &reader) {
        SQLite::Statement rows =
            query(reader.database, (kSelectEvents + "WHERE e.id > ? ORDER BY e.id LIMIT ?").c_str(),
                  id, int64_t(limit));
        std::vector<EventRecord> found;
        readEvents(rows, censor_, found);
        return found;
    });
}

std::optional<std::vector<HourCounts>> Archive::counts(const EventFilter &filter)
{
    return withReader([&](Reader &reader) -> std::optional<std::vector<HourCounts>> {
        const std::map<int64_t, EventKind> kinds = reader.kinds();
        const Time first = std::chrono::floor<std::chrono::hours>(std::max(filter.after, Time()));
        SQLite::Statement rows = query(
            reader.database, "SELECT hour, kind, count FROM counts WHERE hour >= ? AND hour < ?",
            asColumn(first), asColumn(filter.before));
        std::map<std::tuple<Time, std::string_view, std::string_view>, Totals> sums;
        while (rows.executeStep()) {
            const EventKind &kind = kinds.at(rows.getColumn(1).getInt64());
            if (filter.admits(kind)) {
                sums[{timeAt(rows, 0), kind.camera, kind.rule}].add(kind.type, kind.direction,
                                                                    rows.getColumn(2).getInt64());
            }
            if (sums.size() > kMostCounts)
                return std::nullopt;
        }
        std::vector<HourCounts> found;
        for (const auto &[key, totals] : sums) {
            const auto &[hour, camera, rule] = key;
            found.push_back({hour, std::string(camera), std::string(rule), totals});
        }
        return found;
    });
}

std::vector<EventKind> Archive::kinds()
{
    return withReader([](Reader &reader) {
        std::vector<EventKind> found;
        for (auto &[id, kind] : reader.kinds())
            found.push_back(std::move(kind));
        return found;
    });
}

std::optional<std::filesystem::path> Archive::fileOf(const MediaName &name)
{
    return withReader([&](Reader &reader) -> std::optional<std::filesystem::path> {
        SQLite::Statement row =
            query(reader.database,
                  "SELECT redaction, camera FROM media WHERE id = ? AND suffix = ? AND state != ?",
                  name.id, name.suffix, int(Doomed));
        if (!row.executeStep() ||
            censor_.withholds(row.getColumn(1).getString(), row.getColumn(0).getString()))
            return std::nullopt;
        return reader.pathOf(name);
    });
}

} // namespace onnxinfer::server
