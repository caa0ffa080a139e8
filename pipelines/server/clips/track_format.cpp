#include "pipelines/server/clips/track_format.h"

#include "pipelines/server/support/glib.h"

namespace onnxinfer::server {
namespace {

using Codec = TrackFormat::Codec;

constexpr std::pair<Codec, const char *> kCodecCaps[] = {
    {Codec::H264, "video/x-h264,alignment=au"},
    {Codec::H265, "video/x-h265,alignment=au"},
    {Codec::Mpeg4, "video/mpeg,mpegversion=4,systemstream=false"},
    {Codec::Jpeg, "image/jpeg"},
    {Codec::Aac, "audio/mpeg,mpegversion={2,4},stream-format=raw"},
    {Codec::Mp3, "audio/mpeg,mpegversion=1,layer=3,parsed=true"},
    {Codec::Opus, "audio/x-opus,channel-mapping-family=0"},
    {Codec::ALaw, "audio/x-alaw"},
    {Codec::MuLaw, "audio/x-mulaw"},
};

/// That of RFC 7845, for one or two channels at 48 kHz, with no gain and nothing to skip.
std::string opusHeader(int channels)
{
    using namespace std::string_literals;
    return "OpusHead\1"s + char(channels) + "\0\0\x80\xbb\0\0\0\0\0"s;
}

} // namespace

std::optional<TrackFormat> TrackFormat::of(const GstCaps *caps)
{
    const auto *known = std::ranges::find_if(kCodecCaps, [&](const auto &entry) {
        return gst_caps_is_subset(caps, CapsPtr(gst_caps_from_string(entry.second)).get());
    });
    if (known == std::end(kCodecCaps) || gst_caps_is_empty(caps))
        return std::nullopt;

    TrackFormat format{known->first};
    const GstStructure *fields = gst_caps_get_structure(caps, 0);
    gst_structure_get_int(fields, "width", &format.width);
    gst_structure_get_int(fields, "height", &format.height);
    gst_structure_get_fraction(fields, "pixel-aspect-ratio", &format.pixelWidth,
                               &format.pixelHeight);
    gst_structure_get_int(fields, "rate", &format.rate);
    gst_structure_get_int(fields, "channels", &format.channels);
    if (const GValue *setup = gst_structure_get_value(fields, "codec_data");
        setup && G_VALUE_TYPE(setup) == GST_TYPE_BUFFER) {
        format.setup.resize(gst_buffer_get_size(gst_value_get_buffer(setup)));
        gst_buffer_extract(gst_value_get_buffer(setup), 0, format.setup.data(),
                           format.setup.size());
    }
    if (format.codec == Codec::Opus) {
        format.rate = 48'000;
        format.channels = format.channels == 1 ? 1 : 2;
        format.setup = opusHeader(format.channels);
    }
    if (format.isSound() && (format.rate <= 0 || format.channels <= 0))
        return std::nullopt;
    return format;
}

} // namespace onnxinfer::server
