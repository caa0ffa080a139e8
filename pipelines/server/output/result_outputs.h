// Hands the cameras' results and events to each output that is configured, and accounts for them.
#pragma once

#include "pipelines/server/output/metrics.h"
#include "pipelines/server/output/result_output.h"
#include "pipelines/server/output/webhook.h"
#include "pipelines/server/support/loss_report.h"

#include <list>

namespace onnxinfer::server {

/// For the main thread, but for send().
class ResultOutputs {
public:
    /// Throws if the file cannot be written.
    ResultOutputs(const Config &config, const Board &board, Journal &journal);

    /// From any thread. It never waits.
    void send(const CameraResults &results);

    /// Call it often, once the cameras are on the board: it tells of losses.
    void tend();
    /// Lets go of files that log rotation has renamed.
    void reopen();
    /// Gives the queues until `deadline` to empty, and logs what has been lost.
    void drain(Clock::time_point deadline);
    void describe(Status &status);

private:
    struct Monitored {
        explicit Monitored(std::unique_ptr<ResultOutput> owned)
            : output(std::move(owned)), losses(output->name(), "results", output->causeOfLoss())
        {
        }

        std::unique_ptr<ResultOutput> output;
        LossReport losses;
    };

    struct MonitoredFeed {
        MonitoredFeed(const char *name, EventFeed &feed, const char *causeOfLoss)
            : name(name), feed(feed), losses(name, "events", causeOfLoss)
        {
        }

        const char *name;
        EventFeed &feed;
        LossReport losses;
    };

    std::list<Monitored> outputs_;
    std::list<MonitoredFeed> feeds_;
    std::optional<Webhook> webhook_;
};

} // namespace onnxinfer::server
