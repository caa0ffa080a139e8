#include "pipelines/server/camera/analysis.h"

#include "engine/settings/documents/text.h"

#include <gst/app/gstappsink.h>
#include <gst/app/gstappsrc.h>

#include <algorithm>

namespace onnxinfer::server {
namespace {

/// Enough for the burst that follows a hiccup in the network.
constexpr uint64_t kMostWaitingFrames = 8;
/// How far a frame's time may lie before its arrival.
constexpr GstClockTimeDiff kMostJitter = 100 * GST_MSECOND;

Handle<GstStructure, gst_structure_free> statsOf(GstElement *infer)
{
    GstStructure *fields = nullptr;
    g_object_get(infer, "stats", &fields, nullptr);
    return Handle<GstStructure, gst_structure_free>(fields);
}

ModelStats readStats(const std::string &name, const GstStructure *fields)
{
    ModelStats stats{name};
    if (!fields)
        return stats;
    const auto text = [&](const char *field) {
        const char *value = gst_structure_get_string(fields, field);
        return value ? value : "";
    };
    const auto count = [&](const char *field) {
        guint64 value = 0;
        gst_structure_get_uint64(fields, field, &value);
        return value;
    };
    stats.device = text("device");
    stats.hardware = text("hardware");
    stats.inferred = count("inferred");
    stats.skipped = count("skipped");
    stats.late = count("late");
    stats.lateCrops = count("late-crops");
    stats.batched = count("batched");
    stats.fallbacks = count("fallbacks");
    gst_structure_get_double(fields, "latency-p50-ms", &stats.latencyP50Ms);
    gst_structure_get_double(fields, "latency-p90-ms", &stats.latencyP90Ms);
    gst_structure_get_double(fields, "latency-p99-ms", &stats.latencyP99Ms);
    return stats;
}

} // namespace

Analysis::Analysis(const AnalysisConfig &config, Listener listener) : listener_(std::move(listener))
{
    source_ = pipeline_.add("appsrc");
    g_object_set(source_, "is-live", TRUE, "format", GST_FORMAT_TIME, "max-bytes", guint64{0},
                 "min-latency", gint64{kMostJitter}, nullptr);
    for (Stage &stage : stagesOf(config)) {
        GstElement *element = pipeline_.append(stage.element.c_str());
        applySettings(stage.settings, element);
        stages_.emplace_back(element, std::move(stage));
    }
    addOutput();
    pipeline_.setState(GST_STATE_PLAYING);
}

void Analysis::addOutput()
{
    const GstPadProbeCallback passFrame = [](GstPad *pad, GstPadProbeInfo *info, void *data) {
        const auto &self = *static_cast<Analysis *>(data);
        GstBuffer *frame = gst_pad_probe_info_get_buffer(info);
        const CapsPtr caps(gst_pad_get_current_caps(pad));
        const gst::EventPtr tags(gst_pad_get_sticky_event(pad, GST_EVENT_TAG, 0));
        const GstClockTime time = gst_element_get_base_time(self.source_) + GST_BUFFER_PTS(frame);
        if (caps)
            guarded([&] {
                self.listener_.frame({frame, caps.get(), orientationIn(tags.get())}, time);
            });
        return GST_PAD_PROBE_OK;
    };
    const ObjectPtr<GstPad> pad(gst_element_get_static_pad(pipeline_.append("tensorjson"), "sink"));
    gst_pad_add_probe(pad.get(), GST_PAD_PROBE_TYPE_BUFFER, passFrame, this, nullptr);

    GstElement *sink = pipeline_.append("appsink");
    g_object_set(sink, "sync", FALSE, "async", FALSE, "enable-last-sample", FALSE, nullptr);
    GstAppSinkCallbacks callbacks{};
    callbacks.new_sample = [](GstAppSink *from, void *self) {
        guarded([&] {
            const SamplePtr sample(gst_app_sink_try_pull_sample(from, 0));
            if (!sample)
                return;
            --static_cast<Analysis *>(self)->framesUnderWay_;
            const gst::MappedBuffer line(gst_sample_get_buffer(sample.get()), GST_MAP_READ);
            static_cast<Analysis *>(self)->listener_.line(
                stripSpace({reinterpret_cast<char *>(line.bytes().data()), line.bytes().size()}));
        });
        return GST_FLOW_OK;
    };
    gst_app_sink_set_callbacks(GST_APP_SINK(sink), &callbacks, this, nullptr);
}

// Keeps the camera's spacing, which the tracker needs, but not its clock: that starts again with
// each connection, drifts, and jumps.
GstClockTime Analysis::arrivalOf(GstClockTime sourceTime)
{
    const ObjectPtr<GstClock> clock(gst_system_clock_obtain());
    const GstClockTimeDiff now =
        GST_CLOCK_DIFF(gst_element_get_base_time(source_), gst_clock_get_time(clock.get()));
    GstClockTimeDiff time = now;
    if (sourceTime < GstClockTime(G_MAXINT64 / 4)) {
        const GstClockTimeDiff expected = GstClockTimeDiff(sourceTime) + offset_;
        const bool hasJumped = expected < now - GST_SECOND;
        time = hasJumped ? now : std::clamp(expected, now - kMostJitter, now);
        offset_ = time - GstClockTimeDiff(sourceTime);
    }
    return lastArrival_ = std::max(time, lastArrival_ + 1);
}

bool Analysis::push(const Frame &frame)
{
    const GstClockTime time = arrivalOf(GST_BUFFER_PTS(frame.buffer));
    const bool isTaken =
        gst_app_src_get_current_level_buffers(GST_APP_SRC(source_)) < kMostWaitingFrames &&
        pushFrame(source_, frame, time);
    framesUnderWay_ += isTaken;
    return isTaken;
}

void Analysis::finish()
{
    gst_app_src_end_of_stream(GST_APP_SRC(source_));
}

Stage Analysis::stageOf(GstMessage *message) const
{
    for (const auto &[element, stage] : stages_) {
        if (GST_MESSAGE_SRC(message) == GST_OBJECT(element))
            return stage;
    }
    return {};
}

std::vector<ModelStats> Analysis::stats() const
{
    std::vector<ModelStats> all;
    for (const auto &[element, stage] : stages_) {
        if (stage.element == "onnxinfer")
            all.push_back(readStats(stage.model, statsOf(element).get()));
    }
    return all;
}

std::vector<FileStamp> Analysis::files() const
{
    std::vector<FileStamp> all;
    for (const auto &[element, stage] : stages_) {
        const auto fields = stage.element == "onnxinfer" ? statsOf(element) : nullptr;
        const GValue *paths = fields ? gst_structure_get_value(fields.get(), "files") : nullptr;
        for (unsigned i = 0; paths && i < gst_value_array_get_size(paths); ++i)
            all.emplace_back(g_value_get_string(gst_value_array_get_value(paths, i)));
    }
    return all;
}

} // namespace onnxinfer::server
