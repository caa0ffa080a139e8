#include "pipelines/server/clips/tape_encoder.h"

#include "pipelines/server/clips/tape_input.h"
#include "pipelines/server/support/encoder.h"

#include <gst/app/gstappsrc.h>
#include <gst/video/video.h>

namespace onnxinfer::server {
namespace {

/// The encoder's own interval counts frames, which may be seconds apart.
constexpr GstClockTime kLongestKeyInterval = 3 * GST_SECOND;

} // namespace

TapeEncoder::TapeEncoder(std::shared_ptr<Tape> tape, int bitrateKbps)
{
    const auto line = encoderLine(bitrateKbps);
    if (!line)
        fail("{}", kLackOfEncoder);
    source_ = pipeline_.add("appsrc");
    g_object_set(source_, "format", GST_FORMAT_TIME, "max-bytes", guint64{0}, nullptr);
    pipeline_.appendLine(*line);
    GstElement *sink = pipeline_.append("fakesink");
    g_object_set(sink, "sync", FALSE, "async", FALSE, "enable-last-sample", FALSE, nullptr);
    tape->interrupt();
    recordFrom(sinkPadOf(sink).get(), {std::move(tape), TapeInput::Kind::Encoder});
    pipeline_.setState(GST_STATE_PLAYING);
}

bool TapeEncoder::push(const Frame &frame)
{
    while (const MessagePtr message = pipeline_.nextMessage({})) {
        if (GST_MESSAGE_TYPE(message.get()) == GST_MESSAGE_ERROR)
            fail("{}", describeMessage(message.get()));
    }
    if (gst_app_src_get_current_level_buffers(GST_APP_SRC(source_)) >= kMostFramesToEncode ||
        !pushPlainFrame(source_, frame, frame.moment))
        return false;
    if (frame.moment >= nextKeyFrame_) {
        nextKeyFrame_ = frame.moment + kLongestKeyInterval;
        gst_element_send_event(
            source_, gst_video_event_new_downstream_force_key_unit(
                         GST_CLOCK_TIME_NONE, GST_CLOCK_TIME_NONE, GST_CLOCK_TIME_NONE, TRUE, 0));
    }
    return true;
}

} // namespace onnxinfer::server
