#include "pipelines/server/camera/sound_decoder.h"

#include "gst/core/sound.h"
#include "pipelines/server/clips/tape_input.h"
#include "pipelines/server/support/frames.h"

#include <gst/app/gstappsink.h>
#include <gst/app/gstappsrc.h>

namespace onnxinfer::server {
namespace {

/// It fills only behind a decoder that has failed.
constexpr guint64 kMostWaitingSound = 16 << 20;

} // namespace

SoundDecoder::SoundDecoder(GstClockTime origin, bool keepsPace, Listener listener)
    : origin_(origin), listener_(std::move(listener))
{
    source_ = pipeline_.add("appsrc");
    g_object_set(source_, "format", GST_FORMAT_TIME, "max-bytes", kMostWaitingSound, "leaky-type",
                 GST_APP_LEAKY_TYPE_UPSTREAM, nullptr);
    GstElement *decoder = pipeline_.append("decodebin");
    sink_ = pipeline_.add("appsink");
    linkFirstPad(decoder, sink_);
    g_object_set(sink_, "caps", gst::soundCaps().get(), "sync", gboolean{keepsPace},
                 "enable-last-sample", FALSE, nullptr);
    GstAppSinkCallbacks callbacks{};
    callbacks.new_sample = [](GstAppSink *, void *self) {
        guarded([&] { static_cast<SoundDecoder *>(self)->takeDecoded(); });
        return GST_FLOW_OK;
    };
    gst_app_sink_set_callbacks(GST_APP_SINK(sink_), &callbacks, this, nullptr);
    pipeline_.setState(GST_STATE_PLAYING);
}

void SoundDecoder::listenAt(GstPad *pad)
{
    if (!isListening_.exchange(true))
        tapBuffers(pad, std::bind_front(&SoundDecoder::takeCoded, this));
}

void SoundDecoder::takeCoded(GstPad *pad, GstBuffer *coded)
{
    const CapsPtr caps(gst_pad_get_current_caps(pad));
    const gst::EventPtr event(gst_pad_get_sticky_event(pad, GST_EVENT_SEGMENT, 0));
    if (!caps || !event)
        return;
    const GstSegment *segment = nullptr;
    gst_event_parse_segment(event.get(), &segment);
    const BufferPtr timed(gst_buffer_copy(coded));
    GST_BUFFER_PTS(timed.get()) =
        momentIn(*segment, presentationTimeOf(coded), 0).value_or(GST_CLOCK_TIME_NONE);
    GST_BUFFER_DTS(timed.get()) = GST_CLOCK_TIME_NONE;
    gst_app_src_push_sample(
        GST_APP_SRC(source_),
        SamplePtr(gst_sample_new(timed.get(), caps.get(), nullptr, nullptr)).get());
}

void SoundDecoder::takeDecoded()
{
    const SamplePtr sample(gst_app_sink_try_pull_sample(GST_APP_SINK(sink_), 0));
    if (!sample)
        return;
    hasHeard_ = true;
    GstBuffer *sound = gst_sample_get_buffer(sample.get());
    const auto moment =
        momentIn(*gst_sample_get_segment(sample.get()), GST_BUFFER_PTS(sound), origin_);
    listener_(sound, gst_sample_get_caps(sample.get()), moment.value_or(systemTime()));
}

} // namespace onnxinfer::server
