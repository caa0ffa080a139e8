// What a client of HTTP or RTSP may cost.
#pragma once

#include <chrono>

namespace onnxinfer::server {

/// For an HTTP client that has no turn, for an RTSP client without a session, and for a viewer who
/// cannot take more. The last must be less than the ten seconds after which gst-rtsp-server
/// silently stops sending to one.
inline constexpr std::chrono::seconds kClientPatience(5);
/// For an HTTP client that has its turn, and takes no more of its answer.
inline constexpr std::chrono::seconds kLongestHttpStall(10);
/// Those that have no turn.
inline constexpr int kMostHttpClients = 32;
/// Answers that take work or time. They are fewer, since the two share one allowance of open files.
inline constexpr int kMostHttpTurns = kMostHttpClients - 4;
inline constexpr int kMostViewers = 256;

} // namespace onnxinfer::server
