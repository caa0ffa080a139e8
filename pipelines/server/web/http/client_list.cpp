#include "pipelines/server/web/http/client_list.h"

#include "pipelines/server/output/client_limits.h"

#include <linux/sockios.h>
#include <sys/ioctl.h>

namespace onnxinfer::server {

bool ClientList::Client::isGone() const
{
    return (exchange && exchange->isOver()) || g_io_stream_is_closed(G_IO_STREAM(connection.get()));
}

bool ClientList::Client::hasAdvanced()
{
    // The kernel may hold megabytes, which last a slow client for minutes without another write.
    int unsent = 0;
    ioctl(g_socket_get_fd(g_socket_connection_get_socket(connection.get())), SIOCOUTQ, &unsent);
    const int64_t taken = int64_t(exchange->bytesWritten()) - unsent;
    return std::exchange(bytesTaken, taken) != taken;
}

void ClientList::Client::hangUp() const
{
    // libsoup then finds the client gone, whatever it was waiting for, and clears up.
    g_socket_shutdown(g_socket_connection_get_socket(connection.get()), TRUE, TRUE, nullptr);
}

void ClientList::add(GSocketConnection *connection, GSocketAddress *remote)
{
    dismiss(kMostHttpClients - 1);
    clients_.push_back({.connection = ObjectPtr<GSocketConnection>(g_object_ref(connection)),
                        .remote = ObjectPtr<GSocketAddress>(g_object_ref(remote)),
                        .deadline = Clock::now() + kClientPatience});
}

void ClientList::enqueue(GSocketAddress *remote, std::shared_ptr<Exchange> exchange)
{
    const auto client =
        std::ranges::find(clients_, remote, [](const Client &other) { return other.remote.get(); });
    // It was dismissed before its request had been read.
    if (client == clients_.end())
        return exchange->turnAway();
    client->exchange = std::move(exchange);
    giveTurns();
}

void ClientList::giveTurns()
{
    ptrdiff_t turns = std::ranges::count_if(clients_, &Client::holdsTurn);
    for (Client &client : clients_) {
        if (turns >= kMostHttpTurns || !client.exchange || client.hasHadTurn || client.isGone())
            continue;
        ++turns;
        client.hasHadTurn = true;
        client.deadline = Clock::now() + kLongestHttpStall;
        client.exchange->begin();
    }
}

void ClientList::tend()
{
    dismiss(kMostHttpClients);
    for (Client &client : clients_) {
        if (!client.holdsTurn())
            continue;
        if (client.exchange->isWorking() || client.hasAdvanced())
            client.deadline = Clock::now() + kLongestHttpStall;
        else if (client.deadline < Clock::now())
            client.hangUp();
    }
    giveTurns();
}

void ClientList::dismiss(ptrdiff_t most)
{
    clients_.remove_if(std::mem_fn(&Client::isGone));
    ptrdiff_t count = std::ranges::count(clients_, false, &Client::hasHadTurn);
    for (auto client = clients_.begin(); client != clients_.end();) {
        if (client->hasHadTurn || (count <= most && client->deadline >= Clock::now())) {
            ++client;
            continue;
        }
        if (client->exchange)
            client->exchange->turnAway();
        else
            client->hangUp();
        client = clients_.erase(client);
        --count;
    }
}

} // namespace onnxinfer::server
