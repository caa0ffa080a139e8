#include "pipelines/server/output/status_server.h"

#include "pipelines/server/output/client_limits.h"
#include "pipelines/server/support/names.h"

namespace onnxinfer::server {
namespace {

constexpr unsigned kExpiryMs = 250;

void respond(SoupServerMessage *message, unsigned code, const char *type, std::string_view body)
{
    soup_server_message_set_status(message, code, nullptr);
    soup_server_message_set_response(message, type, SOUP_MEMORY_COPY, body.data(), body.size());
}

void prepareRequest(SoupServer * /*server*/, SoupServerMessage *message, void * /*data*/)
{
    // Nothing here reads a body, so none is kept.
    soup_message_body_set_accumulate(soup_server_message_get_request_body(message), FALSE);
    // libsoup 3.2 holds on to a kept-alive connection's descriptor after the client has left.
    soup_message_headers_replace(soup_server_message_get_response_headers(message), "Connection",
                                 "close");
}

} // namespace

StatusServer::StatusServer(const Endpoint &endpoint, std::function<Status()> status)
    : status_(std::move(status)), server_(soup_server_new(nullptr, nullptr)),
      listener_(g_socket_service_new()),
      expiry_(g_timeout_source_new(kExpiryMs), [this] { dismissClients(kMostHttpClients); })
{
    const SoupServerCallback handle = [](SoupServer *, SoupServerMessage *message, const char *path,
                                         GHashTable *, void *self) {
        guarded([&] { static_cast<StatusServer *>(self)->answer(message, path); });
    };
    soup_server_add_handler(server_.get(), nullptr, handle, this, nullptr);
    connectSignal(server_.get(), "request-started", prepareRequest, nullptr);
    // libsoup 3.2's own listener leaks a socket object for each connection.
    const auto handOver = [](GSocketService *, GSocketConnection *connection, GObject *,
                             StatusServer *self) -> gboolean {
        guarded([&] { self->admit(connection); });
        return TRUE;
    };
    connectSignal(listener_.get(), "incoming", +handOver, this);

    const int wantedPort = endpoint.port.value_or(0);
    const ObjectPtr<GSocketAddress> address(
        g_inet_socket_address_new_from_string(endpoint.address.c_str(), wantedPort));
    ErrorSlot error;
    GSocketAddress *bound = nullptr;
    if (!address || !g_socket_listener_add_address(
                        G_SOCKET_LISTENER(listener_.get()), address.get(), G_SOCKET_TYPE_STREAM,
                        G_SOCKET_PROTOCOL_TCP, nullptr, &bound, error.out())) {
        fail("cannot serve HTTP on {}: {}; set http-port or http-address",
             asAuthority(endpoint.address, wantedPort), error.message());
    }
    const ObjectPtr<GSocketAddress> owner(bound);
    port_ = g_inet_socket_address_get_port(G_INET_SOCKET_ADDRESS(bound));
}

StatusServer::~StatusServer()
{
    g_socket_service_stop(listener_.get());
    g_socket_listener_close(G_SOCKET_LISTENER(listener_.get()));
    soup_server_disconnect(server_.get());
}

void StatusServer::admit(GSocketConnection *connection)
{
    const ObjectPtr<GSocketAddress> local(
        g_socket_connection_get_local_address(connection, nullptr));
    const ObjectPtr<GSocketAddress> remote(
        g_socket_connection_get_remote_address(connection, nullptr));
    // Or else the client has left already.
    if (!local || !remote)
        return;
    // The oldest gives way, so that idle clients cannot make a health check fail.
    dismissClients(kMostHttpClients - 1);
    clients_.push_back(
        {ObjectPtr<GSocketConnection>(g_object_ref(connection)), Clock::now() + kClientPatience});
    soup_server_accept_iostream(server_.get(), G_IO_STREAM(connection), local.get(), remote.get(),
                                nullptr);
}

void StatusServer::dismissClients(size_t most)
{
    std::erase_if(clients_, [](const Client &client) {
        return g_io_stream_is_closed(G_IO_STREAM(client.connection.get()));
    });
    while (!clients_.empty() &&
           (clients_.size() > most || clients_.front().deadline < Clock::now())) {
        // libsoup then finds the client gone, whatever it was waiting for, and clears up.
        g_socket_shutdown(g_socket_connection_get_socket(clients_.front().connection.get()), TRUE,
                          TRUE, nullptr);
        clients_.pop_front();
    }
}

void StatusServer::answer(SoupServerMessage *message, std::string_view path) const
{
    const std::string_view method = soup_server_message_get_method(message);
    if (path != "/metrics" && path != "/healthz") {
        respond(message, SOUP_STATUS_NOT_FOUND, "text/plain", "Try /metrics or /healthz\n");
    } else if (method != "GET" && method != "HEAD") {
        soup_message_headers_replace(soup_server_message_get_response_headers(message), "Allow",
                                     "GET, HEAD");
        respond(message, SOUP_STATUS_METHOD_NOT_ALLOWED, "text/plain", "Use GET\n");
    } else if (const Status status = status_(); path == "/metrics") {
        respond(message, SOUP_STATUS_OK, "text/plain; version=0.0.4; charset=utf-8",
                toMetrics(status));
    } else {
        respond(message, status.isStopping ? SOUP_STATUS_SERVICE_UNAVAILABLE : SOUP_STATUS_OK,
                "application/json", toHealth(status));
    }
}

} // namespace onnxinfer::server
