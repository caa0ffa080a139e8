#include "pipelines/server/output/metrics.h"

#include "pipelines/server/support/names.h"

#include <algorithm>

namespace onnxinfer::server {
namespace {

class Exposition {
public:
    /// Begins a family. A name that ends in "_total" is a counter's, and any other a gauge's.
    void family(std::string_view name, std::string_view help)
    {
        name_ = fmt::format("onnxinfer_{}", name);
        text += fmt::format("# HELP {0} {1}\n# TYPE {0} {2}\n", name_, help,
                            name.ends_with("_total") ? "counter" : "gauge");
    }

    template <typename Number>
    void sample(std::string_view labels, Number value)
    {
        // The plus sign makes a number of a bool.
        text += labels.empty() ? fmt::format("{} {}\n", name_, +value)
                               : fmt::format("{}{{{}}} {}\n", name_, labels, +value);
    }

    std::string text;

private:
    std::string name_;
};

/// A function that adds a family, with a sample of one member for each of `things`.
template <typename Thing>
auto familyAdder(Exposition &out, std::string_view label, const std::vector<Thing> &things)
{
    return [&out, label, &things](std::string_view name, std::string_view help, auto member) {
        out.family(name, help);
        for (const Thing &thing : things)
            out.sample(fmt::format("{}={}", label, asLabelValue(thing.name)), thing.*member);
    };
}

void addCameraMetrics(Exposition &out, const std::vector<CameraStatus> &cameras)
{
    const auto add = familyAdder(out, "camera", cameras);
    add("camera_up", "Whether frames are coming.", &CameraStatus::isUp);
    add("camera_frames_total", "Frames that gave a line of results.", &CameraStatus::frames);
    add("camera_dropped_frames_total", "Frames dropped before the first model.",
        &CameraStatus::dropped);
    add("camera_lost_packets_total", "RTP packets that did not come in time.",
        &CameraStatus::lostPackets);
    add("camera_reconnects_total", "Attempts to connect after a failure.",
        &CameraStatus::reconnects);
    add("video_viewers", "RTSP sessions.", &CameraStatus::viewers);
    add("video_frames_total", "Frames sent to be drawn and encoded.", &CameraStatus::videoFrames);
    add("video_dropped_frames_total", "Frames that the encoder had no time for.",
        &CameraStatus::videoDropped);
}

void addModelMetrics(Exposition &out, const std::vector<CameraStatus> &cameras)
{
    std::vector<std::pair<std::string, const ModelStats *>> models;
    for (const CameraStatus &camera : cameras) {
        for (const ModelStats &model : camera.models) {
            models.emplace_back(fmt::format("camera={},model={}", asLabelValue(camera.name),
                                            asLabelValue(model.name)),
                                &model);
        }
    }
    const auto add = [&](std::string_view name, std::string_view help, auto member) {
        out.family(name, help);
        for (const auto &[labels, model] : models)
            out.sample(labels, model->*member);
    };
    add("model_inferred_total", "Frames that got the model's results.", &ModelStats::inferred);
    add("model_skipped_total", "Frames that passed the model by.", &ModelStats::skipped);
    add("model_late_total", "Skipped frames that the model had no time for.", &ModelStats::late);
    add("model_late_crops_total", "Objects of inferred frames that the model had no time for.",
        &ModelStats::lateCrops);
    add("model_batched_total", "Frames or crops that ran in a batch.", &ModelStats::batched);
    add("model_repeated_total", "Inferred frames in which reuse found no change.",
        &ModelStats::repeated);
    add("model_computed_total", "The work of the inferred frames, in frames that run in full.",
        &ModelStats::computed);
    add("model_computed_ratio", "The share of the model's work that reuse has not saved.",
        &ModelStats::computedShare);
    add("model_fallbacks_total", "Times that the CPU took over.", &ModelStats::fallbacks);

    out.family("model_latency_seconds", "How long recent frames took to get their results.");
    for (const auto &[labels, model] : models) {
        out.sample(labels + R"(,percentile="50")", model->latencyP50Ms / 1000);
        out.sample(labels + R"(,percentile="90")", model->latencyP90Ms / 1000);
        out.sample(labels + R"(,percentile="99")", model->latencyP99Ms / 1000);
    }
    out.family("model_info", "Where the model runs.");
    for (const auto &[labels, model] : models) {
        out.sample(fmt::format("{},device={},hardware={}", labels, asLabelValue(model->device),
                               asLabelValue(model->hardware)),
                   1);
    }
}

void addOutputMetrics(Exposition &out, const std::vector<OutputStatus> &outputs)
{
    const auto add = familyAdder(out, "output", outputs);
    add("results_delivered_total", "Results written or published.", &OutputStatus::delivered);
    add("results_dropped_total", "Results lost to a full queue or a failure.",
        &OutputStatus::dropped);
    add("results_pending", "Results on their way.", &OutputStatus::pending);
}

void addJournalMetrics(Exposition &out, const JournalStats &journal)
{
    out.family("events_total", "Events of all cameras.");
    out.sample("", journal.events);
    if (!journal.storedBytes)
        return;
    out.family("recordings_bytes", "What the store takes of the disk.");
    out.sample("", *journal.storedBytes);
    out.family("recordings_lost_total", "What could not be stored.");
    out.sample(R"(kind="event")", journal.lostEvents);
    out.sample(R"(kind="snapshot")", journal.lostSnapshots);
    out.sample(R"(kind="clip")", journal.lostClips);
}

} // namespace

std::string toMetrics(const Status &status)
{
    Exposition out;
    addCameraMetrics(out, status.cameras);
    addModelMetrics(out, status.cameras);
    addOutputMetrics(out, status.outputs);
    addJournalMetrics(out, status.journal);
    if (status.isBrokerUp) {
        out.family("mqtt_up", "Whether the broker is connected.");
        out.sample("", *status.isBrokerUp);
    }
    out.family("reloads_total", "Times that the configuration was read again.");
    out.sample(R"(outcome="applied")", status.reloads);
    out.sample(R"(outcome="refused")", status.refusedReloads);
    return std::move(out.text);
}

std::string toHealth(const Status &status)
{
    return fmt::format("{{\"status\":\"{}\",\"cameras\":{},\"cameras_up\":{}}}\n",
                       status.isStopping ? "stopping" : "ok", status.cameras.size(),
                       std::ranges::count(status.cameras, true, &CameraStatus::isUp));
}

} // namespace onnxinfer::server
