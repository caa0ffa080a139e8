// What a client of HTTP or RTSP may cost.
#pragma once

#include <chrono>

namespace onnxinfer::server {

/// For a whole HTTP exchange, for an RTSP client without a session, and for a viewer who cannot
/// take more. The last must be less than the ten seconds after which gst-rtsp-server silently stops
/// sending to one.
inline constexpr std::chrono::seconds kClientPatience(5);
inline constexpr int kMostHttpClients = 32;
inline constexpr int kMostViewers = 256;

} // namespace onnxinfer::server
