// Listens for HTTP, and passes each request to a function.
#pragma once

#include "pipelines/server/config/config.h"
#include "pipelines/server/web/http/client_list.h"

namespace onnxinfer::server {

/// For the main thread.
class HttpServer {
public:
    /// Called from the main loop. What it throws is told to the client.
    using Handler = std::function<Answer(const Request &)>;

    /// Throws if it cannot listen.
    HttpServer(const Endpoint &endpoint, Handler handler);
    ~HttpServer();
    HttpServer(const HttpServer &) = delete;
    HttpServer &operator=(const HttpServer &) = delete;

    int port() const { return port_; }

private:
    void admit(GSocketConnection *connection);
    void answer(SoupServerMessage *message);

    const Handler handler_;
    ObjectPtr<SoupServer> server_;
    ObjectPtr<GSocketService> listener_;
    int port_ = 0;
    Workers workers_;
    ClientList clients_;
    Watch expiry_;
};

} // namespace onnxinfer::server
