// libmosquitto, driven from one thread without ever waiting for long.
#pragma once

#include "engine/base/error.h"
#include "pipelines/server/config/config.h"
#include "pipelines/server/mqtt/request.h"
#include "pipelines/server/support/glib.h"
#include "pipelines/server/support/waiting.h"

#include <mosquitto.h>

namespace onnxinfer::server::mqtt {

/// With TCP's and TLS's headers, the pings of a day stay under a megabyte.
inline constexpr std::chrono::seconds kKeepAlive(20);

/// The broker may know only MQTT 3.1.1.
class VersionRefused : public Error {
public:
    using Error::Error;
};

/// A message cannot be sent to this broker, but the connection holds.
class Unsendable : public Error {
public:
    using Error::Error;
};

/// It connects once. Its methods throw when the connection fails.
class Client {
public:
    /// They are called from exchange(), and must not use the client.
    struct Listener {
        /// `denial` is null if the request with this id was accepted.
        std::function<void(int id, const char *denial)> answer;
        std::function<void(std::string_view topic, std::string_view payload, bool wasRetained)>
            message;
    };

    Client(const MqttConfig &config, int version, Listener listener);
    Client(const Client &) = delete;
    Client &operator=(const Client &) = delete;

    /// Leaves a will that says that the server is offline. Returns false if told to stop first.
    bool open(const std::stop_token &stop);
    /// The broker then drops the will.
    void disconnect();

    /// These return the id that the answer will have.
    int send(const Request &request);
    /// Asks for nothing but an answer. libmosquitto neither pings on demand nor tells of the reply.
    int sendProbe();

    /// Reads and writes, after waiting a moment for either to be possible.
    void exchange();
    void pingIfDue();

    Clock::time_point lastHeard() const { return lastHeard_; }
    /// For how long the other end has not even acknowledged what TCP keeps sending again.
    Clock::duration timeUnreachable() const;

private:
    void listen();
    int connect(const std::stop_token &stop);
    int transfer();
    void check(int status) const;
    void checkGreeting(int status) const;

    const MqttConfig &config_;
    const int version_;
    const Listener listener_;
    std::optional<int> greeting_;
    std::string complaints_;
    bool wasPassphraseWanted_ = false;
    Clock::time_point lastHeard_;
    Handle<mosquitto, mosquitto_destroy> handle_;
};

} // namespace onnxinfer::server::mqtt
