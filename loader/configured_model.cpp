#include "loader/configured_model.h"

#include "accelerators/cpu/cpu.h"
#include "engine/onnx/facts.h"
#include "engine/runtime/guard.h"
#include "engine/runtime/thread_pool.h"
#include "engine/vision/metadata.h"
#include "engine/vision/modelinfo.h"
#include "loader/device_race.h"

#include <glib.h>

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

/// A .modelinfo may have come with a download, so it must not be able to load code or write files.
void refuseLibraries(const vision::Settings &fromFile)
{
    constexpr const char *harmlessOptions =
        "^(\\s*(artifacts_folder|core_number|priority|device_type|soc_model|htp_arch|"
        "htp_performance_mode|vtcm_mb|trt_fp16_enable)\\s*=[^,;=]*[,;]?)*$";
    for (const auto &[key, allowed] : {std::pair{"runtime-library", "^$"},
                                       {"provider", "^[a-z-]*$"},
                                       {"provider-options", harmlessOptions}}) {
        if (!g_regex_match_simple(allowed, fromFile.text(key).value_or("").c_str(),
                                  GRegexCompileFlags{}, GRegexMatchFlags{}))
            fromFile.refuse(key, "which could load a library, so only the property may say that");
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
