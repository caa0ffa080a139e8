// What the store holds: events, counts, snapshots and clips.
#pragma once

#include "pipelines/server/store/archive.h"
#include "pipelines/server/web/http/messages.h"

namespace onnxinfer::server {

// Each refuses a bad request at once, and leaves the reading to its work.
Work listEvents(const Request &request, Archive &archive);
Work listCounts(const Request &request, Archive &archive);
Work listCountsAsCsv(const Request &request, Archive &archive);
/// The values that events can be filtered by.
Work listFilters(const Request &request, Archive &archive);
Work sendMedia(const Request &request, Archive &archive);

} // namespace onnxinfer::server
