#include "pipelines/server/camera/analysis.h"

#include "gst/core/capture_time.h"
#include "gst/core/frame_sharing.h"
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

/// Owns what its view points to.
struct FrameOnPad {
    FrameOnPad(GstPad *pad, GstBuffer *buffer)
        : caps(gst_pad_get_current_caps(pad)),
          tags(gst_pad_get_sticky_event(pad, GST_EVENT_TAG, 0)),
          view{buffer, caps.get(), orientationIn(tags.get())}
    {
        require(caps != nullptr, "a frame came without caps");
    }

    CapsPtr caps;
    gst::EventPtr tags;
    Frame view;
};

} // namespace

template <void (Analysis::*Take)(GstPad *, GstPadProbeInfo *)>
void Analysis::watchFrames(GstElement *element)
{
    const GstPadProbeCallback onFrame = [](GstPad *pad, GstPadProbeInfo *info, void *data) {
        auto &self = *static_cast<Analysis *>(data);
        try {
            (self.*Take)(pad, info);
        } catch (const std::exception &error) {
            GST_ELEMENT_ERROR(self.sink_, STREAM, FAILED, ("%s", error.what()), (nullptr));
        }
        return GST_PAD_PROBE_OK;
    };
    gst_pad_add_probe(sinkPadOf(element).get(), GST_PAD_PROBE_TYPE_BUFFER, onFrame, this, nullptr);
}

Analysis::Analysis(const AnalysisConfig &config, RuleKeeper &rules, Listener listener)
    : rules_(rules), listener_(std::move(listener))
{
    source_ = pipeline_.add("appsrc");
    g_object_set(source_, "is-live", TRUE, "format", GST_FORMAT_TIME, "max-bytes", guint64{0},
                 "min-latency", gint64{kMostJitter}, nullptr);
    GstElement *last = nullptr;
    for (Stage &stage : stagesOf(config))
        last = chain_.add(pipeline_, std::move(stage));
    expectsResults_ = last != nullptr;
    addSink();
    // Redaction comes last, and must know what the masks have removed.
    watchFrames<&Analysis::applyRules>(config.isRedacted() ? last : sink_);
    watchFrames<&Analysis::deliver>(sink_);
    pipeline_.setState(GST_STATE_PLAYING);
}

// Not an appsink, which would keep the last frame from its pool.
void Analysis::addSink()
{
    g_object_set(pipeline_.append("capsfilter"), "caps", gst::anyVideoCaps().get(), nullptr);
    sink_ = pipeline_.append("fakesink");
    g_object_set(sink_, "sync", FALSE, "async", FALSE, "enable-last-sample", FALSE, nullptr);

    gst_pad_add_probe(
        sinkPadOf(sink_).get(),
        GstPadProbeType(GST_PAD_PROBE_TYPE_QUERY_DOWNSTREAM | GST_PAD_PROBE_TYPE_PUSH),
        acceptAnyLayout, nullptr, nullptr);
}

void Analysis::applyRules(GstPad *pad, GstPadProbeInfo *info)
{
    GstBuffer *buffer =
        gst::writableFrame(BufferPtr(gst_pad_probe_info_get_buffer(info))).release();
    info->data = buffer;
    const FrameOnPad frame(pad, buffer);
    const vision::Rect picture =
        gst::frameWindow(gst::parseVideoSize(frame.caps.get()), buffer).picture;
    auto results = gst::readResults(buffer, picture);
    if (!results)
        return;
    const GstClockTime time = GST_BUFFER_PTS(buffer);
    const vision::Orientation orientation = orientationOf(frame.view, *results);
    for (const std::string &warning :
         rules_.update(*results, fromUprightFractions(orientation, picture.width, picture.height),
                       double(time - std::exchange(lastRuled_, time)) / GST_SECOND))
        GST_ELEMENT_WARNING(sink_, STREAM, FAILED, ("%s", warning.c_str()), (nullptr));
    gst::writeRemarks(buffer, std::move(*results), picture, pad);
}

GstClockTime Analysis::momentOf(GstClockTime arrival)
{
    const std::scoped_lock lock(mutex_);
    while (moments_.size() > 1 && moments_.front().first < arrival)
        moments_.pop_front();
    return moments_.empty() ? 0 : moments_.front().second;
}

void Analysis::deliver(GstPad *pad, GstPadProbeInfo *info)
{
    GstBuffer *frame = gst_pad_probe_info_get_buffer(info);
    auto [caps, tags, view] = FrameOnPad(pad, frame);
    view.moment = momentOf(GST_BUFFER_PTS(frame));
    listener_.frame(view, origin() + GST_BUFFER_PTS(frame));

    const GstVideoInfo size = gst::parseVideoSize(caps.get());
    vision::FrameRecord record{
        .number = framesDelivered_++,
        .time = gst::captureTime(sink_, frame, timeOf(frame, pad, gst_segment_to_running_time)),
        .width = size.width,
        .height = size.height,
        .orientation = std::string(view.orientation)};
    if (const auto pts = timeOf(frame, pad, gst_segment_to_stream_time);
        GST_CLOCK_TIME_IS_VALID(pts))
        record.pts = pts;

    auto results = gst::readResults(frame, gst::frameWindow(size, frame).picture);
    if (!results && std::exchange(expectsResults_, false)) {
        GST_ELEMENT_WARNING(sink_, STREAM, FAILED,
                            ("a frame came without results, so its line lists nothing"), (nullptr));
    }
    --framesUnderWay_;
    listener_.results(view, std::move(record), std::move(results).value_or(vision::Results{}));
}

// Keeps the camera's spacing, which the tracker needs, but not its clock: that starts again with
// each connection, drifts, and jumps.
GstClockTime Analysis::arrivalOf(GstClockTime sourceTime)
{
    const GstClockTimeDiff now = GST_CLOCK_DIFF(origin(), systemTime());
    GstClockTimeDiff time = now;
    if (sourceTime < GstClockTime(G_MAXINT64 / 4)) {
        const GstClockTimeDiff expected = GstClockTimeDiff(sourceTime) + offset_;
        const bool hasJumped = expected < now - GST_SECOND;
        time = hasJumped ? now : std::clamp(expected, now - kMostJitter, now);
        offset_ = time - GstClockTimeDiff(sourceTime);
    }
    return lastArrival_ = std::max(time, lastArrival_ + 1);
}

bool Analysis::push(Frame frame)
{
    const GstClockTime time = arrivalOf(GST_BUFFER_PTS(frame.buffer));
    if (gst_app_src_get_current_level_buffers(GST_APP_SRC(source_)) >= kMostWaitingFrames)
        return false;
    {
        const std::scoped_lock lock(mutex_);
        moments_.emplace_back(time, frame.moment);
    }
    const BufferPtr copy(isOnLoan(frame.buffer) && framesUnderWay_ >= kMostFramesOnLoan
                             ? gst_buffer_copy_deep(frame.buffer)
                             : nullptr);
    frame.buffer = copy ? copy.get() : frame.buffer;
    const bool isTaken = pushFrame(source_, frame, time);
    framesUnderWay_ += isTaken;
    return isTaken;
}

void Analysis::finish()
{
    gst_app_src_end_of_stream(GST_APP_SRC(source_));
}

} // namespace onnxinfer::server
