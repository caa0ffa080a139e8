// Times by the calendar.
#pragma once

#include <chrono>
#include <optional>
#include <string>

namespace onnxinfer::server {

using Time = std::chrono::sys_time<std::chrono::microseconds>;

Time calendarTime();

/// In UTC, by RFC 3339, to the microsecond.
std::string toText(Time time);

/// Takes a date and a time by ISO 8601, in UTC unless it says otherwise.
std::optional<Time> parseTime(const std::string &text);

} // namespace onnxinfer::server
