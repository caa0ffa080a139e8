#include "loader/device_race.h"

#include "engine/base/cache.h"
#include "engine/base/error.h"
#include "engine/base/noise.h"
#include "engine/runtime/thread_pool.h"
#include "loader/picture_model.h"

#include <chrono>

namespace onnxinfer {
namespace {

using Milliseconds = std::chrono::duration<double, std::milli>;

/// After the first, which warms up, there are these many runs, or as many as begin in this time.
constexpr int kTimedRuns = 8;
constexpr Milliseconds kTimedSpan(300);

struct Lap {
    bool usesDevice = false;
    Milliseconds best = Milliseconds::max();
};

std::vector<Tensor> madeUpInputs(const Entrant &entrant)
{
    const OnnxModel &model = *entrant.model;
    const MemoryQuota::InForce quota(model.quota());
    const Feedback none(model, "");
    const auto pictures = PictureModel::of(model, none, entrant.profile);
    std::vector<TensorType> types = model.withAxesFixed(typesOf(model.inputs()));
    if (pictures) {
        const vision::ModelDescription &usual = pictures->description();
        types = {{pictures->input().type.element,
                  pictures->image().shapeFor(usual.inputWidth, usual.inputHeight)}};
    }
    std::vector<Tensor> inputs;
    std::ranges::transform(types, std::back_inserter(inputs), noise);
    return pictures ? pictures->inputsWith(inputs[0]) : inputs;
}

Lap runLap(const Entrant &entrant, Accelerators accelerators, TensorList inputs)
{
    using Clock = std::chrono::steady_clock;
    Runner runner(entrant.model, std::move(accelerators), entrant.threads);
    Job &job = runner.jobFor(typesOf(inputs));
    job.run(inputs);
    Lap lap{.usesDevice = job.firstPlan().usesDevice() || job.dependsOnData()};
    const auto begun = Clock::now();
    for (int run = 0; run < kTimedRuns && Clock::now() - begun < kTimedSpan; ++run) {
        const auto start = Clock::now();
        job.run(inputs);
        lap.best = std::min<Milliseconds>(lap.best, Clock::now() - start);
    }
    return lap;
}

Verdict judge(const Entrant &entrant, const std::shared_ptr<const Accelerator> &device,
              const std::shared_ptr<const Accelerator> &cpu)
{
    const std::vector<Tensor> inputs = madeUpInputs(entrant);
    const Lap onCpu = runLap(entrant, {cpu}, inputs);
    const Lap onDevice = runLap(entrant, {device, cpu}, inputs);
    if (!onDevice.usesDevice)
        return {false, device->description() + " takes no part of the model"};
    return {onDevice.best < onCpu.best,
            fmt::format("a trial took {:.3g} ms on {}, and {:.3g} ms on the CPU",
                        onDevice.best.count(), device->description(), onCpu.best.count())};
}

std::filesystem::path verdictFile(const Entrant &entrant, const Accelerator &device)
{
    std::error_code ignored;
    const std::filesystem::path file = absolute(entrant.model->file(), ignored);
    const std::string conditions = fmt::format(
        "{}\n{}\n{}\n{}\n{}\n{}", file.string(), file_size(file, ignored),
        last_write_time(file, ignored).time_since_epoch().count(), device.description(),
        entrant.settings.spelling("precision"), ThreadPool::shared()->resolve(entrant.threads));
    return fmt::format("races/{}-{:x}", ONNXINFER_VERSION, std::hash<std::string>()(conditions));
}

} // namespace

Verdict race(const Entrant &entrant, const std::shared_ptr<const Accelerator> &device,
             const std::shared_ptr<const Accelerator> &cpu)
{
    // The file has the winner, '1' for the device, and then the reason.
    const std::filesystem::path file = verdictFile(entrant, *device);
    if (const auto kept = readCached(file); kept && !kept->empty())
        return {kept->front() == '1', kept->substr(1)};
    try {
        Verdict verdict = judge(entrant, device, cpu);
        writeCached(file, (verdict.takesDevice ? "1" : "0") + verdict.reason);
        return verdict;
    } catch (const Error &) {
        // If the model is at fault, planning for the real input will say so.
        return {false, "the model cannot be tried without its real input"};
    }
}

} // namespace onnxinfer
