// What benchmarks/compare needs of the engine that the command does not offer:
//
//     probe run FOLDER THREADS MODEL [INPUT...]
//     probe gpu FOLDER fp32|fp16 MODEL [INPUT...]
//     probe streams FOLDER fp32|fp16 STREAMS FRAMES MODEL [INPUT...]
//     probe worker FOLDER RUNTIME MODEL [INPUT...]
//     probe reference FOLDER MODEL [INPUT...]
//     probe convert FOLDER NV12 SIZE planar|interleaved
//
// Each writes its outputs to FOLDER and prints a line. It then stays, to be timed between the
// peers' turns: for every count that it reads, it prints the milliseconds of so many more runs.
#include "accelerators/cpu/cpu.h"
#include "accelerators/gpu/gpu.h"
#include "accelerators/npu/npu.h"
#include "accelerators/npu/shared_memory.h"
#include "engine/base/error.h"
#include "engine/runtime/guard.h"
#include "engine/runtime/runner.h"
#include "engine/runtime/thread_pool.h"
#include "engine/vision/convert/converter.h"
#include "tools/tensor_files.h"

#include <chrono>
#include <future>
#include <iostream>

namespace {

using namespace onnxinfer;
using Arguments = std::span<char *const>;

/// Runs every node on its reference kernel.
class ReferencePartition final : public CompiledPartition, public Executable {
public:
    explicit ReferencePartition(const Graph &graph) : graph_(graph) {}

    std::string_view kernelName(NodeId /*node*/) const override { return "reference"; }

    std::unique_ptr<Executable> instantiate(int /*threads*/) const override
    {
        return std::make_unique<ReferencePartition>(graph_);
    }

    void run(TensorList inputs, TensorList outputs, const RunContext & /*context*/) override
    {
        std::vector<Tensor> values(graph_.size());
        for (size_t i = 0; i < inputs.size(); ++i)
            values[graph_.inputs[i]] = inputs[i];
        for (NodeId id = 0; id < graph_.size(); ++id) {
            const Node &node = graph_[id];
            if (node.as<ops::Input>())
                continue;
            std::vector<Tensor> operands(node.inputs.size());
            std::ranges::transform(node.inputs, operands.begin(),
                                   [&](NodeId input) { return values[input]; });
            values[id] = Tensor(node.type);
            node.op.evaluate(operands, values[id]);
        }
        for (size_t i = 0; i < outputs.size(); ++i) {
            std::copy_n(values[graph_.outputs[i]].bytes(), outputs[i].byteSize(),
                        outputs[i].bytes());
        }
    }

private:
    const Graph &graph_;
};

class ReferenceAccelerator final : public Accelerator {
public:
    std::string_view device() const override { return "reference"; }

    std::optional<std::string> refusal(const Graph & /*graph*/,
                                       const Node & /*node*/) const override
    {
        return std::nullopt;
    }

