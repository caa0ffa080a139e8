// The folder of events, snapshots and clips, kept within its bounds.
#pragma once

#include "pipelines/server/store/censor.h"
#include "pipelines/server/store/event_table.h"
#include "pipelines/server/store/media_shelf.h"
#include "pipelines/server/support/line_writer.h"

namespace onnxinfer::server {

/// For one thread, of one server. Others read it through an Archive.
class Store {
public:
    explicit Store(RecordingConfig config);

    EventTable &events() { return events_; }
    MediaShelf &media() { return media_; }
    int64_t newestId() { return newestEventId(database_); }

    /// Those of each camera, as it was last configured.
    Censor::Redactions redactions();
    void saveRedactions(const Censor::Redactions &redactions);

    uint64_t bytes() const { return media_.bytes() + databaseBytes(); }
    /// The most that it can come to, by retain-mb and by the disk.
    uint64_t room() const;

    /// Removes the oldest snapshots and clips until so much more fits. Throws if it cannot.
    void makeRoom(uint64_t wanted);
    /// Call it often: it removes some of what is too much or, if `now` is known, too old. Returns
    /// whether it did.
    bool prune(std::optional<Time> now);

private:
    uint64_t mostBytes() const { return config_.mostBytes(); }
    uint64_t databaseBytes() const;
    void leaveReserve(uint64_t wanted);

    const RecordingConfig config_;
    const Descriptor lock_;
    SQLite::Database database_;
    EventTable events_;
    MediaShelf media_;
};

} // namespace onnxinfer::server
