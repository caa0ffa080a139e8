#include "loader/configured_model.h"

#include "accelerators/cpu/cpu.h"
#include "engine/runtime/guard.h"
#include "loader/device_race.h"

namespace onnxinfer {

ConfiguredModel configure(std::shared_ptr<const OnnxModel> model, const ModelRequest &request,
                          const LoadListeners &listeners, DeviceUse use)
{
    auto profile = request.profileOf(*model);
    DeviceRequest wanted = request.device;
    wanted.vendor.warn = listeners.onWarning;
    auto fallback = std::make_shared<Fallback>(std::string(wanted.kind()), request.allowsFallback,
                                               listeners.onFallback);
    const auto cpu = cpu::createAccelerator();
    Accelerators accelerators{cpu};
    Verdict verdict{.takesDevice = true};
    try {
        auto device = openDevice(wanted, use);
        if (wanted.usesVendorRuntime() && use == DeviceUse::Plan)
            device = rehearsed(device, cpu);
        else if (device)
            device = guarded(device, cpu, fallback);
        if (device && wanted.device == Device::Auto && !wanted.usesVendorRuntime())
            verdict = race({model, profile, request.settings, request.threads}, device, cpu);
        if (device && verdict.takesDevice)
            accelerators.insert(accelerators.begin(), device);
    } catch (const DeviceFailure &failure) {
        fallback->happen(failure.what());
    }
    Settings settings = request.settings.over(profile->settings);
    return {{std::move(model), std::move(accelerators), request.threads, std::move(fallback)},
            std::move(profile),
            std::move(settings),
            std::move(verdict.reason)};
}

ConfiguredModel loadConfigured(const std::filesystem::path &file, const Settings &user,
                               const LoadListeners &listeners, DeviceUse use)
{
    const ModelRequest request(file, user);
    return configure(
        std::make_shared<const OnnxModel>(file, request.limits, request.dynamicQuantisation()),
        request, listeners, use);
}

} // namespace onnxinfer
