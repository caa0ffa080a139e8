#include "pipelines/server/camera/end_bypass.h"

#include "pipelines/server/support/pipeline.h"

namespace onnxinfer::server {

void EndBypass::watch(GstElement *rtspsrc)
{
    const auto takeManager = [](GstElement *, GstElement *manager, EndBypass *self) {
        // A stream that is not RTP has another kind of manager.
        if (g_signal_lookup("new-jitterbuffer", G_OBJECT_TYPE(manager)) != 0)
            connectSignal(manager, "new-jitterbuffer", takeBuffer, self);
    };
    connectSignal(rtspsrc, "new-manager", +takeManager, this);
}

void EndBypass::takeBuffer(GstElement * /*manager*/, GstElement *buffer, unsigned stream,
                           unsigned /*ssrc*/, EndBypass *self)
{
    const GstPadProbeCallback dropEnd = [](GstPad *, GstPadProbeInfo *info, void *listener) {
        if (GST_EVENT_TYPE(gst_pad_probe_info_get_event(info)) != GST_EVENT_EOS)
            return GST_PAD_PROBE_OK;
        if (listener)
            static_cast<EndBypass *>(listener)->ended_ = Clock::now();
        return GST_PAD_PROBE_DROP;
    };
    gst_pad_add_probe(sinkPadOf(buffer).get(), GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM, dropEnd,
                      int(stream) == self->video_ ? self : nullptr, nullptr);
}

bool EndBypass::isDue(Clock::duration delay)
{
    return Clock::now() - delay > ended_.load() && !std::exchange(hasBeenDue_, true);
}

} // namespace onnxinfer::server
