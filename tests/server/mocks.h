// Servers on loopback that run in the test itself, so that it can make them misbehave.
#pragma once

#include "pipelines/server/support/glib.h"
#include "tests/server/peers.h"

#include <gio/gio.h>

#include <atomic>
#include <mutex>
#include <thread>

namespace onnxinfer::test {

/// Serves each connection in a thread of its own, which must end once `stop` is cancelled.
class Acceptor {
public:
    using Handler = std::function<void(GIOStream *peer, GCancellable *stop)>;

    explicit Acceptor(Handler handler);
    ~Acceptor();
    Acceptor(const Acceptor &) = delete;
    Acceptor &operator=(const Acceptor &) = delete;

    int port() const { return port_.number(); }

private:
    const Handler handler_;
    const ReservedPort port_;
    const server::ObjectPtr<GSocketListener> listener_{g_socket_listener_new()};
    const server::ObjectPtr<GCancellable> stop_{g_cancellable_new()};
    std::jthread thread_;
};

struct LinkFaults {
    /// Towards the broker. All that is not yet through waits in a buffer, as in a modem.
    size_t bytesPerSecond = SIZE_MAX;
    bool refusesMqtt5 = false;
    /// It hangs up at this text, as some brokers do at a topic that they deny.
    std::string forbidden;
};

/// The way to a broker.
class Link {
public:
    explicit Link(const Broker &broker, LinkFaults faults = {});

    int port() const { return acceptor_.port(); }
    /// The server's [mqtt] group.
    std::string group() const;

    /// While it is not, new connections are closed at once.
    std::atomic<bool> isOpen = true;
    std::atomic<int> connections = 0;
    /// Towards the broker.
    std::atomic<size_t> bytes = 0;

private:
    void carry(GIOStream *client, GCancellable *stop);

    const int brokerPort_;
    const LinkFaults faults_;
    Acceptor acceptor_;
};

/// An HTTP server for a webhook.
class Receiver {
public:
    struct Post {
        std::string head;
        std::string body;
    };
    struct Answer {
        int status = 200;
        std::string headers;
        /// Unless empty, it is sent over and over after the headers, which then do not end.
        std::string endless;
    };

    explicit Receiver(std::function<Answer(const Post &)> answer, const Identity *tls = nullptr);

    /// `login` is as it stands in an address, with its "@".
    std::string url(const std::string &path = "/hook", const std::string &login = "") const;
    std::vector<Post> posts() const;

private:
    void serve(GIOStream *client, GCancellable *stop);

    const std::function<Answer(const Post &)> answer_;
    const Identity *const tls_;
    mutable std::mutex mutex_; // Guards posts_.
    std::vector<Post> posts_;
    Acceptor acceptor_;
};

} // namespace onnxinfer::test
