// Writes events, their counts by the hour, and how far each output has got with them.
#pragma once

#include "pipelines/server/store/database.h"

#include <map>

namespace onnxinfer::server {

class EventTable {
public:
    explicit EventTable(SQLite::Database &database) : database_(database) {}

    /// Gives each its id. They are on the disk when it returns, and none is stored if it throws.
    void add(std::span<EventRecord> events);
    void revise(int64_t id, const Appearance &appearance);
    /// These two return whether there were any. Their counts stay.
    bool removeBefore(Time time, int most);
    /// By the order in which they came, whatever the clock said. The `kept` newest stay.
    bool removeOldest(int most, int kept);

    /// Those of rules, since the store began.
    std::map<EventKind, int64_t> totals();

    /// The id of the last event that each has been sent. One that is new begins with the next
    /// event, and any other is forgotten, so that none is sent what happened while it was unset.
    std::map<std::string, int64_t> resumeDeliveries(const std::vector<std::string> &outputs);
    void noteDelivery(const std::string &output, int64_t lastId);

private:
    int64_t idOf(const EventKind &kind);
    int64_t insert(const EventRecord &event);
    bool remove(const char *choice, int64_t bound, int most);

    SQLite::Database &database_;
};

/// From five columns, in the order of its members.
EventKind kindAt(const SQLite::Statement &row, int firstColumn);

} // namespace onnxinfer::server
