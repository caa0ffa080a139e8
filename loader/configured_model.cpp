#include "loader/configured_model.h"

#include "accelerators/cpu/cpu.h"
#include "accelerators/devices.h"
#include "engine/onnx/facts.h"
#include "engine/vision/metadata.h"
#include "engine/vision/modelinfo.h"
#include "loader/device_race.h"

namespace onnxinfer {
namespace {

DeviceRequest readDeviceRequest(const vision::Settings &settings)
{
    return {settings.choice<Device>("device", kDeviceNames).value_or(Device::Auto),
            settings.integer("device-index", -1, INT32_MAX).value_or(-1),
            settings.choice<Precision>("precision", kPrecisionNames).value_or(Precision::Auto)};
}

} // namespace

ConfiguredModel loadConfigured(const std::filesystem::path &file, const vision::Settings &user,
                               Fallback::Listener onFallback)
{
    const auto named = user.text("modelinfo");
    const auto info = named ? std::filesystem::path(*named) : vision::findModelInfo(file);
    auto profile = std::make_shared<vision::ModelProfile>(info ? vision::readModelInfo(*info)
                                                               : vision::ModelProfile());
    vision::Settings settings = user.over(profile->settings);

    Limits limits;
    for (const LimitSetting &limit : kLimitSettings) {
        int &value = limits.*limit.value;
        value = settings.integer(limit.name, 1, limit.highest).value_or(value);
    }
    const DeviceRequest request = readDeviceRequest(settings);
    const bool allowsFallback = settings.flag("fallback").value_or(true);
    const int threads = settings.integer("threads", 0, INT32_MAX).value_or(0);

    auto model = std::make_shared<const Model>(file, limits);
    profile->facts = importer::factsOf(model->source());
    profile->labels = vision::labelsFromMetadata(profile->facts);

    auto fallback = std::make_shared<Fallback>(request.device == Device::Npu ? "npu" : "gpu",
                                               allowsFallback, std::move(onFallback));
    Accelerators accelerators{cpu::createAccelerator()};
    Verdict verdict{.takesDevice = true};
    try {
        const auto device = openDevice(request);
        if (device && request.device == Device::Auto)
            verdict = race({model, profile, settings, threads}, device, accelerators.back());
        if (device && verdict.takesDevice)
            accelerators.insert(accelerators.begin(), device);
    } catch (const DeviceFailure &failure) {
        fallback->happen(failure.what());
    }
    return {{std::move(model), std::move(accelerators), threads, std::move(fallback)},
            std::move(profile),
            std::move(settings),
            std::move(verdict.reason)};
}

} // namespace onnxinfer
