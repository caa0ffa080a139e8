#include "loader/configured_model.h"

#include "accelerators/cpu/cpu.h"
#include "engine/onnx/facts.h"
#include "engine/runtime/guard.h"
#include "engine/runtime/thread_pool.h"
#include "engine/vision/metadata.h"
#include "engine/vision/modelinfo.h"
#include "loader/device_race.h"

#include <regex>

namespace onnxinfer {
namespace {

DeviceRequest readDeviceRequest(const vision::Settings &settings)
{
    return {settings.choice<Device>("device", kDeviceNames).value_or(Device::Auto),
            settings.choice<Precision>("precision", kPrecisionNames).value_or(Precision::Auto),
            {.provider = settings.text("provider").value_or(""),
             .providerOptions = settings.text("provider-options").value_or(""),
             .runtimeLibrary = settings.text("runtime-library").value_or(""),
             .deviceIndex = settings.integer("device-index", -1, INT32_MAX).value_or(-1),
             .threads = ThreadPool::shared()->resolve(
                 settings.integer("threads", 0, INT32_MAX).value_or(0))}};
}

/// A .modelinfo may have come with a download, so it must not be able to run code.
void refuseLibraries(const vision::Settings &fromFile)
{
    const auto mentions = [&](const char *key, const char *pattern) {
        return std::regex_search(fromFile.text(key).value_or(""), std::regex(pattern));
    };
    for (const auto &[key, pattern] :
         {std::pair{"runtime-library", "."},
          {"provider", "[/.]"},
          {"provider-options", R"(\.so|plugin|path|lib|config|package)"}}) {
        if (mentions(key, pattern))
            fromFile.refuse(key, "but only the property may name a library to load");
    }
}

} // namespace

ConfiguredModel loadConfigured(const std::filesystem::path &file, const vision::Settings &user,
                               const LoadListeners &listeners, DeviceUse use)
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
    refuseLibraries(profile->settings);
    DeviceRequest request = readDeviceRequest(settings);
    request.vendor.warn = listeners.onWarning;
    const int threads = settings.integer("threads", 0, INT32_MAX).value_or(0);

    auto model = std::make_shared<const Model>(
        file, limits,
        request.usesVendorRuntime() ? DynamicQuantisation::Undone : DynamicQuantisation::Kept);
    profile->facts = importer::factsOf(model->source());
    profile->labels = vision::labelsFromMetadata(profile->facts);

    auto fallback =
        std::make_shared<Fallback>(std::string(request.kind()),
                                   settings.flag("fallback").value_or(true), listeners.onFallback);
    const auto cpu = cpu::createAccelerator();
    Accelerators accelerators{cpu};
    Verdict verdict{.takesDevice = true};
    try {
        auto device = openDevice(request, use);
        if (request.usesVendorRuntime())
            device =
                use == DeviceUse::Run ? guarded(device, cpu, fallback) : rehearsed(device, cpu);
        else if (device && request.device == Device::Auto)
            verdict = race({model, profile, settings, threads}, device, cpu);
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
