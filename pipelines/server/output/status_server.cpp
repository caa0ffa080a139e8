#include "pipelines/server/output/status_server.h"

#include "pipelines/server/support/names.h"

namespace onnxinfer::server {
namespace {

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
    : status_(std::move(status)), server_(soup_server_new(nullptr, nullptr))
{
    const SoupServerCallback handle = [](SoupServer *, SoupServerMessage *message, const char *path,
                                         GHashTable *, void *self) {
        guarded([&] { static_cast<StatusServer *>(self)->answer(message, path); });
    };
    soup_server_add_handler(server_.get(), nullptr, handle, this, nullptr);
    connectSignal(server_.get(), "request-started", prepareRequest, nullptr);

    const int wantedPort = endpoint.port.value_or(0);
    const ObjectPtr<GSocketAddress> address(
        g_inet_socket_address_new_from_string(endpoint.address.c_str(), wantedPort));
    ErrorSlot error;
    if (!address || !soup_server_listen(server_.get(), address.get(), {}, error.out())) {
        fail("cannot serve HTTP on {}: {}; set http-port or http-address",
             asAuthority(endpoint.address, wantedPort), error.message());
    }
}

StatusServer::~StatusServer()
{
    soup_server_disconnect(server_.get());
}

int StatusServer::port() const
{
    const Handle<GSList, g_slist_free> sockets(soup_server_get_listeners(server_.get()));
    const ObjectPtr<GSocketAddress> address(
        g_socket_get_local_address(G_SOCKET(sockets->data), nullptr));
    return g_inet_socket_address_get_port(G_INET_SOCKET_ADDRESS(address.get()));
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
