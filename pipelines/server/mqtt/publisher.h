// Events, the cameras' state and results, to an MQTT broker.
#pragma once

#include "pipelines/server/mqtt/board_mirror.h"
#include "pipelines/server/output/result_output.h"
#include "pipelines/server/recording/event_feed.h"

#include <atomic>
#include <thread>

namespace onnxinfer::server::mqtt {

/// Connects in the background, and again whenever the broker has been lost. Meanwhile, and while
/// the broker is slow, results wait in the queue and events in their feed.
class Publisher : public ResultOutput {
public:
    /// `config` must have a client id.
    Publisher(MqttConfig config, const Board &board, EventFeed &events);

    const char *name() const override { return "mqtt"; }
    const char *causeOfLoss() const override
    {
        return "the broker is down, too slow, or denies them";
    }

    void send(const CameraResults &results) override;
    Outbox &queue() override { return queue_; }
    void tend() override { mirror_.trustBoard(); }
    void describe(Status &status) const override;

private:
    void run(const std::stop_token &stop);
    /// Null if told to stop first.
    std::unique_ptr<Connection> connect(const std::stop_token &stop);
    void serve(Connection &connection, const std::stop_token &stop);
    /// Returns false if more may be waiting.
    bool sendEvents(Connection &connection);
    void sendResults(Connection &connection);

    const MqttConfig config_;
    /// As the log calls it.
    const std::string broker_;
    EventFeed &events_;
    Outbox queue_;
    BoardMirror mirror_;
    Denials denials_;
    bool hasToldVersion_ = false;
    std::atomic<bool> isConnected_ = false;
    std::jthread thread_;
};

} // namespace onnxinfer::server::mqtt
