// Which of a host's addresses answers. libmosquitto either tries only the first, or waits minutes
// for each.
#pragma once

#include <chrono>
#include <stop_token>
#include <string>

namespace onnxinfer::server::mqtt {

struct Route {
    std::string remote;
    /// This machine's own end, or empty on loopback.
    std::string local;
};

/// Connects to each address in turn, with `patience` for each, and hangs up again. Throws if none
/// answers, or if told to stop.
Route findRoute(const std::string &host, int port, std::chrono::seconds patience,
                const std::stop_token &stop);

} // namespace onnxinfer::server::mqtt
