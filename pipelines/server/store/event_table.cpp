#include "pipelines/server/store/event_table.h"

#include "pipelines/server/camera/tally.h"

namespace onnxinfer::server {
namespace {

/// As the parameters from `first` on: snapshot, text, score, x, y, w and h.
void bindAppearance(SQLite::Statement &statement, int first, const Appearance &appearance)
{
    const auto &[snapshot, box, score, text] = appearance;
    if (snapshot)
        statement.bind(first, snapshot->id);
    if (!text.empty())
        statement.bind(first + 1, text);
    if (!box)
        return;
    int next = first + 2;
    for (const float value : {score, box->x, box->y, box->w, box->h})
        statement.bind(next++, double(value));
}

/// While it lives, a commit survives a power cut. The others only survive a kill, which spares
/// the disk.
class Durably {
public:
    explicit Durably(SQLite::Database &database) : database_(database)
    {
        database_.exec("PRAGMA synchronous = FULL");
    }
    ~Durably() { database_.tryExec("PRAGMA synchronous = NORMAL"); }
    Durably(const Durably &) = delete;
    Durably &operator=(const Durably &) = delete;

private:
    SQLite::Database &database_;
};

} // namespace

EventKind kindAt(const SQLite::Statement &row, int firstColumn)
{
    const auto text = [&](int offset) { return row.getColumn(firstColumn + offset).getString(); };
    return {text(0), text(1), text(2), text(3), text(4)};
}

int64_t EventTable::idOf(const EventKind &kind)
{
    const auto withKind = [&](const char *sql) {
        return query(database_, sql, kind.camera, kind.type, kind.label, kind.rule, kind.direction);
    };
    if (const auto id = numberFrom(withKind(
            "SELECT id FROM kinds WHERE (camera, type, label, rule, direction) = (?, ?, ?, ?, ?)")))
        return *id;
    withKind("INSERT INTO kinds VALUES (NULL, ?, ?, ?, ?, ?)").exec();
    return database_.getLastInsertRowid();
}

int64_t EventTable::insert(const EventRecord &event)
{
    const int64_t kind = idOf(event.kind);
    if (Totals::counts(event.kind.type)) {
        query(database_,
              "INSERT INTO counts VALUES (?, ?, 1) ON CONFLICT DO UPDATE SET count = count + 1",
              asColumn(std::chrono::floor<std::chrono::hours>(event.time)), kind)
            .exec();
    }
    SQLite::Statement row =
        query(database_,
              "INSERT INTO events (time, kind, run, track_id, redaction, dwell_ms, clip, "
              "clip_offset_ms, "
              "snapshot, text, score, x, y, w, h) VALUES (?, ?, ?, ?, ?, ?6, ?7, ?8, ?9, ?, ?, ?, "
              "?, ?, ?)",
              asColumn(event.time), kind, event.run, event.trackId, event.redaction);
    if (event.dwellMs)
        row.bind(6, *event.dwellMs);
    if (event.clip) {
        row.bind(7, event.clip->id);
        row.bind(8, event.clipOffsetMs);
    }
    bindAppearance(row, 9, event.appearance);
    row.exec();
    return database_.getLastInsertRowid();
}

void EventTable::add(std::span<EventRecord> events)
{
    const Durably durably(database_);
    SQLite::Transaction transaction(database_);
    std::vector<int64_t> ids;
    for (const EventRecord &event : events)
        ids.push_back(insert(event));
    transaction.commit();
    for (size_t i = 0; i < events.size(); ++i)
        events[i].id = ids[i];
}

void EventTable::revise(int64_t id, const Appearance &appearance)
{
    // Without a new picture, the box must go on fitting the old one.
    if (!appearance.snapshot) {
        query(database_, "UPDATE events SET text = ? WHERE id = ?", appearance.text, id).exec();
        return;
    }
    SQLite::Statement update = query(database_,
                                     "UPDATE events SET (snapshot, text, score, x, y, w, h) = (?2, "
                                     "?, ?, ?, ?, ?, ?) WHERE id = ?1",
                                     id);
    bindAppearance(update, 2, appearance);
    update.exec();
}

bool EventTable::remove(const char *choice, int64_t bound, int most)
{
    // Asking first leaves the disk alone while nothing is due.
    const std::string chosen = fmt::format("SELECT id FROM events WHERE {} LIMIT ?", choice);
    if (!numberFrom(query(database_, chosen.c_str(), bound, 1)))
        return false;
    query(database_, fmt::format("DELETE FROM events WHERE id IN ({})", chosen).c_str(), bound,
          most)
        .exec();
    database_.exec("PRAGMA incremental_vacuum");
    return true;
}

bool EventTable::removeBefore(Time time, int most)
{
    return remove("time < ? ORDER BY time", asColumn(time), most);
}

bool EventTable::removeOldest(int most, int kept)
{
    return remove("id <= ? ORDER BY id", newestEventId(database_) - kept, most);
}

std::map<EventKind, int64_t> EventTable::totals()
{
    std::map<EventKind, int64_t> found;
    SQLite::Statement rows = query(
        database_, "SELECT total, camera, type, label, rule, direction FROM kinds JOIN "
                   "(SELECT kind, sum(count) AS total FROM counts GROUP BY kind) ON kind = id");
    while (rows.executeStep())
        found[kindAt(rows, 1)] = rows.getColumn(0).getInt64();
    return found;
}

std::map<std::string, int64_t> EventTable::resumeDeliveries(const std::vector<std::string> &outputs)
{
    std::map<std::string, int64_t> lastIds;
    SQLite::Transaction transaction(database_);
    for (const std::string &output : outputs) {
        lastIds[output] =
            numberFrom(query(database_, "SELECT last_id FROM deliveries WHERE output = ?", output))
                .value_or(newestEventId(database_));
    }
    database_.exec("DELETE FROM deliveries");
    for (const auto &[output, lastId] : lastIds)
        noteDelivery(output, lastId);
    transaction.commit();
    return lastIds;
}

void EventTable::noteDelivery(const std::string &output, int64_t lastId)
{
    query(database_, "REPLACE INTO deliveries VALUES (?, ?)", output, lastId).exec();
}

} // namespace onnxinfer::server
