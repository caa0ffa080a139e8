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
        .region = settings.choice<RegionKind>("region").value_or(RegionKind::Frame),
        .regionLabels = settings.list("region-labels"),
    };
}

} // namespace onnxinfer::gst
