// /metrics and /healthz.
#pragma once

#include "pipelines/server/output/metrics.h"

#include <libsoup/soup.h>

#include <deque>

namespace onnxinfer::server {

/// Answers from the main loop, so that an answer also shows that loop to be alive.
class StatusServer {
public:
    /// Throws if it cannot listen.
    StatusServer(const Endpoint &endpoint, std::function<Status()> status);
    ~StatusServer();
    StatusServer(const StatusServer &) = delete;
    StatusServer &operator=(const StatusServer &) = delete;

    int port() const { return port_; }

private:
    struct Client {
        ObjectPtr<GSocketConnection> connection;
        Clock::time_point deadline;
    };

    void admit(GSocketConnection *connection);
    /// Hangs up on those whose time is over, and on the oldest of more than `most`.
    void dismissClients(size_t most);
    void answer(SoupServerMessage *message, std::string_view path) const;

    const std::function<Status()> status_;
    ObjectPtr<SoupServer> server_;
    ObjectPtr<GSocketService> listener_;
    int port_ = 0;
    /// Oldest first.
    std::deque<Client> clients_;
    Watch expiry_;
};

} // namespace onnxinfer::server
