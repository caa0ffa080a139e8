#include "pipelines/server/output/result_outputs.h"

#include "pipelines/server/output/mqtt_publisher.h"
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

ResultOutputs::ResultOutputs(const Config &config, const Board & /*board*/, Journal & /*journal*/)
{
    if (config.server.results != kOff)
        outputs_.emplace_back(std::make_unique<JsonLinesOutput>(config.server));
    if (config.mqtt)
        outputs_.emplace_back(std::make_unique<MqttPublisher>(*config.mqtt));
}

void ResultOutputs::send(const CameraResults &results)
{
    for (const auto &[output, losses] : outputs_)
        output->send(results);
}

void ResultOutputs::tend()
{
    for (auto &[output, losses] : outputs_)
        losses.update(output->queue().counts().dropped);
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
}

void ResultOutputs::describe(Status &status)
{
    for (const auto &[output, losses] : outputs_) {
        status.outputs.push_back({output->queue().counts(), output->name()});
        output->describe(status);
    }
}

} // namespace onnxinfer::server
