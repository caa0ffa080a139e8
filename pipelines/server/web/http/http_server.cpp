#include "pipelines/server/web/http/http_server.h"

#include "pipelines/server/support/names.h"

namespace onnxinfer::server {
namespace {

constexpr unsigned kExpiryMs = 250;
/// A proxy asks for all of a page's pictures at once, and one that finds no room waits a second.
constexpr int kHttpBacklog = 128;

/// They keep what a response holds from other sites, and out of caches.
constexpr std::pair<const char *, const char *> kSafeguards[] = {
    {"Cache-Control", "no-store"},
    {"Content-Security-Policy",
     "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; media-src 'self'; "
     "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
     "require-trusted-types-for 'script'"},
    {"Cross-Origin-Resource-Policy", "same-origin"},
    {"Referrer-Policy", "no-referrer"},
    {"X-Content-Type-Options", "nosniff"},
};

void prepareRequest(SoupServer * /*server*/, SoupServerMessage *message, void * /*data*/)
{
    SoupMessageHeaders *headers = soup_server_message_get_response_headers(message);
    // Nothing here reads a body, so none is kept.
    soup_message_body_set_accumulate(soup_server_message_get_request_body(message), FALSE);
    // libsoup 3.2 holds on to a kept-alive connection's descriptor after the client has left.
    soup_message_headers_replace(headers, "Connection", "close");
    for (const auto &[name, value] : kSafeguards)
        soup_message_headers_replace(headers, name, value);
}

Request requestIn(SoupServerMessage *message)
{
    GUri *uri = soup_server_message_get_uri(message);
    const char *query = g_uri_get_query(uri);
    GInetAddress *peer = g_inet_socket_address_get_address(
        G_INET_SOCKET_ADDRESS(soup_server_message_get_remote_address(message)));
    Request request{.method = soup_server_message_get_method(message),
                    .path = g_uri_get_path(uri),
                    .query = query ? query : "",
                    .peer = {reinterpret_cast<const char *>(g_inet_address_to_bytes(peer)),
                             g_inet_address_get_native_size(peer)}};
    SoupMessageHeadersIter header;
    soup_message_headers_iter_init(&header, soup_server_message_get_request_headers(message));
    const char *name = nullptr;
    const char *value = nullptr;
    while (soup_message_headers_iter_next(&header, &name, &value)) {
        std::string &values = request.headers[StringPtr(g_ascii_strdown(name, -1)).get()];
        values.append(values.empty() ? "" : ", ").append(value);
    }
    return request;
}

} // namespace

HttpServer::HttpServer(const Endpoint &endpoint, Handler handler)
    : handler_(std::move(handler)), server_(soup_server_new("raw-paths", TRUE, nullptr)),
      listener_(g_socket_service_new()),
      expiry_(g_timeout_source_new(kExpiryMs), [this] { clients_.tend(); })
{
    const SoupServerCallback handle = [](SoupServer *, SoupServerMessage *message, const char *,
                                         GHashTable *, void *self) {
        guarded([&] { static_cast<HttpServer *>(self)->answer(message); });
    };
    soup_server_add_handler(server_.get(), nullptr, handle, this, nullptr);
    connectSignal(server_.get(), "request-started", prepareRequest, nullptr);
    // libsoup 3.2's own listener leaks a socket object for each connection.
    const auto handOver = [](GSocketService *, GSocketConnection *connection, GObject *,
                             HttpServer *self) -> gboolean {
        guarded([&] { self->admit(connection); });
        return TRUE;
    };
    connectSignal(listener_.get(), "incoming", +handOver, this);
    g_socket_listener_set_backlog(G_SOCKET_LISTENER(listener_.get()), kHttpBacklog);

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

HttpServer::~HttpServer()
{
    g_socket_service_stop(listener_.get());
    g_socket_listener_close(G_SOCKET_LISTENER(listener_.get()));
    clients_ = {};
    soup_server_disconnect(server_.get());
}

void HttpServer::admit(GSocketConnection *connection)
{
    const ObjectPtr<GSocketAddress> local(
        g_socket_connection_get_local_address(connection, nullptr));
    const ObjectPtr<GSocketAddress> remote(
        g_socket_connection_get_remote_address(connection, nullptr));
    // Or else the client has left already.
    if (!local || !remote)
        return;
    clients_.add(connection, remote.get());
    soup_server_accept_iostream(server_.get(), G_IO_STREAM(connection), local.get(), remote.get(),
                                nullptr);
}

void HttpServer::answer(SoupServerMessage *message)
{
    const Request request = requestIn(message);
    Answer answer;
    try {
        answer = handler_(request);
    } catch (const std::exception &error) {
        answer = responseTo(error, request.isForApi());
    }
    if (auto *response = std::get_if<Response>(&answer))
        return respond(message, std::move(*response));
    clients_.enqueue(soup_server_message_get_remote_address(message),
                     std::make_shared<Exchange>(message, std::get<Work>(std::move(answer)),
                                                request.isForApi(), workers_,
                                                [this] { clients_.giveTurns(); }));
}

} // namespace onnxinfer::server
