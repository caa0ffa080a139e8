#include "gst/inference/convert_settings.h"

#include "engine/base/error.h"

#include <gst/video/video.h>

#include <cfloat>

namespace onnxinfer::gst {
namespace {

using vision::ColorOrder;
using vision::Fit;

constexpr int kLongestSide = 32768;

// These properties number the engine's values from 1.
constexpr int kAuto = 0;

constexpr int afterAuto(auto value)
{
    return static_cast<int>(value) + 1;
}

GType registerColorOrder()
{
    return registerEnum("OnnxInferColorOrder",
                        {{kAuto, "As the model or its family says, else RGB or grey", "auto"},
                         {afterAuto(ColorOrder::Rgb), "Red, green, blue", "rgb"},
                         {afterAuto(ColorOrder::Bgr), "Blue, green, red", "bgr"},
                         {afterAuto(ColorOrder::Gray), "Luma in every channel", "gray"}});
}

GType registerFit()
{
    return registerEnum(
        "OnnxInferFit",
        {{kAuto, "As the model or its family says, else letterbox", "auto"},
         {afterAuto(Fit::Letterbox), "Keep the aspect, centre and pad", "letterbox"},
         {afterAuto(Fit::LetterboxTopLeft), "Keep the aspect, and pad right and below",
          "letterbox-top-left"},
         {afterAuto(Fit::Stretch), "Ignore the aspect", "stretch"},
         {afterAuto(Fit::Crop), "Keep the aspect, and cut off the overhang", "crop"}});
}

GType registerRegion()
{
    return registerEnum("OnnxInferRegion",
                        {{int(RegionKind::Frame), "The whole frame", "frame"},
                         {int(RegionKind::Objects), "Each object already found", "objects"}});
}

std::optional<vision::Orientation> readDirection(const vision::Settings &settings)
{
    // GStreamer's names, in the order of its enumeration.
    constexpr const char *names[] = {"identity", "90r",   "180",   "90l", "horiz",
                                     "vert",     "ul-lr", "ur-ll", "auto"};
    require(settings.text("video-direction") != "custom",
            "video-direction=custom has no meaning here; choose auto, a rotation or a flip");
    const int method =
        settings.choice<int>("video-direction", names).value_or(GST_VIDEO_ORIENTATION_AUTO);
    if (method == GST_VIDEO_ORIENTATION_AUTO)
        return std::nullopt;
    return static_cast<vision::Orientation>(method);
}

Fraction readRate(const vision::Settings &settings)
{
    Fraction rate;
    if (const double value = settings.number("inference-rate", 0, G_MAXINT).value_or(0); value > 0)
        gst_util_double_to_fraction(value, &rate.numerator, &rate.denominator);
    return rate;
}

} // namespace

std::vector<GParamSpec *> convertProperties()
{
    const vision::Preprocessing defaults;
    return {
        g_param_spec_enum("color-order", "Colour order", "The order of the tensor's channels",
                          registerColorOrder(), kAuto, kMutablePlaying),
        g_param_spec_double("scale", "Scale",
                            "Value = (pixel * scale - mean) / std. Unless set, 1/255, or 1 for "
                            "a tensor of integers",
                            -FLT_MAX, FLT_MAX, 1.0 / 255, kMutablePlaying),
        g_param_spec_string("mean", "Mean",
                            "Subtracted after scale: one number, or one for each of the tensor's "
                            "channels with commas. Unless set, 0",
                            nullptr, kMutablePlaying),
        g_param_spec_string("std", "Standard deviation",
                            "Divides last: one number, or one for each of the tensor's channels "
                            "with commas. Unless set, 1",
                            nullptr, kMutablePlaying),
        g_param_spec_enum("fit", "Fit", "How the picture is brought to the model's size",
                          registerFit(), kAuto, kMutablePlaying),
        g_param_spec_double("pad-value", "Padding", "The pixel value of a letterbox's padding", 0,
                            255, defaults.padValue, kMutablePlaying),
        g_param_spec_int("width", "Width", "For a model of free size; 0 follows the frame", 0,
                         kLongestSide, 0, kMutablePlaying),
        g_param_spec_int("height", "Height", "For a model of free size; 0 follows the frame", 0,
                         kLongestSide, 0, kMutablePlaying),
        g_param_spec_enum("video-direction", "Video direction",
                          "How to turn the picture for the model; auto follows the stream's tag. "
                          "The video itself stays as it is",
                          GST_TYPE_VIDEO_ORIENTATION_METHOD, GST_VIDEO_ORIENTATION_AUTO,
                          kMutablePlaying),
        g_param_spec_uint("inference-interval", "Inference interval",
                          "Give the model every Nth frame; the others pass without results", 1,
                          G_MAXUINT, 1, kMutablePlaying),
        gst_param_spec_fraction("inference-rate", "Inference rate",
                                "Give the model at most this many frames a second; 0/1 is no limit",
                                0, 1, G_MAXINT, 1, 0, 1, kMutablePlaying),
        g_param_spec_enum("region", "Region", "What the model looks at", registerRegion(),
                          int(RegionKind::Frame), kMutablePlaying),
        g_param_spec_string("region-labels", "Region labels",
                            "With region=objects, only those with these labels, such as person,car",
                            nullptr, kMutablePlaying),
    };
}

ConvertSettings readConvertSettings(vision::Settings user, const vision::ModelSettings &model)
{
    constexpr const char *regions[] = {"frame", "objects"};
    const vision::Settings settings = model.under(user);
    return {
        .user = std::make_shared<const vision::Settings>(std::move(user)),
        .profile = model.profile,
        .input = vision::readInputSettings(settings),
        .orientation = readDirection(settings),
        .interval = unsigned(settings.number("inference-interval", 1, G_MAXUINT).value_or(1)),
        .rate = readRate(settings),
        .region = settings.choice<RegionKind>("region", regions).value_or(RegionKind::Frame),
        .regionLabels = settings.list("region-labels"),
    };
}

} // namespace onnxinfer::gst
