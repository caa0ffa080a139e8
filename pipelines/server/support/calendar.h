// Times by the calendar.
#pragma once

#include <chrono>
#include <optional>
#include <string>

namespace onnxinfer::server {

using Time = std::chrono::sys_time<std::chrono::microseconds>;

Time calendarTime();

/// For what cannot be undone. A clock that has leapt forward may soon be set back.
class SteadyCalendar {
public:
    /// Nothing for an hour after a leap. `steady` is by a clock that cannot be set.
    std::optional<Time>
    now(Time time = calendarTime(),
        std::chrono::steady_clock::time_point steady = std::chrono::steady_clock::now());

private:
    std::optional<Time::duration> offset_;
    std::chrono::steady_clock::time_point trustedFrom_;
};

/// In UTC, by RFC 3339, to the microsecond.
std::string toText(Time time);

/// Takes a date and a time by ISO 8601, in UTC unless it says otherwise.
std::optional<Time> parseTime(const std::string &text);

} // namespace onnxinfer::server
