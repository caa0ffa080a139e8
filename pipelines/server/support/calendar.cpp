#include "pipelines/server/support/calendar.h"

#include "pipelines/server/support/glib.h"

#include <utility>

namespace onnxinfer::server {
namespace {

using DateTimePtr = Handle<GDateTime, g_date_time_unref>;

} // namespace

Time calendarTime()
{
    return Time(Time::duration(g_get_real_time()));
}

std::optional<Time> SteadyCalendar::now(Time time, std::chrono::steady_clock::time_point steady)
{
    constexpr std::chrono::hours kLeap(1);
    const auto offset =
        std::chrono::floor<Time::duration>(time.time_since_epoch() - steady.time_since_epoch());
    if (offset - std::exchange(offset_, offset).value_or(offset) > kLeap)
        trustedFrom_ = steady + kLeap;
    return steady >= trustedFrom_ ? std::optional(time) : std::nullopt;
}

std::string toText(Time time)
{
    const DateTimePtr epoch(g_date_time_new_from_unix_utc(0));
    const DateTimePtr date(g_date_time_add(epoch.get(), time.time_since_epoch().count()));
    require(date != nullptr, "a time lies outside the calendar");
    return StringPtr(g_date_time_format(date.get(), "%Y-%m-%dT%H:%M:%S.%fZ")).get();
}

std::optional<Time> parseTime(const std::string &text)
{
    const Handle<GTimeZone, g_time_zone_unref> utc(g_time_zone_new_utc());
    const DateTimePtr date(g_date_time_new_from_iso8601(text.c_str(), utc.get()));
    if (!date)
        return std::nullopt;
    return Time(std::chrono::seconds(g_date_time_to_unix(date.get()))) +
           Time::duration(g_date_time_get_microsecond(date.get()));
}

} // namespace onnxinfer::server
