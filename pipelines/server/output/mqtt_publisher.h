// Results to an MQTT broker.
#pragma once

#include "pipelines/server/config/config.h"
#include "pipelines/server/support/outbox.h"

#include <atomic>
#include <thread>

namespace onnxinfer::server {

/// Connects in the background, and again whenever the broker has been lost. Meanwhile, and while
/// the broker is slow, results wait in the queue.
class MqttPublisher {
public:
    /// `config` must have a client id.
    explicit MqttPublisher(MqttConfig config);

    /// For any thread. Never waits.
    void publish(const std::string &camera, std::string json);

    Outbox &queue() { return queue_; }
    bool isConnected() const { return isConnected_; }

private:
    class Session;

    /// Null if told to stop first.
    std::unique_ptr<Session> openSession(const std::stop_token &stop);
    void run(const std::stop_token &stop);

    const MqttConfig config_;
    Outbox queue_;
    std::atomic<bool> isConnected_ = false;
    std::jthread thread_;
};

} // namespace onnxinfer::server
