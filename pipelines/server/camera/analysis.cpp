#include "pipelines/server/camera/analysis.h"

#include "gst/core/capture_time.h"
#include "gst/core/video.h"
#include "gst/library/metas/results_meta.h"

#include <gst/app/gstappsrc.h>

#include <algorithm>
#include <utility>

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
    stats.repeated = count("repeated");
    gst_structure_get_double(fields, "computed", &stats.computed);
    gst_structure_get_double(fields, "computed-share", &stats.computedShare);
    gst_structure_get_double(fields, "latency-p50-ms", &stats.latencyP50Ms);
    gst_structure_get_double(fields, "latency-p90-ms", &stats.latencyP90Ms);
    gst_structure_get_double(fields, "latency-p99-ms", &stats.latencyP99Ms);
    return stats;
}

/// The sink reads no pixels, so nobody need copy them into a plainer layout for it.
GstPadProbeReturn acceptAnyLayout(GstPad * /*pad*/, GstPadProbeInfo *info, void * /*data*/)
{
    GstQuery *query = gst_pad_probe_info_get_query(info);
    if (GST_QUERY_TYPE(query) != GST_QUERY_ALLOCATION)
        return GST_PAD_PROBE_OK;
    gst_query_add_allocation_meta(query, GST_VIDEO_META_API_TYPE, nullptr);
    gst_query_add_allocation_meta(query, GST_VIDEO_CROP_META_API_TYPE, nullptr);
    return GST_PAD_PROBE_HANDLED;
}

/// The frame's timestamp by the segment on `pad`, as stream time or running time.
GstClockTime timeOf(GstBuffer *frame, GstPad *pad, decltype(gst_segment_to_stream_time) *convert)
{
    const gst::EventPtr event(gst_pad_get_sticky_event(pad, GST_EVENT_SEGMENT, 0));
    if (!event)
        return GST_CLOCK_TIME_NONE;
    const GstSegment *segment = nullptr;
    gst_event_parse_segment(event.get(), &segment);
    return convert(segment, GST_FORMAT_TIME, GST_BUFFER_PTS(frame));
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
    addSink();
    pipeline_.setState(GST_STATE_PLAYING);
}

// Not an appsink, which would keep the last frame from its pool.
void Analysis::addSink()
{
    g_object_set(pipeline_.append("capsfilter"), "caps", gst::anyVideoCaps().get(), nullptr);
    sink_ = pipeline_.append("fakesink");
    g_object_set(sink_, "sync", FALSE, "async", FALSE, "enable-last-sample", FALSE, nullptr);

    const GstPadProbeCallback onFrame = [](GstPad *pad, GstPadProbeInfo *info, void *data) {
        auto &self = *static_cast<Analysis *>(data);
        try {
            self.deliver(pad, gst_pad_probe_info_get_buffer(info));
        } catch (const std::exception &error) {
            GST_ELEMENT_ERROR(self.sink_, STREAM, FAILED, ("%s", error.what()), (nullptr));
        }
        return GST_PAD_PROBE_OK;
    };
    const ObjectPtr<GstPad> pad(gst_element_get_static_pad(sink_, "sink"));
    gst_pad_add_probe(pad.get(), GST_PAD_PROBE_TYPE_BUFFER, onFrame, this, nullptr);
    gst_pad_add_probe(
        pad.get(), GstPadProbeType(GST_PAD_PROBE_TYPE_QUERY_DOWNSTREAM | GST_PAD_PROBE_TYPE_PUSH),
        acceptAnyLayout, nullptr, nullptr);
}

void Analysis::deliver(GstPad *pad, GstBuffer *frame)
{
    const CapsPtr caps(gst_pad_get_current_caps(pad));
    require(caps != nullptr, "a frame came without caps");
    const gst::EventPtr tags(gst_pad_get_sticky_event(pad, GST_EVENT_TAG, 0));
    const std::string_view orientation = orientationIn(tags.get());
    listener_.frame({frame, caps.get(), orientation},
                    gst_element_get_base_time(source_) + GST_BUFFER_PTS(frame));

    const GstVideoInfo size = gst::parseVideoSize(caps.get());
    vision::FrameRecord record{
        .number = framesDelivered_++,
        .time = gst::captureTime(sink_, frame, timeOf(frame, pad, gst_segment_to_running_time)),
        .width = size.width,
        .height = size.height,
        .orientation = std::string(orientation)};
    if (const auto pts = timeOf(frame, pad, gst_segment_to_stream_time);
        GST_CLOCK_TIME_IS_VALID(pts))
        record.pts = pts;

    auto results = gst::readResults(frame, gst::frameWindow(size, frame).picture);
    if (!results && !std::exchange(hasLackedResults_, true)) {
        GST_ELEMENT_WARNING(sink_, STREAM, FAILED,
                            ("a frame came without results, so its line lists nothing"), (nullptr));
    }
    --framesUnderWay_;
    listener_.results(std::move(record), std::move(results).value_or(vision::Results{}));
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
