#include "gst/elements/tensorconvert/convert_settings.h"

#include <gst/video/video.h>

namespace onnxinfer::gst {
namespace {

Fraction readRate(const Settings &settings)
{
    Fraction rate;
    if (const auto value = settings.inForce<double>("inference-rate"); value > 0)
        gst_util_double_to_fraction(value, &rate.numerator, &rate.denominator);
    return rate;
}

} // namespace

std::vector<GParamSpec *> convertProperties()
{
    return propertiesOf(Setting::Owner::Convert,
                        {{"video-direction", GST_TYPE_VIDEO_ORIENTATION_METHOD}});
}

ConvertSettings readConvertSettings(Settings user, const vision::ModelSettings &model)
{
    const Settings settings = model.under(user);
    return {
        .user = std::make_shared<const Settings>(std::move(user)),
        .profile = model.profile,
        .input = vision::readInputSettings(settings),
        .isUntried = model.isUntried,
        .orientation = settings.choice<vision::Orientation>("video-direction"),
        .interval = settings.inForce<unsigned>("inference-interval"),
        .rate = readRate(settings),
        .framing = vision::readFraming(settings),
        .regionLabels = settings.list("region-labels"),
    };
}

std::vector<std::string> unusedSettings(const ConvertSettings &settings)
{
    std::vector<std::string> warnings;
    const auto note = [&](bool isStated, std::string_view name, std::string_view region) {
        if (isStated)
            warnings.push_back(fmt::format("{} has no effect; set region={} too", name, region));
    };
    const vision::Framing &framing = settings.framing;
    if (framing.region != vision::RegionKind::Objects) {
        note(!settings.regionLabels.empty(), "region-labels", "objects");
        note(settings.user->has("region-margin"), "region-margin", "objects");
    }
    if (framing.region != vision::RegionKind::Tiles) {
        note(settings.user->has("tile-size"), "tile-size", "tiles");
        note(settings.user->has("tile-overlap"), "tile-overlap", "tiles");
    }
    return warnings;
}

} // namespace onnxinfer::gst
