#include "loader/configured_model.h"

#include "engine/onnx/facts.h"
#include "engine/vision/metadata.h"
#include "engine/vision/modelinfo.h"

namespace onnxinfer {

ConfiguredModel loadConfigured(const std::filesystem::path &file, const vision::Settings &user)
{
    const auto named = user.text("modelinfo");
    const auto info = named ? std::filesystem::path(*named) : vision::findModelInfo(file);
    vision::ModelProfile profile = info ? vision::readModelInfo(*info) : vision::ModelProfile();
    vision::Settings settings = user.over(profile.settings);

    Limits limits;
    for (const LimitSetting &limit : kLimitSettings) {
        int &value = limits.*limit.value;
        value = settings.integer(limit.name, 1, limit.highest).value_or(value);
    }
    const Device device = settings.choice<Device>("device", kDeviceNames).value_or(Device::Auto);
    DeviceChoice choice = chooseDevice(device, settings.flag("fallback").value_or(true));
    const int threads = settings.integer("threads", 0, INT32_MAX).value_or(0);

    auto model = std::make_shared<const Model>(file, limits);
    profile.facts = importer::factsOf(model->source());
    profile.labels = vision::labelsFromMetadata(profile.facts);
    return {{std::move(model), std::move(choice.accelerators), threads},
            std::make_shared<const vision::ModelProfile>(std::move(profile)),
            std::move(settings),
            device,
            std::move(choice.fallbackReason)};
}

} // namespace onnxinfer
