#include "pipelines/server/output/result_outputs.h"

#include <nlohmann/json.hpp>

#include <unistd.h>

namespace onnxinfer::server {

ResultOutputs::ResultOutputs(const Config &config) : file_(config.server.results)
{
    if (file_ != kOff) {
        lines_ = std::make_unique<LineWriter>(
            file_ == kStandardOutput ? Descriptor::copyOf(STDOUT_FILENO)
                                     : Descriptor::appendingTo(file_),
            config.server.queueSize, LineWriter::Listener{.failure = [](int error) {
                say("cannot write results: {}", g_strerror(error));
            }});
    }
    if (config.mqtt)
        mqtt_ = std::make_unique<MqttPublisher>(*config.mqtt);
}

std::function<void(std::string_view, std::string_view)>
ResultOutputs::inletFor(const std::string &camera)
{
    // Splicing spares parsing each line, which with masks is long.
    const std::string opening = fmt::format("{{\"source\":{},", nlohmann::json(camera).dump());
    return [this, camera, opening](std::string_view run, std::string_view object) {
        std::string line = fmt::format(R"({}"run":"{}",{})", opening, run, object.substr(1));
        if (mqtt_)
            mqtt_->publish(camera, line);
        if (lines_)
            lines_->queue().push({.text = std::move(line)});
    };
}

void ResultOutputs::tend()
{
    if (lines_)
        lostLines_.update(lines_->queue().counts().dropped);
    if (mqtt_)
        lostMessages_.update(mqtt_->queue().counts().dropped);
}

void ResultOutputs::reopenFile()
{
    if (lines_ && file_ != kStandardOutput)
        lines_->redirect(Descriptor::appendingTo(file_));
}

void ResultOutputs::drain(Clock::time_point deadline)
{
    for (const auto &[name, queue] : queues()) {
        queue->awaitEmpty(deadline);
        const Outbox::Counts counts = queue->counts();
        if (const uint64_t lost = counts.dropped + counts.pending)
            say("{} of {} results did not reach {}", lost, lost + counts.delivered, name);
    }
}

void ResultOutputs::describe(Status &status)
{
    for (const auto &[name, queue] : queues())
        status.outputs.push_back({queue->counts(), name});
    if (mqtt_)
        status.isBrokerUp = mqtt_->isConnected();
}

std::vector<std::pair<const char *, Outbox *>> ResultOutputs::queues()
{
    std::vector<std::pair<const char *, Outbox *>> all;
    if (lines_)
        all.emplace_back("jsonl", &lines_->queue());
    if (mqtt_)
        all.emplace_back("mqtt", &mqtt_->queue());
    return all;
}

} // namespace onnxinfer::server
