#include "engine/settings/profile.h"

#include "engine/settings/precedence.h"

namespace onnxinfer {

std::shared_ptr<ModelProfile> withSettings(const std::shared_ptr<const ModelProfile> &profile,
                                           const Settings &settings)
{
    auto copy = std::make_shared<ModelProfile>(*profile);
    copy->settings = overWeaker(settings, copy->settings);
    return copy;
}

} // namespace onnxinfer
