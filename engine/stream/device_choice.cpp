#include "engine/stream/device_choice.h"

#include "engine/base/cache.h"
#include "engine/base/error.h"
#include "engine/base/noise.h"
#include "engine/runtime/guard.h"
#include "engine/stream/precision_choice.h"
#include "engine/stream/stream.h"

#include <chrono>

namespace onnxinfer {
namespace {

using Milliseconds = std::chrono::duration<double, std::milli>;
using SharedAccelerator = std::shared_ptr<const Accelerator>;

/// After the first, which warms up, there are these many runs, or as many as begin in this time.
constexpr int kTimedRuns = 8;
constexpr Milliseconds kTimedSpan(300);

struct Verdict {
    bool takesDevice = false;
    std::string reason;
};

NamedTensors madeUpInputs(const Stream &stream)
{
    const OnnxModel &onnx = stream.model().onnx();
    const MemoryQuota::InForce quota(onnx.quota());
    if (const auto pictures = stream.model().pictures())
        return {{pictures->input().name, noise(pictures->usualType())}};
    NamedTensors inputs;
    for (const auto &[name, type] :
         withTypes(onnx.inputs(), onnx.withAxesFixed(typesOf(onnx.inputs()))))
        inputs.push_back({name, noise(type)});
    return inputs;
}

/// Nothing if there is a device, and it takes no part of the model.
std::optional<Milliseconds> shortestRun(const std::shared_ptr<const OnnxModel> &model,
                                        const ModelRequest &request,
                                        const Accelerators &accelerators)
{
    using Clock = std::chrono::steady_clock;
    Stream stream(
        std::make_shared<const Model>(request, Runner(model, accelerators, request.threads)));
    const NamedTensors inputs = madeUpInputs(stream);
    stream.run(inputs);
    if (accelerators.size() > 1 && !stream.usesDevice())
        return std::nullopt;
    Milliseconds shortest = Milliseconds::max();
    const auto begun = Clock::now();
    for (int run = 0; run < kTimedRuns && Clock::now() - begun < kTimedSpan; ++run) {
        stream.forgetState();
        const auto start = Clock::now();
        stream.run(inputs);
        shortest = std::min<Milliseconds>(shortest, Clock::now() - start);
    }
    return shortest;
}

Verdict compareTimes(const std::shared_ptr<const OnnxModel> &model, const ModelRequest &request,
                     const SharedAccelerator &device, const SharedAccelerator &cpu)
{
    const SharedAccelerator alone = choosePrecision(model, request, request.device.precision).cpu;
    const Milliseconds onCpu = shortestRun(model, request, {alone}).value_or(Milliseconds());
    const auto onDevice = shortestRun(model, request, {device, cpu});
    if (!onDevice)
        return {false, device->description() + " takes no part of the model"};
    return {*onDevice < onCpu,
            fmt::format("a trial took {:.3g} ms on {}, and {:.3g} ms on the CPU", onDevice->count(),
                        device->description(), onCpu.count())};
}

/// Throws DeviceFailure if the device does, as a guarded() one does for wrong results.
Verdict race(const std::shared_ptr<const OnnxModel> &model, const ModelRequest &request,
             const SharedAccelerator &device, const SharedAccelerator &cpu)
{
    // The file has the winner, '1' for the device, and then the reason.
    const std::filesystem::path file = request.verdictFile(
        "races", fmt::format("{}\n{}\n{}", device->description(),
                             request.settings.spelling("precision"), request.device.threads));
    if (const auto kept = readCached(file); kept && !kept->empty())
        return {kept->front() == '1', kept->substr(1)};
    try {
        Verdict verdict = compareTimes(model, request, device, cpu);
        writeCached(file, (verdict.takesDevice ? "1" : "0") + verdict.reason);
        return verdict;
    } catch (const Error &) {
        // If the model is at fault, planning for the real input will say so.
        return {false, "the model cannot be tried without its real input"};
    }
}

} // namespace

ChosenDevice chooseDevice(const std::shared_ptr<const OnnxModel> &model,
                          const ModelRequest &request, const LoadListeners &listeners)
{
    if (request.device.device == Device::Cpu) {
        ChosenPrecision chosen = choosePrecision(model, request, request.device.precision);
        return {.runner = {model, {std::move(chosen.cpu)}, request.threads},
                .precisionOutcome = std::move(chosen.outcome)};
    }
    const SharedAccelerator cpu = request.providers->openCpu();
    const Provider *provider = request.provider();
    DeviceRequest wanted = request.device;
    const bool isAuto = wanted.device == Device::Auto;
    if (isAuto && provider->isWorthTrying && !provider->isWorthTrying(wanted))
        return {{model, {cpu}, request.threads}};

    const std::string kind(provider->device(wanted));
    require(isAuto || kind == (wanted.device == Device::Gpu ? "gpu" : "npu"),
            "the provider {} is for the device {}", wanted.provider, kind);
    const auto fallback =
        std::make_shared<Fallback>(kind, request.allowsFallback, listeners.onFallback);
    wanted.warn = listeners.onWarning;
    Accelerators accelerators{cpu};
    Verdict verdict{.takesDevice = true};
    try {
        SharedAccelerator device = provider->open(wanted);
        device = provider->isVendorRuntime && wanted.use == DeviceUse::Plan
                     ? rehearsed(device, cpu)
                     : guarded(device, cpu, fallback);
        if (isAuto && !provider->isVendorRuntime)
            verdict = race(model, request, device, cpu);
        if (verdict.takesDevice)
            accelerators.insert(accelerators.begin(), device);
    } catch (const DeviceFailure &failure) {
        fallback->happen(failure.what());
    }
    return {{model, std::move(accelerators), request.threads, fallback}, std::move(verdict.reason)};
}

} // namespace onnxinfer
