#include "engine/vision/profile.h"

#include "engine/vision/input_settings.h"

namespace onnxinfer::vision {

std::shared_ptr<ModelProfile> withSettings(const std::shared_ptr<const ModelProfile> &profile,
                                           const Settings &settings)
{
    auto copy = std::make_shared<ModelProfile>(*profile);
    copy->settings = overWeaker(settings, copy->settings);
    return copy;
}

} // namespace onnxinfer::vision
