// What the guard costs a stream once it is under way. The device is a stand-in that takes 2 ms for
// any model, since the faster a device is, the more a check on the CPU weighs.
#include "accelerators/cpu/cpu.h"
#include "engine/base/error.h"
#include "engine/base/noise.h"
#include "engine/runtime/guard.h"
#include "engine/runtime/runner.h"

#include <fmt/core.h>

#include <ctime>
#include <thread>

namespace {

using namespace onnxinfer;
using Seconds = std::chrono::duration<double>;

constexpr std::chrono::milliseconds kDeviceTime(2);
constexpr std::chrono::seconds kSpan(60);
constexpr double kMostPercent = 2;

/// Computes its first run on the CPU, and then gives those results again.
class Replay final : public Executable {
public:
    explicit Replay(std::unique_ptr<Executable> real) : real_(std::move(real)) {}

    void run(TensorList inputs, TensorList outputs, const RunContext &context) override
    {
        if (results_.empty()) {
            for (const Tensor &output : outputs)
                results_.emplace_back(output.type());
            real_->run(inputs, results_, context);
        }
        std::this_thread::sleep_for(kDeviceTime);
        for (size_t i = 0; i < outputs.size(); ++i)
            std::copy_n(results_[i].bytes(), results_[i].byteSize(), outputs[i].bytes());
    }

private:
    std::unique_ptr<Executable> real_;
    std::vector<Tensor> results_;
};

struct ReplayedPartition final : CompiledPartition {
    explicit ReplayedPartition(const Graph &graph) : real(cpu::createAccelerator()->compile(graph))
    {
    }

    std::string_view kernelName(NodeId /*node*/) const override { return "replayed"; }
    std::unique_ptr<Executable> instantiate(int threads) const override
    {
        return std::make_unique<Replay>(real->instantiate(threads));
    }

    std::unique_ptr<CompiledPartition> real;
};

struct StandIn final : Accelerator {
    std::string_view device() const override { return "gpu"; }
    double tolerance(const Graph & /*partition*/) const override { return 0.02; }
    std::optional<std::string> refusal(const Graph & /*graph*/,
                                       const Node & /*node*/) const override
    {
        return std::nullopt;
    }
    std::unique_ptr<CompiledPartition> compile(const Graph &partition) const override
    {
        return std::make_unique<ReplayedPartition>(partition);
    }
};

Seconds timeOf(clockid_t clock)
{
    timespec time{};
    clock_gettime(clock, &time);
    return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
}

/// Guarded and unguarded runs take turns on one thread, and are measured in processor time, so that
/// other work on the machine does not count. Returns whether the target is met.
bool measure(const std::filesystem::path &file)
{
    const auto model = std::make_shared<const OnnxModel>(file);
    const std::vector<TensorType> types = model->withAxesFixed(typesOf(model->inputs()));
    std::vector<Tensor> inputs(types.size());
    std::ranges::transform(types, inputs.begin(), noise);
    const auto cpu = cpu::createAccelerator();
    const auto device = std::make_shared<StandIn>();
    Runner plain(model, {device, cpu}, 1);
    Runner checked(model, {guarded(device, cpu, std::make_shared<Fallback>("gpu", false)), cpu}, 1);
    const std::vector<TensorType> &outputTypes = plain.jobFor(types).outputTypes();
    const std::vector<Tensor> outputs(outputTypes.begin(), outputTypes.end());
    require(!plain.jobFor(types).dependsOnData(), "the model's shapes must not depend on data");
    const auto timeRun = [&](Runner &runner) {
        const Seconds start = timeOf(CLOCK_THREAD_CPUTIME_ID);
        runner.jobFor(types).runInto(inputs, outputs);
        return timeOf(CLOCK_THREAD_CPUTIME_ID) - start;
    };
    const auto timeOfOtherThreads = [] {
        return timeOf(CLOCK_PROCESS_CPUTIME_ID) - timeOf(CLOCK_THREAD_CPUTIME_ID);
    };
    timeRun(plain);
    timeRun(checked);

    const Seconds begun = timeOf(CLOCK_MONOTONIC);
    const Seconds othersBefore = timeOfOtherThreads();
    Seconds added{};
    int runs = 0;
    for (; timeOf(CLOCK_MONOTONIC) - begun < kSpan; ++runs) {
        added -= timeRun(plain);
        added += timeRun(checked);
    }
    const double onPath = 100 * added / (runs * kDeviceTime);
    const double aside =
        100 * (timeOfOtherThreads() - othersBefore) / (timeOf(CLOCK_MONOTONIC) - begun);
    fmt::print("| {} | {:.2f}% | {:.2f}% |\n", file.stem().string(), onPath, aside);
    return onPath + aside < kMostPercent;
}

} // namespace

int main(int argc, char **argv)
{
    try {
        require(argc > 1, "give the paths of models whose inputs have fixed sizes");
        fmt::print(
            "| Model | Added to a run | On another thread, of one core |\n|---|---:|---:|\n");
        return std::count_if(argv + 1, argv + argc, measure) == argc - 1 ? 0 : 1;
    } catch (const std::exception &error) {
        std::fprintf(stderr, "checking: %s\n", error.what());
        return 1;
    }
}
