// Messages for the operator, on standard error.
#pragma once

#include <fmt/core.h>

#include <string_view>

namespace onnxinfer::server {

/// While one lives, logging never blocks, and GLib's and GStreamer's own logs are redacted too.
class LogSession {
public:
    /// After gst_init().
    LogSession();
    /// Waits a moment for what is still unwritten.
    ~LogSession();
    LogSession(const LogSession &) = delete;
    LogSession &operator=(const LogSession &) = delete;
};

/// For any thread. Pass text that came from elsewhere through redact() first.
void logLine(std::string_view text) noexcept;

template <typename... Args>
void say(fmt::format_string<const Args &...> format, const Args &...arguments)
{
    logLine(fmt::vformat(format, fmt::make_format_args(arguments...)));
}

} // namespace onnxinfer::server
