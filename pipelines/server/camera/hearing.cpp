#include "pipelines/server/camera/hearing.h"

#include "gst/core/sound.h"
#include "gst/library/metas/results_meta.h"
#include "pipelines/server/support/calendar.h"
#include "pipelines/server/support/frames.h"

#include <gst/app/gstappsrc.h>

#include <utility>

namespace onnxinfer::server {
namespace {

constexpr uint64_t kMostWaitingSeconds = 10;

} // namespace

Hearing::Hearing(const AnalysisConfig &config, GstClockTime origin, Listener listener)
    : origin_(origin), listener_(std::move(listener))
{
    for (Stage &stage : soundStagesOf(config)) {
        const bool isLast = stage.element == kModelElements.back();
        if (stage.element == kModelElements.front()) {
            g_object_set(sources_.emplace_back(pipeline_.add("appsrc")), "is-live", TRUE, "format",
                         GST_FORMAT_TIME, "max-bytes", guint64{0}, nullptr);
        }
        chain_.add(pipeline_, std::move(stage));
        if (isLast)
            addSink();
    }
    pipeline_.setState(GST_STATE_PLAYING);
}

void Hearing::addSink()
{
    GstElement *sink = pipeline_.append("fakesink");
    g_object_set(sink, "sync", FALSE, "async", FALSE, "enable-last-sample", FALSE, nullptr);
    const GstPadProbeCallback onWindow = [](GstPad *, GstPadProbeInfo *info, void *self) {
        guarded(
            [&] { static_cast<Hearing *>(self)->deliver(gst_pad_probe_info_get_buffer(info)); });
        return GST_PAD_PROBE_OK;
    };
    gst_pad_add_probe(sinkPadOf(sink).get(), GST_PAD_PROBE_TYPE_BUFFER, onWindow, this, nullptr);
}

void Hearing::deliver(GstBuffer *sound) const
{
    const GstClockTime moment = origin_ + GST_BUFFER_PTS(sound);
    const auto age = std::chrono::microseconds(GST_CLOCK_DIFF(moment, systemTime()) / 1000);
    listener_({.number = std::nullopt,
               .pts = GST_BUFFER_PTS(sound),
               .time = toText(calendarTime() - age)},
              gst::readResults(sound, {}).value_or(vision::Results()));
}

bool Hearing::push(GstBuffer *sound, GstCaps *caps, GstClockTime moment)
{
    const GstAudioInfo info = gst::parseSoundCaps(caps);
    const BufferPtr timed(gst_buffer_copy(sound));
    lastTime_ = GST_BUFFER_PTS(timed.get()) = moment - std::min(moment, origin_);
    const SamplePtr sample(gst_sample_new(timed.get(), caps, nullptr, nullptr));
    bool isTaken = true;
    for (GstElement *source : sources_) {
        if (gst_app_src_get_current_level_bytes(GST_APP_SRC(source)) <
            kMostWaitingSeconds * info.rate * info.bpf)
            gst_app_src_push_sample(GST_APP_SRC(source), sample.get());
        else
            isTaken = false;
    }
    return isTaken;
}

void Hearing::interrupt()
{
    if (const auto time = std::exchange(lastTime_, std::nullopt)) {
        for (GstElement *source : sources_)
            gst_element_send_event(source, gst_event_new_gap(*time, GST_CLOCK_TIME_NONE));
    }
}

void Hearing::finish()
{
    for (GstElement *source : sources_)
        gst_app_src_end_of_stream(GST_APP_SRC(source));
}

} // namespace onnxinfer::server
