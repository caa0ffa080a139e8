// onnxinfer bench.
#include "engine/runtime/thread_pool.h"
#include "tools/json.h"
#include "tools/verbs.h"

#include <chrono>
#include <fstream>
#include <random>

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

/// Floats are in 0..1 and bytes are pixels. Other integers stay zero, as they may be indices.
std::vector<Tensor> randomInputs(TypeList types)
{
    std::minstd_rand random; // The same input every time, for runs that compare.
    std::vector<Tensor> inputs = zeros(types);
    for (const Tensor &input : inputs) {
        if (!isFloat(input.element()) && input.element() != DataType::UInt8)
            continue;
        std::uniform_real_distribution<float> distribution(0, isFloat(input.element()) ? 1 : 256);
        const Tensor values({DataType::Float32, input.shape()});
        std::ranges::generate(values.values<float>(), [&] { return distribution(random); });
        convertElements(values, input);
    }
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
Json profile(Session &session, TensorList inputs, TensorList outputs, int runs)
{
    Json steps = Json::array();
    std::vector<std::vector<double>> times;
    for (int run = 0; run < runs; ++run) {
        size_t step = 0;
        session.run(inputs, outputs, {}, [&](const Node &node, std::string_view kernel, double ms) {
            if (step == times.size()) {
                times.emplace_back();
                steps.push_back({{"nodes", node.origins},
                                 {"op", node.op.name()},
                                 {"kernel", kernel},
                                 {"output", toString(node.type)}});
            }
            times[step++].push_back(ms);
        });
    }
    for (size_t step = 0; step < times.size(); ++step)
        steps[step]["median_ms"] = median(times[step]);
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
    fmt::print("median {:.3f} ms, min {:.3f} ms (runs: {}, threads: {})\n"
               "load {:.1f} ms, peak memory {:.1f} MiB\n",
               report["median_ms"].get<double>(), report["min_ms"].get<double>(),
               report["runs"].get<int>(), report["threads"].get<int>(),
               report["load_ms"].get<double>(), report["peak_rss_mb"].get<double>());
}

} // namespace

void bench(const ModelOptions &model, const BenchOptions &options)
{
    const Stopwatch loading;
    Runner runner = loadModel(model).runner;
    Session &session = sessionFor(runner, model);
    const double loadTime = loading.milliseconds();

    const std::vector<Tensor> inputs = randomInputs(inputTypes(runner.model(), model));
    const std::vector<Tensor> outputs = zeros(session.outputTypes());
    std::vector<double> times;
    for (int run = -kWarmUpRuns; run < options.runs; ++run) {
        const Stopwatch running;
        session.run(inputs, outputs);
        if (run >= 0)
            times.push_back(running.milliseconds());
    }

    Json report = {
        {"model", runner.model().name()},
        {"threads", ThreadPool::shared()->resolve(model.threads)},
        {"runs", options.runs},
        {"median_ms", median(times)},
        {"min_ms", std::ranges::min(times)},
        {"load_ms", loadTime},
        {"peak_rss_mb", peakResidentMebibytes()},
    };
    if (options.profile)
        report["profile"] = profile(session, inputs, outputs, options.runs);
    if (options.json)
        printJson(report);
    else
        printText(report);
}

} // namespace onnxinfer::tools
