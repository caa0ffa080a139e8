#include "pipelines/server/output/result_outputs.h"

#include "pipelines/server/mqtt/publisher.h"
#include "pipelines/server/support/line_writer.h"

#include <unistd.h>

namespace onnxinfer::server {
namespace {

/// To a file, or to standard output.
class JsonLinesOutput : public ResultOutput {
public:
    explicit JsonLinesOutput(const ServerConfig &config)
        : file_(config.results),
          writer_(file_ == kStandardOutput ? Descriptor::copyOf(STDOUT_FILENO)
                                           : Descriptor::appendingTo(file_),
                  config.queueSize, {.failure = reportFailure})
    {
    }

    const char *name() const override { return "jsonl"; }
    const char *causeOfLoss() const override
    {
        return "their reader is too slow, or they cannot be written";
    }

    void send(const CameraResults &results) override { queue().push({.text = results.json()}); }
    Outbox &queue() override { return writer_.queue(); }

    void reopen() override
    {
        if (file_ != kStandardOutput)
            writer_.redirect(Descriptor::appendingTo(file_));
    }

private:
    static void reportFailure(int error) { say("cannot write results: {}", g_strerror(error)); }

    const std::string file_;
    LineWriter writer_;
};

} // namespace

ResultOutputs::ResultOutputs(const Config &config, const Board &board, Journal &journal)
{
    if (config.server.results != kOff)
        outputs_.emplace_back(std::make_unique<JsonLinesOutput>(config.server));
    if (config.mqtt) {
        EventFeed &feed = *journal.mqttFeed();
        outputs_.emplace_back(std::make_unique<mqtt::Publisher>(*config.mqtt, board, feed));
        feeds_.emplace_back("mqtt-events", feed, "the broker denies them, or is down for too long");
    }
    if (EventFeed *feed = journal.webhookFeed()) {
        webhook_.emplace(config.server.webhook, *feed);
        feeds_.emplace_back("webhook", *feed, "its receiver refuses them, or is down for too long");
    }
}

void ResultOutputs::send(const CameraResults &results)
{
    for (const auto &[output, losses] : outputs_)
        output->send(results);
}

void ResultOutputs::tend()
{
    for (auto &[output, losses] : outputs_) {
        output->tend();
        losses.update(output->queue().counts().dropped);
    }
    for (auto &[name, feed, losses] : feeds_)
        losses.update(feed.counts().dropped);
}

void ResultOutputs::reopen()
{
    for (const auto &[output, losses] : outputs_)
        output->reopen();
}

void ResultOutputs::drain(Clock::time_point deadline)
{
    for (const auto &[output, losses] : outputs_) {
        output->queue().awaitEmpty(deadline);
        const Outbox::Counts counts = output->queue().counts();
        if (const uint64_t lost = counts.dropped + counts.pending)
            say("{} of {} results did not reach {}", lost, lost + counts.delivered, output->name());
    }
    for (const auto &[name, feed, losses] : feeds_) {
        feed.awaitEmpty(deadline);
        const auto [delivered, dropped, pending] = feed.counts();
        const uint64_t stored = std::min(feed.countStored(), pending);
        if (const uint64_t lost = dropped + pending - stored)
            say("{} of {} events did not reach {}", lost, delivered + dropped + pending, name);
        if (stored > 0)
            say("{} stored events wait for {}, and are sent after the next start", stored, name);
    }
}

void ResultOutputs::describe(Status &status)
{
    for (const auto &[output, losses] : outputs_) {
        status.outputs.push_back({output->queue().counts(), output->name()});
        output->describe(status);
    }
    for (const auto &[name, feed, losses] : feeds_)
        status.outputs.push_back({feed.counts(), name});
}

} // namespace onnxinfer::server
