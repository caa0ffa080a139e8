#include "pipelines/server/camera/sound_branch.h"

#include "pipelines/server/clips/tape_input.h"

#include <algorithm>

namespace onnxinfer::server {
namespace {

/// The oldest encodings are known by their numbers alone.
std::string encodingOf(const GstCaps *caps)
{
    enum : uint8_t { MuLaw = 0, ALaw = 8, Mpeg = 14 };
    const GstStructure *fields = gst_caps_get_structure(caps, 0);
    if (const char *name = gst_structure_get_string(fields, "encoding-name"))
        return name;
    int payload = -1;
    gst_structure_get_int(fields, "payload", &payload);
    switch (payload) {
    case MuLaw: return "PCMU";
    case ALaw: return "PCMA";
    case Mpeg: return "MPA";
    default: return fmt::format("of type {}", payload);
    }
}

} // namespace

void SoundBranch::record(GstPad *pad)
{
    if (tape_ && !isRecording_.exchange(true))
        recordFrom(pad, {tape_, TapeInput::Kind::Sound, origin_});
}

void SoundBranch::hear(GstPad *pad)
{
    if (decoder_)
        decoder_->listenAt(pad);
}

void SoundBranch::searchIn(GstElement *decodebin)
{
    const auto look = [](GstElement *, GstPad *pad, GstCaps *caps, SoundBranch *self) -> gboolean {
        guarded([&] {
            // `pad` only stands in for the demuxer's or the parser's, and nothing passes it.
            const ObjectPtr<GstPad> real(
                GST_IS_GHOST_PAD(pad) ? gst_ghost_pad_get_target(GST_GHOST_PAD(pad)) : nullptr);
            if (const auto format = TrackFormat::of(caps); real && format && format->isSound())
                self->record(real.get());
            if (real && gst::toString(caps).starts_with("audio/"))
                self->hear(real.get());
        });
        return TRUE;
    };
    connectSignal(decodebin, "autoplug-continue", +look, this);
}

void SoundBranch::addParserTo(Pipeline &pipeline)
{
    parser_ = pipeline.add("parsebin");
    const auto take = [](GstElement *, GstPad *pad, SoundBranch *self) {
        guarded([&] {
            self->record(pad);
            self->hear(pad);
        });
    };
    connectSignal(parser_, "pad-added", +take, this);
}

bool SoundBranch::select(GstElement *source, int stream, const GstCaps *caps)
{
    constexpr std::string_view kEncodings[] = {"PCMU",          "PCMA",      "MPA",
                                               "MPEG4-GENERIC", "MP4A-LATM", "OPUS"};
    const std::string encoding = encodingOf(caps);
    const bool fitsClips = std::ranges::count(kEncodings, encoding) > 0;
    if (tape_ && !fitsClips && chosenStream_ < 0) {
        GST_ELEMENT_WARNING(source, STREAM, FORMAT,
                            ("clips cannot hold its sound, which is %s; set the camera to AAC or "
                             "G.711, or set record-sound=false",
                             encoding.c_str()),
                            (nullptr));
    }
    int earlier = -1;
    return (fitsClips || decoder_) &&
           (chosenStream_.compare_exchange_strong(earlier, stream) || earlier == stream);
}

void SoundBranch::takePackets(GstPad *pad)
{
    const GstPadProbeCallback pass = [](GstPad *from, GstPadProbeInfo *info, void *data) {
        const ObjectPtr<GstPad> to = sinkPadOf(static_cast<GstElement *>(data));
        if (info->type & GST_PAD_PROBE_TYPE_EVENT_BOTH) {
            gst_pad_send_event(to.get(), gst_pad_probe_info_get_event(info));
            return GST_PAD_PROBE_HANDLED;
        }
        // Those that came before the probe.
        if (!gst_pad_has_current_caps(to.get())) {
            const auto resend = [](GstPad *, GstEvent **event, void *target) -> gboolean {
                gst_pad_send_event(GST_PAD(target), gst_event_ref(*event));
                return TRUE;
            };
            gst_pad_sticky_events_foreach(from, resend, to.get());
        }
        if (info->type & GST_PAD_PROBE_TYPE_BUFFER)
            gst_pad_chain(to.get(), gst_pad_probe_info_get_buffer(info));
        else
            gst_pad_chain_list(to.get(), gst_pad_probe_info_get_buffer_list(info));
        return GST_PAD_PROBE_HANDLED;
    };
    gst_pad_add_probe(pad, GST_PAD_PROBE_TYPE_DATA_DOWNSTREAM, pass, parser_, nullptr);
}

bool SoundBranch::hasSent(GstMessage *message) const
{
    return parser_ && gst_object_has_as_ancestor(GST_MESSAGE_SRC(message), GST_OBJECT(parser_));
}

} // namespace onnxinfer::server