    std::unique_ptr<CompiledPartition> compile(const Graph &partition) const override
    {
        return std::make_unique<ReferencePartition>(partition);
    }
};

void serve(const std::filesystem::path &folder, TensorList outputs,
           const std::function<void()> &again)
{
    for (size_t i = 0; i < outputs.size(); ++i) {
        tools::writeTensorFile(folder / fmt::format("output_{}", i), tools::TensorFormat::Npy,
                               outputs[i], "");
    }
    std::cout << "ready\n" << std::flush;
    for (std::string line; std::getline(std::cin, line);) {
        // All runs of a turn come in one request, so that no reader wakes between them.
        std::string times;
        for (int runs = std::stoi(line); runs > 0; --runs) {
            const auto start = std::chrono::steady_clock::now();
            again();
            const std::chrono::duration<double, std::milli> time =
                std::chrono::steady_clock::now() - start;
            times += fmt::format("{} ", time.count());
        }
        std::cout << times << '\n' << std::flush;
    }
}

/// As tensorconvert would give it.
Tensor inSharedMemory(const Tensor &tensor)
{
    const auto memory = std::make_shared<const npu::SharedMemory>(tensor.byteSize());
    std::copy_n(tensor.bytes(), tensor.byteSize(), memory->bytes().begin());
    return Tensor::onDevice(tensor.type(), std::make_shared<npu::SharedBytes>(memory, 0));
}

void serveModel(const char *folder, Arguments files, const Backend &backend)
{
    std::vector<Tensor> inputs;
    for (const char *file : files.subspan(1))
        inputs.push_back(tools::readTensorFile(file));
    if (backend.accelerators[0]->domain() == npu::sharedDomain())
        std::ranges::transform(inputs, inputs.begin(), inSharedMemory);
    Job job(std::make_shared<OnnxModel>(files[0]), typesOf(inputs), Layout::Model, backend);
    const std::vector<Tensor> outputs = job.run(inputs).value_or(std::vector<Tensor>());
    serve(folder, outputs, [&] {
        if (job.dependsOnData())
            job.run(inputs);
        else
            job.runInto(inputs, outputs);
    });
}

/// A run is that many frames in each of that many streams, side by side.
void serveStreams(const char *folder, int streams, int frames, Arguments files,
                  const Accelerators &accelerators)
{
    std::vector<Tensor> inputs;
    std::ranges::transform(files.subspan(1), std::back_inserter(inputs), tools::readTensorFile);
    const Runner first(std::make_shared<OnnxModel>(files[0]), accelerators, 1);
    std::vector<Runner> runners;
    std::generate_n(std::back_inserter(runners), streams, [&] { return first.sibling(); });
    const auto runAll = [&] {
        std::vector<std::future<void>> running;
        running.reserve(runners.size());
        for (Runner &runner : runners) {
            running.push_back(
                std::async(std::launch::async, [&, &job = runner.jobFor(typesOf(inputs))] {
                    for (int frame = 0; frame < frames; ++frame)
                        job.run(inputs);
                }));
        }
        std::ranges::for_each(running, &std::future<void>::get);
    };
    serve(folder, {}, runAll);
}

Accelerators gpuThenCpu(std::string_view precision)
{
    return {gpu::createAccelerator({.storesHalves = precision == "fp16"}),
            cpu::createAccelerator()};
}

void serveConverter(const char *folder, const Tensor &nv12, int size, bool interleaved)
{
    const int width = static_cast<int>(nv12.shape()[1]);
    const int height = static_cast<int>(nv12.shape()[0] * 2 / 3);
    const uint8_t *luma = nv12.values<uint8_t>().data();
    const uint8_t *chroma = luma + static_cast<ptrdiff_t>(width) * height;
    const vision::Frame frame{
        .width = width,
        .height = height,
        .model = vision::ColorModel::Yuv,
        .components = {{{luma, width}, {chroma, width, 2, 1, 1}, {chroma + 1, width, 2, 1, 1}}},
        .fullRange = false};
    const Tensor output(
        {DataType::Float32, interleaved ? Shape{size, size, 3} : Shape{3, size, size}});
    vision::Converter converter;
    const auto convert = [&] {
        converter.convert(frame, {0, 0, width, height}, vision::Orientation::Identity,
                          {.fit = vision::Fit::Stretch},
                          {.width = size, .height = size, .interleaved = interleaved},
                          output.bytes());
    };
    convert();
    serve(folder, {&output, 1}, convert);
}

void dispatch(Arguments words)
{
    const std::string_view verb = words.empty() ? "" : words[0];
    const auto pool = ThreadPool::shared();
    if (verb == "run" && words.size() >= 4) {
        const int threads = std::stoi(words[2]);
        require(pool->resolve(threads) == threads, "there are too few cores for {} threads",
                threads);
        serveModel(words[1], words.subspan(3), {{cpu::createAccelerator()}, pool, threads});
    } else if (verb == "gpu" && words.size() >= 4) {
        serveModel(words[1], words.subspan(3), {gpuThenCpu(words[2]), pool});
    } else if (verb == "streams" && words.size() >= 6) {
        serveStreams(words[1], std::stoi(words[3]), std::stoi(words[4]), words.subspan(5),
                     gpuThenCpu(words[2]));
    } else if (verb == "worker" && words.size() >= 4) {
        const auto onCpu = cpu::createAccelerator();
        const auto device =
            guarded(npu::createAccelerator(
                        {.provider = "ort-cpu", .runtimeLibrary = words[2], .threads = 1}),
                    onCpu, std::make_shared<Fallback>("npu", false));
        serveModel(words[1], words.subspan(3), {{device, onCpu}, pool, 1});
    } else if (verb == "reference" && words.size() >= 3) {
        const auto unchanged = [](Graph graph) { return graph; };
        serveModel(words[1], words.subspan(2),
                   {{std::make_shared<ReferenceAccelerator>()}, pool, 1, unchanged});
    } else {
        require(verb == "convert" && words.size() == 5, "this is for benchmarks/compare to run");
        serveConverter(words[1], tools::readTensorFile(words[2]), std::stoi(words[3]),
                       std::string_view(words[4]) == "interleaved");
    }
}

} // namespace

int main(int argc, char **argv)
{
    try {
        dispatch({argv + 1, argv + argc});
        return 0;
    } catch (const std::exception &error) {
        std::fprintf(stderr, "onnxinfer: %s\n", error.what());
        return 1;
    }
}
