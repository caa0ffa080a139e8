#include "pipelines/server/mqtt/route.h"

#include "pipelines/server/support/glib.h"

#include <gio/gio.h>

namespace onnxinfer::server::mqtt {
namespace {

GInetAddress *hostOf(const ObjectPtr<GSocketAddress> &end)
{
    require(end != nullptr, "the connection was lost");
    return g_inet_socket_address_get_address(G_INET_SOCKET_ADDRESS(end.get()));
}

std::string spellingOf(const ObjectPtr<GSocketAddress> &end)
{
    const StringPtr host(g_inet_address_to_string(hostOf(end)));
    // A link-local address of IPv6 means nothing without its interface.
    const bool isIpv6 = g_socket_address_get_family(end.get()) == G_SOCKET_FAMILY_IPV6;
    const unsigned scope =
        isIpv6 ? g_inet_socket_address_get_scope_id(G_INET_SOCKET_ADDRESS(end.get())) : 0;
    return scope == 0 ? host.get() : fmt::format("{}%{}", host.get(), scope);
}

} // namespace

Route findRoute(const std::string &host, int port, std::chrono::seconds patience,
                const std::stop_token &stop)
{
    const ObjectPtr<GSocketClient> client(g_socket_client_new());
    g_socket_client_set_enable_proxy(client.get(), FALSE);
    g_socket_client_set_timeout(client.get(), patience.count());
    const ObjectPtr<GCancellable> cancellable(g_cancellable_new());
    const std::stop_callback cancel(stop, [&] { g_cancellable_cancel(cancellable.get()); });

    const ObjectPtr<GSocketConnectable> addresses(g_network_address_new(host.c_str(), port));
    ErrorSlot error;
    const ObjectPtr<GSocketConnection> connection(
        g_socket_client_connect(client.get(), addresses.get(), cancellable.get(), error.out()));
    require(connection != nullptr, "{}", error.message());

    const ObjectPtr<GSocketAddress> remote(
        g_socket_connection_get_remote_address(connection.get(), nullptr));
    const ObjectPtr<GSocketAddress> local(
        g_socket_connection_get_local_address(connection.get(), nullptr));
    return {spellingOf(remote),
            g_inet_address_get_is_loopback(hostOf(local)) ? "" : spellingOf(local)};
}

} // namespace onnxinfer::server::mqtt
