// Results to an MQTT broker.
#pragma once

#include "pipelines/server/config/config.h"
#include "pipelines/server/output/result_output.h"

#include <atomic>
#include <thread>

namespace onnxinfer::server {

/// Connects in the background, and again whenever the broker has been lost. Meanwhile, and while
/// the broker is slow, results wait in the queue.
class MqttPublisher : public ResultOutput {
public:
    /// `config` must have a client id.
    explicit MqttPublisher(MqttConfig config);

    const char *name() const override { return "mqtt"; }
    const char *causeOfLoss() const override
    {
        return "the broker is down, too slow, or denies them";
    }

    void send(const CameraResults &results) override;
    Outbox &queue() override { return queue_; }
    void describe(Status &status) const override;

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
