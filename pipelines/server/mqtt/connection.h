// One connection to the broker: what may be sent now, and what became of it.
#pragma once

#include "pipelines/server/mqtt/client.h"
#include "pipelines/server/mqtt/denials.h"
#include "pipelines/server/mqtt/window.h"

namespace onnxinfer::server::mqtt {

/// For one thread.
class Connection {
public:
    using Receiver = decltype(Client::Listener::message);

    Connection(const MqttConfig &config, int version, Denials &denials, Receiver receiver);
    /// Settles what is unanswered.
    ~Connection();
    Connection(const Connection &) = delete;
    Connection &operator=(const Connection &) = delete;

    /// Returns false if told to stop first.
    bool open(const std::stop_token &stop);
    /// Waits until `deadline` at most.
    void close(Clock::time_point deadline);

    bool allows(Subject subject) const { return !denials_.isResting(subject); }
    /// For anything but events, which need none.
    bool hasRoom() { return held_.empty() && window_.hasRoom(); }
    size_t countUnanswered(Subject subject) const;

    /// Requests go out in order. These two throw once the connection is lost.
    void submit(Request request);
    /// Takes a moment, unless the broker has something to say.
    void turn();

private:
    void announce(std::string_view status);
    void sendHeld();
    void sendNext(bool isAlone);
    void sendProbe();
    void takeAnswer(int id, const char *denial);
    void requireLife() const;
    /// A failure of `action` is taken for the broker's hanging up.
    template <typename Action>
    void watchingForHangUp(const Action &action);

    const MqttConfig &config_;
    Denials &denials_;
    /// Those that wait for a suspect, or are one.
    std::deque<Request> held_;
    Window window_;
    /// Sent at QoS 0 since the last request that gets an answer.
    size_t looseBytes_ = 0;
    Client client_;
};

} // namespace onnxinfer::server::mqtt
