// onnxinfer bench.
#include "engine/base/noise.h"
#include "engine/onnx/source.h"
#include "engine/runtime/thread_pool.h"
#include "tools/output.h"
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

/// Each is a first, since state may grow from run to run.
void runOnce(Stream &stream, FrameTensors &tensors, const Observer &observer = {})
{
    stream.forgetState();
    stream.run(std::array{&tensors}, {.observer = observer});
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
Json profile(Stream &stream, FrameTensors &tensors, int runs)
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
        runOnce(stream, tensors, observer);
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
    if (report.contains("precision"))
        fmt::print("With this precision, {}.\n", report["precision"].get<std::string>());
}

} // namespace

void bench(ModelOptions model, const BenchOptions &options)
{
    const Stopwatch loading;
    Stream stream(loadModel(model));
    const auto sound = model.shapes.empty() ? chooseWindow(stream, model) : std::nullopt;
    prepare(stream, model);
    const double loadTime = loading.milliseconds();

    const OnnxModel &onnx = stream.model().onnx();
    std::vector<Tensor> inputs = randomInputs(onnx, inputTypes(onnx, model));
    // A sample rate or a length must not be random.
    for (const auto &[name, tensor] : sound ? noiseFor(*sound) : NamedTensors())
        inputs[std::ranges::find(onnx.inputs(), name, &TensorInfo::name) - onnx.inputs().begin()] =
            tensor;
    PlainTensors tensors(std::move(inputs));
    std::vector<double> times;
    double firstRunTime = 0;
    for (int run = -kWarmUpRuns; run < options.runs; ++run) {
        const Stopwatch running;
        runOnce(stream, tensors);
        if (run == -kWarmUpRuns)
            firstRunTime = running.milliseconds();
        if (run >= 0)
            times.push_back(running.milliseconds());
    }

    Json report = {
        {"model", onnx.name()},
        {"device", stream.accelerator().device()},
        {"hardware", stream.accelerator().description()},
        {"threads", ThreadPool::shared()->resolve(stream.backend().threads)},
        {"runs", options.runs},
        {"median_ms", median(times)},
        {"min_ms", std::ranges::min(times)},
        {"load_ms", loadTime},
        {"first_run_ms", firstRunTime},
        {"peak_rss_mb", peakResidentMebibytes()},
    };
    if (!stream.model().precisionOutcome().empty())
        report["precision"] = stream.model().precisionOutcome();
    if (options.profile)
        report["profile"] = profile(stream, tensors, options.runs);
    if (options.json)
        printJson(report);
    else
        printText(report);
}

} // namespace onnxinfer::tools
