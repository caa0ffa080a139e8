#include "pipelines/server/support/encoder.h"

#include "pipelines/server/support/glib.h"

namespace onnxinfer::server {
namespace {

/// A viewer who joins others waits for the next key frame.
constexpr int kFramesPerKeyFrame = 25;

/// GST_PLUGIN_FEATURE_RANK=x264enc:NONE rules one out.
bool isUsable(const char *element)
{
    const ObjectPtr<GstElementFactory> factory(gst_element_factory_find(element));
    return factory && gst_plugin_feature_get_rank(GST_PLUGIN_FEATURE(factory.get())) > 0;
}

} // namespace

std::optional<std::string> encoderLine(int bitrateKbps)
{
    std::string encoder;
    if (isUsable("x264enc")) {
        encoder = fmt::format(
            "x264enc tune=zerolatency speed-preset=ultrafast threads=1 bitrate={} key-int-max={}",
            bitrateKbps, kFramesPerKeyFrame);
    } else if (isUsable("openh264enc")) {
        encoder = fmt::format("openh264enc complexity=low rate-control=bitrate multi-thread=1 "
                              "bitrate={} gop-size={}",
                              bitrateKbps * 1000, kFramesPerKeyFrame);
    } else {
        return std::nullopt;
    }
    // H.264 in 4:2:0 needs an even size.
    return "videoconvert ! videoflip video-direction=auto ! videoscale ! capsfilter "
           "caps=\"video/x-raw,format=I420,width=[16,16384,2],height=[16,16384,2]\" ! " +
           encoder;
}

} // namespace onnxinfer::server
