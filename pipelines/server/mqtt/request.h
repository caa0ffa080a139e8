// One thing that is asked of the broker.
#pragma once

#include <cstdint>
#include <functional>
#include <string>

namespace onnxinfer::server::mqtt {

/// A broker may allow some of these, and deny others.
enum class Subject : uint8_t {
    Results,
    ServerStatus,
    Events,
    CameraStatus,
    Owners,
    HomeAssistant,
    Snapshots,
    Subscriptions
};

/// For the log.
inline const char *nameOf(Subject subject)
{
    constexpr const char *names[] = {"results",
                                     "the server's status",
                                     "events",
                                     "the cameras' status",
                                     "the cameras' owners",
                                     "Home Assistant's topics",
                                     "snapshots",
                                     "subscriptions"};
    return names[size_t(subject)];
}

enum class Outcome : uint8_t { Accepted, Denied, ConnectionLost };

/// A message to publish or, with Subject::Subscriptions, a filter to subscribe to.
struct Request {
    Subject subject = Subject::Results;
    std::string topic;
    std::string payload;
    int qos = 1;
    bool isRetained = false;
    /// It is called once, and must not use the connection.
    std::function<void(Outcome)> settle = [](Outcome) {};
};

} // namespace onnxinfer::server::mqtt
