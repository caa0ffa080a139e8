#include "python/native/missing_plugins.h"

#include <fmt/core.h>

#include <algorithm>

namespace onnxinfer::python {
namespace {

/// `need` is a URI's scheme or a media type.
std::string_view packageFor(std::string_view need)
{
    constexpr std::string_view inGood[] = {"http",
                                           "https",
                                           "rtsp",
                                           "rtsps",
                                           "rtspt",
                                           "udp",
                                           "v4l2",
                                           "image/jpeg",
                                           "image/png",
                                           "video/quicktime",
                                           "video/webm",
                                           "video/x-flv",
                                           "video/x-vp8",
                                           "video/x-vp9",
                                           "video/x-matroska",
                                           "video/x-msvideo",
                                           "application/x-rtp",
                                           "multipart/x-mixed-replace"};
    constexpr std::string_view inLibav[] = {"video/mpeg",     "video/x-divx", "video/x-h263",
                                            "video/x-h264",   "video/x-h265", "video/x-msmpeg",
                                            "video/x-prores", "video/x-wmv"};
    return std::ranges::count(inGood, need) > 0    ? "gstreamer1.0-plugins-good"
           : std::ranges::count(inLibav, need) > 0 ? "gstreamer1.0-libav"
                                                   : "gstreamer1.0-plugins-bad";
}

std::string_view needIn(const GstStructure *fields)
{
    const GValue *detail = gst_structure_get_value(fields, "detail");
    if (detail && G_VALUE_HOLDS_STRING(detail) && g_value_get_string(detail))
        return g_value_get_string(detail);
    const GstCaps *caps =
        detail && GST_VALUE_HOLDS_CAPS(detail) ? gst_value_get_caps(detail) : nullptr;
    return caps && gst_caps_get_size(caps) > 0
               ? gst_structure_get_name(gst_caps_get_structure(caps, 0))
               : "";
}

} // namespace

std::optional<std::string> missingPluginIn(GstMessage *message)
{
    if (!gst_message_has_name(message, "missing-plugin"))
        return std::nullopt;
    const std::string_view need = needIn(gst_message_get_structure(message));
    if (need.empty() || need.starts_with("audio/") || need.starts_with("meta/"))
        return std::nullopt;
    return fmt::format("GStreamer has no element for {}; install the Debian package {}", need,
                       packageFor(need));
}

bool isLackOfDecoder(const GError &error)
{
    return g_error_matches(&error, GST_CORE_ERROR, GST_CORE_ERROR_MISSING_PLUGIN) ||
           g_error_matches(&error, GST_STREAM_ERROR, GST_STREAM_ERROR_CODEC_NOT_FOUND);
}

} // namespace onnxinfer::python
