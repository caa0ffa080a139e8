#include "gst/inference/convert_settings.h"

#include "engine/base/error.h"
#include "engine/vision/labels.h"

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

template <typename Enum>
std::optional<Enum> unlessAuto(std::optional<int> value)
{
    const int number = value.value_or(kAuto);
    return number == kAuto ? std::nullopt : std::optional(static_cast<Enum>(number - 1));
}

GType registerColorOrder()
{
    return registerEnum("OnnxInferColorOrder",
                        {{kAuto, "RGB, or grey for a model with one channel", "auto"},
                         {afterAuto(ColorOrder::Rgb), "Red, green, blue", "rgb"},
                         {afterAuto(ColorOrder::Bgr), "Blue, green, red", "bgr"},
                         {afterAuto(ColorOrder::Gray), "Luma in every channel", "gray"}});
}

GType registerFit()
{
    return registerEnum(
        "OnnxInferFit",
        {{kAuto, "Letterbox", "auto"},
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

std::optional<vision::Orientation> readDirection(const Properties &properties)
{
    const int method = properties.get<int>("video-direction").value_or(GST_VIDEO_ORIENTATION_AUTO);
    require(method != GST_VIDEO_ORIENTATION_CUSTOM,
            "video-direction=custom has no meaning here; choose auto, a rotation or a flip");
    if (method == GST_VIDEO_ORIENTATION_AUTO)
        return std::nullopt;
    return static_cast<vision::Orientation>(method);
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

ConvertSettings readConvertSettings(const Properties &properties)
{
    const auto text = [&](const char *name) {
        return properties.get<std::string>(name).value_or("");
    };
    const auto side = [&](const char *name) {
        const auto value = properties.get<int>(name);
        return value == 0 ? std::nullopt : value;
    };
    return {
        .input = {.order = unlessAuto<ColorOrder>(properties.get<int>("color-order")),
                  .scale = properties.get<double>("scale"),
                  .mean = vision::parseNumbers("mean", text("mean")),
                  .deviation = vision::parseNumbers("std", text("std")),
                  .fit = unlessAuto<Fit>(properties.get<int>("fit")),
                  .padValue = properties.get<double>("pad-value"),
                  .width = side("width"),
                  .height = side("height")},
        .orientation = readDirection(properties),
        .interval = properties.get<unsigned>("inference-interval").value_or(1),
        .rate = properties.get<Fraction>("inference-rate").value_or(Fraction{}),
        .region = static_cast<RegionKind>(properties.get<int>("region").value_or(0)),
        .regionLabels = vision::splitList(text("region-labels")),
    };
}

} // namespace onnxinfer::gst
