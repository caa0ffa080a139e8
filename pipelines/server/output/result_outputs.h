// Where the cameras' lines of JSON go.
#pragma once

#include "pipelines/server/output/metrics.h"
#include "pipelines/server/output/mqtt_publisher.h"
#include "pipelines/server/support/line_writer.h"
#include "pipelines/server/support/loss_report.h"

namespace onnxinfer::server {

class ResultOutputs {
public:
    /// Throws if the file cannot be written.
    explicit ResultOutputs(const Config &config);

    /// What `camera` calls with its run and each JSON object, from any thread. It never waits.
    std::function<void(std::string_view, std::string_view)> inletFor(const std::string &camera);

    /// Call it often: it tells of losses.
    void tend();
    /// Lets go of a file that log rotation has renamed.
    void reopenFile();
    /// Gives the queues until `deadline` to empty, and logs what has been lost.
    void drain(Clock::time_point deadline);
    void describe(Status &status);

private:
    std::vector<std::pair<const char *, Outbox *>> queues();

    const std::string file_;
    std::unique_ptr<LineWriter> lines_;
    std::unique_ptr<MqttPublisher> mqtt_;
    LossReport lostLines_{"jsonl", "results",
                          "their reader is too slow, or they cannot be written"};
    LossReport lostMessages_{"mqtt", "results", "the broker is down, too slow, or denies them"};
};

} // namespace onnxinfer::server
