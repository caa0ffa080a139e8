#include "python/native/source.h"

#include "gst/core/neighbours.h"
#include "gst/core/video.h"
#include "python/native/elements.h"

#include <gst/base/gstbasesrc.h>
#include <gst/rtsp/gstrtspmessage.h>

namespace onnxinfer::python {
namespace {

/// rtspsrc would wait two seconds for a lost packet.
constexpr unsigned kJitterMs = 200;

/// A stream is paused only to be closed, which should not wait for a frozen camera's answer.
gboolean isNoPause(GstElement * /*source*/, GstRTSPMessage *message, void * /*data*/)
{
    return message->type != GST_RTSP_MESSAGE_REQUEST ||
           message->type_data.request.method != GST_RTSP_PAUSE;
}

void prepareForRtsp(GstElement *source)
{
    g_object_set(source, "latency", kJitterMs, nullptr);
    g_signal_connect(source, "before-send", G_CALLBACK(isNoPause), nullptr);
}

/// A camera that speaks HTTP sends its pictures as the parts of one answer, without their times.
void prepareForMotionJpeg(GstElement *decoder, GstElement *demuxer)
{
    // Or seconds would pass in the wait for a second stream.
    g_object_set(demuxer, "single-stream", TRUE, nullptr);
    GstElement *source = nullptr;
    g_object_get(decoder, "source", &source, nullptr);
    if (const gst::ObjectPtr<GstElement> owner(source); GST_IS_BASE_SRC(source))
        gst_base_src_set_do_timestamp(GST_BASE_SRC(source), TRUE);
}

} // namespace

Source::Source(GstElement *pipeline, const std::string &uri, std::optional<bool> isLive,
               std::function<void()> onLive)
    : decoder_(addElement(pipeline, "uridecodebin", "gstreamer1.0-plugins-base")),
      queue_(addElement(pipeline, "queue", kCorePackage)), isLive_(isLive),
      onLive_(std::move(onLive))
{
    // Other streams are not even decoded.
    g_object_set(decoder_, "uri", uri.c_str(), "caps", gst::anyVideoCaps().get(),
                 "expose-all-streams", FALSE, nullptr);
    g_object_set(queue_, "max-size-buffers", 1u, "max-size-bytes", 0u, "max-size-time", guint64{0},
                 nullptr);
    g_signal_connect(decoder_, "deep-element-added", G_CALLBACK(onElementAdded), this);
    g_signal_connect(decoder_, "pad-added", G_CALLBACK(onPadAdded), this);
}

bool Source::hasPosted(GstMessage *message) const
{
    return gst_object_has_as_ancestor(GST_MESSAGE_SRC(message), GST_OBJECT(decoder_));
}

void Source::onElementAdded(GstBin * /*bin*/, GstBin * /*parent*/, GstElement *element,
                            Source *self) noexcept
{
    const std::string_view factory = gst::factoryNameOf(element);
    if (factory == "rtspsrc")
        prepareForRtsp(element);
    else if (factory == "multipartdemux")
        prepareForMotionJpeg(self->decoder_, element);
    else if (!GST_IS_BASE_SRC(element) || !gst_base_src_is_live(GST_BASE_SRC(element)))
        return;
    self->seemsLive_ = true;
}

/// A second video finds the queue taken, and stays unlinked.
void Source::onPadAdded(GstElement * /*decoder*/, GstPad *pad, Source *self) noexcept
{
    if (self->isLive_.value_or(self->seemsLive_)) {
        // A model that is slower than its source then gets the newest frame.
        gst_util_set_object_arg(G_OBJECT(self->queue_), "leaky", "downstream");
        self->onLive_();
    }
    const gst::ObjectPtr<GstPad> input(gst_element_get_static_pad(self->queue_, "sink"));
    if (gst_pad_link(pad, input.get()) == GST_PAD_LINK_NOFORMAT) {
        GST_ELEMENT_ERROR(self->decoder_, STREAM, FORMAT,
                          ("the model takes no such video; if it is for sound, use Model.run()"),
                          (nullptr));
    }
}

} // namespace onnxinfer::python
