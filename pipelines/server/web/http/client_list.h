// Which connections stay open, and whose turn it is.
#pragma once

#include "pipelines/server/support/waiting.h"
#include "pipelines/server/web/http/exchange.h"

#include <list>

namespace onnxinfer::server {

/// For the main thread. A request that takes work waits for one of a few turns, and keeps that for
/// as long as its client takes bytes. All other clients have a short time, and the oldest gives way
/// to a new one. So nobody, idle or busy, can make a health check fail.
class ClientList {
public:
    void add(GSocketConnection *connection, GSocketAddress *remote);
    /// `remote` is the very object that add() was given.
    void enqueue(GSocketAddress *remote, std::shared_ptr<Exchange> exchange);
    void giveTurns();
    /// Call it often: it hangs up on those whose time is over.
    void tend();

private:
    struct Client {
        bool isGone() const;
        bool holdsTurn() const { return hasHadTurn && !isGone(); }
        /// Whether it has taken more since the last call.
        bool hasAdvanced();
        void hangUp() const;

        ObjectPtr<GSocketConnection> connection;
        ObjectPtr<GSocketAddress> remote;
        Clock::time_point deadline;
        std::shared_ptr<Exchange> exchange;
        bool hasHadTurn = false;
        int64_t bytesTaken = 0;
    };

    /// Of those without a turn, the ones whose time is over, and the oldest of more than `most`.
    void dismiss(ptrdiff_t most);

    /// Oldest first.
    std::list<Client> clients_;
};

} // namespace onnxinfer::server
