#include "pipelines/server/web/api/history.h"

#include "pipelines/server/web/api/clip_index.h"
#include "pipelines/server/web/api/csv.h"
#include "pipelines/server/web/api/json.h"
#include "pipelines/server/web/http/file_response.h"
#include "pipelines/server/web/http/query.h"

#include <fmt/ranges.h>

#include <charconv>

namespace onnxinfer::server {
namespace {

constexpr int kUsualPageSize = 100;
constexpr int kLargestPageSize = 1000;

/// The two sides of the last `mark`. Without one, the second is empty.
std::pair<std::string, std::string> splitAtLast(const std::string &text, char mark)
{
    const size_t at = std::min(text.rfind(mark), text.size());
    return {text.substr(0, at), text.substr(std::min(at + 1, text.size()))};
}

std::optional<int64_t> wholeNumberIn(const std::string &text)
{
    int64_t number = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
    return error == std::errc() && end == text.data() + text.size() ? std::optional(number)
                                                                    : std::nullopt;
}

void checkEventTypes(const std::set<std::string> &types)
{
    const auto &known = vision::kEventTypeNames;
    for (const std::string &type : types) {
        if (std::ranges::find(known, type) == known.end()) {
            refuse(SOUP_STATUS_BAD_REQUEST, "type: '{:.80}' is none of {}", type,
                   fmt::format("{}", fmt::join(known, ", ")));
        }
    }
}

EventFilter filterIn(const Query &query)
{
    EventFilter filter{.cameras = query.all("camera"),
                       .types = query.all("type"),
                       .labels = query.all("label"),
                       .rules = query.all("rule"),
                       .after = query.time("after").value_or(Time::min()),
                       .before = query.time("before").value_or(Time::max())};
    checkEventTypes(filter.types);
    if (filter.after > filter.before)
        refuse(SOUP_STATUS_BAD_REQUEST, "after: it is later than before; swap the two");
    return filter;
}

EventPlace placeIn(const Query &query)
{
    const auto cursor = query.one("cursor");
    if (!cursor)
        return {};
    const auto [first, second] = splitAtLast(*cursor, '_');
    const auto time = wholeNumberIn(first);
    const auto id = wholeNumberIn(second);
    if (!time || !id)
        refuse(SOUP_STATUS_BAD_REQUEST, "cursor: use it as a page's next gives it");
    return {Time(Time::duration(*time)), *id};
}

/// Without the fraction, which spreadsheets do not read.
std::string hourAsText(Time hour)
{
    return splitAtLast(toText(hour), '.').first + 'Z';
}

/// A year of counts is too much to hold as a tree of JSON, so `write` makes text of them.
Work withCounts(const Request &request, Archive &archive,
                Response (*write)(const std::vector<HourCounts> &))
{
    const Query query(request.query, {"camera", "label", "rule", "type", "after", "before"});
    return {Lane::Disk, [&archive, filter = filterIn(query), write] {
                const auto counts = archive.counts(filter);
                if (!counts) {
                    refuse(
                        SOUP_STATUS_BAD_REQUEST,
                        "that is more than {} rows; narrow it with after, before, camera or rule",
                        Archive::kMostCounts);
                }
                return write(*counts);
            }};
}

Response countsAsJson(const std::vector<HourCounts> &counts)
{
    std::string text = R"({"counts":[)";
    for (const auto &[hour, camera, rule, totals] : counts) {
        text += text.ends_with('[') ? "" : ",";
        text += toText(ApiJson{{"hour", hourAsText(hour)},
                               {"camera", camera},
                               {"rule", rule},
                               {"forward", totals.forward},
                               {"backward", totals.backward},
                               {"entered", totals.entered}});
    }
    return {.body = std::move(text) + "]}\n"};
}

Response countsAsCsv(const std::vector<HourCounts> &counts)
{
    std::string text = "hour,camera,rule,forward,backward,entered\r\n";
    for (const auto &[hour, camera, rule, totals] : counts) {
        text += fmt::format("{},{},{},{},{},{}\r\n", hourAsText(hour), asCsvCell(camera),
                            asCsvCell(rule), totals.forward, totals.backward, totals.entered);
    }
    return {.type = "text/csv; charset=utf-8; header=present",
            .body = std::move(text),
            .headers = {{"Content-Disposition", R"(attachment; filename="counts.csv")"}}};
}

Response readMedia(const Request &request, Archive &archive, uint64_t indexedBytes)
{
    const auto [number, suffix] = splitAtLast(request.path.substr(kMediaRoute.size()), '.');
    const auto id = wholeNumberIn(number);
    std::optional<Response> response;
    if (const auto file = id ? archive.fileOf({*id, suffix}) : std::nullopt) {
        const auto splice = indexedBytes > 0 ? withSegmentIndex(*file, indexedBytes) : std::nullopt;
        response = responseWithFile(*file, request, splice.value_or(Splice()));
    }
    if (!response)
        refuse(SOUP_STATUS_NOT_FOUND, "there is no such snapshot or clip, or no longer");
    // Chromium plays a .mov, but only downloads what is called video/quicktime.
    response->type = suffix == "jpg" ? "image/jpeg" : "video/mp4";
    return std::move(*response);
}

} // namespace

Work listEvents(const Request &request, Archive &archive)
{
    const Query query(request.query,
                      {"camera", "label", "rule", "type", "after", "before", "limit", "cursor"});
    EventFilter filter = filterIn(query);
    // A day has its midnight.
    if (const auto after = query.one("after"); after && after->find(':') == std::string::npos)
        filter.after -= Time::duration(1);
    const int limit = query.integer("limit", 1, kLargestPageSize).value_or(kUsualPageSize);
    return {Lane::Disk, [&archive, query, filter, limit, from = placeIn(query)] {
                const EventPage page = archive.events(filter, limit, from);
                ApiJson json{{"events", ApiJson::array()}, {"next", nullptr}};
                for (const EventRecord &event : page.events)
                    json["events"].push_back(toJson(event));
                if (const auto &next = page.next) {
                    json["next"] =
                        "/api/events?" +
                        query.with(
                            "cursor",
                            fmt::format("{}_{}", next->time.time_since_epoch().count(), next->id));
                }
                return responseWith(json);
            }};
}

Work listCounts(const Request &request, Archive &archive)
{
    return withCounts(request, archive, countsAsJson);
}

Work listCountsAsCsv(const Request &request, Archive &archive)
{
    return withCounts(request, archive, countsAsCsv);
}

Work listFilters(const Request &request, Archive &archive)
{
    Query::expectNone(request.query);
    return {Lane::Disk, [&archive] {
                const std::vector<EventKind> kinds = archive.kinds();
                const auto valuesOf = [&](std::string EventKind::*member) {
                    std::set<std::string> values;
                    for (const EventKind &kind : kinds)
                        values.insert(kind.*member);
                    values.erase("");
                    return values;
                };
                return responseWith({{"camera", valuesOf(&EventKind::camera)},
                                     {"label", valuesOf(&EventKind::label)},
                                     {"rule", valuesOf(&EventKind::rule)},
                                     {"type", valuesOf(&EventKind::type)}});
            }};
}

Work sendMedia(const Request &request, Archive &archive)
{
    const auto text = Query(request.query, {"indexed"}).one("indexed");
    const int64_t indexedBytes = text ? wholeNumberIn(*text).value_or(0) : 0;
    if (text && indexedBytes <= 0)
        refuse(SOUP_STATUS_BAD_REQUEST, "indexed: expected the clip's length in bytes");
    return {Lane::Disk, [&archive, request, indexedBytes] {
                return readMedia(request, archive, indexedBytes);
            }};
}

} // namespace onnxinfer::server
