// onnxinfer bench.
#include "engine/base/noise.h"
#include "engine/onnx/source.h"
#include "engine/runtime/thread_pool.h"
#include "tools/json.h"
#include "tools/verbs.h"

#include <chrono>
#include <fstream>

namespace onnxinfer::tools {
namespace {

constexpr int kWarmUpRuns = 3;

class Stopwatch {
public:
    double milliseconds() const
    {
        return std::chrono::duration<double, std::milli>(Clock::now() - start_).count();
    }

private:
    using Clock = std::chrono::steady_clock;
    Clock::time_point start_ = Clock::now();
};

double median(std::vector<double> values)
{
    std::ranges::sort(values);
    return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

std::vector<Tensor> randomInputs(const OnnxModel &model, TypeList types)
{
    const MemoryQuota::InForce quota(model.quota());
    std::vector<Tensor> inputs;
    std::ranges::transform(types, std::back_inserter(inputs), noise);
    return inputs;
}

/// getrusage() would count the process that forked this one.
double peakResidentMebibytes()
{
    std::ifstream status("/proc/self/status");
    std::string word;
    while (status >> word && word != "VmHWM:") {
    }
    double kibibytes = 0;
    status >> kibibytes;
    return kibibytes / 1024;
}

/// Runs of their own, so that reading the clock does not count against the whole runs.
Json profile(Job &job, TensorList inputs, int runs)
{
    Json steps = Json::array();
    std::map<const void *, size_t> places;
    // For each step and run. A step in a loop adds up its trips.
    std::vector<std::vector<double>> times;
    int run = 0;
    const auto record = [&](const void *step, double ms, const auto &describe) {
        const auto [place, isNew] = places.emplace(step, times.size());
        if (isNew) {
            times.emplace_back(runs);
            steps.push_back(describe());
        }
        times[place->second][run] += ms;
    };

    Stopwatch alone;
    Observer observer;
    observer.step = [&](const Node &node, std::string_view kernel, double ms) {
        record(&node, ms, [&]() -> Json {
            return {{"nodes", node.origins},
                    {"op", node.op.name()},
                    {"kernel", kernel},
                    {"output", toString(node.type)}};
        });
    };
    observer.beginAlone = [&](const importer::SourceNode &) { alone = {}; };
    observer.endAlone = [&](const importer::SourceNode &node) {
        // Those of a subgraph are listed themselves.
        if (!node.subgraphs().empty())
            return;
        record(&node, alone.milliseconds(), [&]() -> Json {
            return {{"nodes", Origins{node.name}},
                    {"op", node.type},
                    {"kernel", kSizedInRun},
                    {"output", ""}};
        });
    };
    for (; run < runs; ++run)
        job.run(inputs, {}, observer);
    for (size_t step = 0; step < times.size(); ++step) {
        steps[step]["median_ms"] = median(times[step]);
        steps[step]["min_ms"] = std::ranges::min(times[step]);
    }
    return steps;
}

void printText(const Json &report)
{
    for (const Json &step : report.value("profile", Json::array())) {
        const Json &nodes = step["nodes"];
        fmt::print("{:8.3f} ms  {:<12} {:<10} {:<26} {}\n", step["median_ms"].get<double>(),
                   step["op"].get<std::string>(), step["kernel"].get<std::string>(),
                   step["output"].get<std::string>(),
                   nodes.empty() ? "" : nodes[0].get<std::string>());
    }
    fmt::print("median {:.3f} ms, min {:.3f} ms (runs: {}, device: {}, threads: {})\n"
               "load {:.1f} ms, peak memory {:.1f} MiB\n",
               report["median_ms"].get<double>(), report["min_ms"].get<double>(),
               report["runs"].get<int>(), report["device"].get<std::string>(),
               report["threads"].get<int>(), report["load_ms"].get<double>(),
               report["peak_rss_mb"].get<double>());
}

} // namespace

void bench(const ModelOptions &model, const BenchOptions &options)
{
    const Stopwatch loading;
    ConfiguredModel configured = loadModel(model);
    Runner &runner = configured.runner;
    Job &job = jobFor(runner, model);
    const double loadTime = loading.milliseconds();

    const std::vector<Tensor> inputs =
        randomInputs(runner.model(), inputTypes(runner.model(), model));
    const std::vector<Tensor> outputs =
        zeros(runner.model(), job.dependsOnData() ? TypeList() : job.outputTypes());
    std::vector<double> times;
    double firstRunTime = 0;
    for (int run = -kWarmUpRuns; run < options.runs; ++run) {
        const Stopwatch running;
        if (job.dependsOnData())
            job.run(inputs);
        else
            job.runInto(inputs, outputs);
        if (run == -kWarmUpRuns)
            firstRunTime = running.milliseconds();
        if (run >= 0)
            times.push_back(running.milliseconds());
    }

    Json report = {
        {"model", runner.model().name()},
        {"device", runner.accelerator()->device()},
        {"hardware", runner.accelerator()->description()},
        {"threads", ThreadPool::shared()->resolve(runner.threads())},
        {"runs", options.runs},
        {"median_ms", median(times)},
        {"min_ms", std::ranges::min(times)},
        {"load_ms", loadTime},
        {"first_run_ms", firstRunTime},
        {"peak_rss_mb", peakResidentMebibytes()},
    };
    if (options.profile)
        report["profile"] = profile(job, inputs, options.runs);
    if (options.json)
        printJson(report);
    else
        printText(report);
}

} // namespace onnxinfer::tools
