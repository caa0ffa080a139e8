#include "pipelines/server/camera/decoding.h"

#include "gst/core/caps_features.h"
#include "gst/core/neighbours.h"
#include "gst/core/video_formats.h"
#include "pipelines/server/support/frames.h"
#include "pipelines/server/support/pipeline.h"

namespace onnxinfer::server {
namespace {

bool isHardware(GstElementFactory *decoder)
{
    return decoder && gst_element_factory_list_is_type(decoder, GST_ELEMENT_FACTORY_TYPE_HARDWARE);
}

CapsPtr readableFrames()
{
    return gst::joined(gst::plainVideoCaps(), gst::storedFormsOf(gst::plainVideoCaps().get()));
}

void answerWithEasiest(GstQuery *query)
{
    GstCaps *offer = nullptr;
    gst_query_parse_caps(query, &offer);
    CapsPtr caps = readableFrames();
    if (offer)
        caps =
            gst::easiestOf(gst::intersection(offer, caps.get()).get(), gst::plainVideoCaps().get());
    gst_query_set_caps_result(query, caps.get());
}

G_GNUC_BEGIN_IGNORE_DEPRECATIONS // decodebin's signal has this type.

    GValueArray *
    putLast(const DecoderNames &shunned, GValueArray *factories)
{
    GValueArray *sorted = g_value_array_new(factories->n_values);
    for (const bool isLast : {false, true}) {
        for (const GValue &factory : std::span(factories->values, factories->n_values)) {
            if (shunned.contains(GST_OBJECT_NAME(g_value_get_object(&factory))) == isLast)
                g_value_array_append(sorted, &factory);
        }
    }
    return sorted;
}

G_GNUC_END_IGNORE_DEPRECATIONS

} // namespace

void Decoding::steer(GstElement *decodebin, GstElement *sink)
{
    // Sound is not even decoded.
    const CapsPtr video(gst_caps_from_string("video/x-raw(ANY)"));
    g_object_set(decodebin, "caps", video.get(), "expose-all-streams", FALSE, nullptr);
    g_object_set(sink, "caps", readableFrames().get(), nullptr);

    const auto sort = [](GstElement *, GstPad *, GstCaps *, GValueArray *factories,
                         Decoding *self) {
        GValueArray *sorted = nullptr;
        guarded([&] { sorted = putLast(self->shunned_, factories); });
        return sorted;
    };
    connectSignal(decodebin, "autoplug-sort", +sort, this);
    const auto note = [](GstBin *, GstElement *element, Decoding *self) {
        guarded([&] { self->noteElement(element); });
    };
    connectSignal(decodebin, "element-added", +note, this);

    // A decoder chooses its format before it is linked to the sink, and may not choose again.
    const auto askEarly = [](GstElement *, GstPad *, GstElement *asker, GstQuery *query,
                             Decoding *self) {
        gboolean isAnswered = FALSE;
        if (gst::isVideoDecoder(gst_element_get_factory(asker)))
            guarded([&] { isAnswered = self->answer(query); });
        return isAnswered;
    };
    connectSignal(decodebin, "autoplug-query", +askEarly, this);
    const GstPadProbeCallback ask = [](GstPad *, GstPadProbeInfo *info, void *self) {
        bool isAnswered = false;
        guarded([&] {
            isAnswered = static_cast<Decoding *>(self)->answer(gst_pad_probe_info_get_query(info));
        });
        return isAnswered ? GST_PAD_PROBE_HANDLED : GST_PAD_PROBE_OK;
    };
    gst_pad_add_probe(
        sinkPadOf(sink).get(),
        GstPadProbeType(GST_PAD_PROBE_TYPE_QUERY_DOWNSTREAM | GST_PAD_PROBE_TYPE_PUSH), ask, this,
        nullptr);
}

void Decoding::noteElement(GstElement *element)
{
    // Until a stream's first key frame, FFmpeg's decoders would give pictures that are mostly grey.
    if (g_object_class_find_property(G_OBJECT_GET_CLASS(element), "output-corrupt"))
        g_object_set(element, "output-corrupt", FALSE, nullptr);
    if (GstElementFactory *factory = gst_element_get_factory(element);
        gst::isVideoDecoder(factory)) {
        const std::scoped_lock lock(mutex_);
        decoder_.reset(GST_ELEMENT_FACTORY(gst_object_ref(factory)));
    }
}

bool Decoding::answer(GstQuery *query) const
{
    switch (GST_QUERY_TYPE(query)) {
    case GST_QUERY_CAPS: answerWithEasiest(query); return true;
    case GST_QUERY_ALLOCATION:
        // Without it, each frame whose rows are padded would be copied.
        gst_query_add_allocation_meta(query, GST_VIDEO_META_API_TYPE, nullptr);
        // Software makes more buffers as it needs them.
        if (comeFromHardware())
            gst_query_add_allocation_pool(query, nullptr, 0, kMostFramesOnLoan, 0);
        return true;
    default: return false;
    }
}

bool Decoding::comeFromHardware() const
{
    const std::scoped_lock lock(mutex_);
    return decoder_ ? isHardware(decoder_.get()) : isDevice_;
}

std::string Decoding::hardwareDecoder() const
{
    const std::scoped_lock lock(mutex_);
    return isHardware(decoder_.get()) ? GST_OBJECT_NAME(decoder_.get()) : "";
}

} // namespace onnxinfer::server
