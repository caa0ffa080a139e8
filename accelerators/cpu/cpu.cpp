#include "accelerators/cpu/cpu.h"

#include "accelerators/cpu/memory.h"
#include "accelerators/cpu/storage.h"
#include "accelerators/cpu/xnn.h"
#include "engine/base/error.h"

#include <chrono>

namespace onnxinfer::cpu {
namespace {

struct Program final : CompiledPartition {
    explicit Program(const Graph &partition) : graph(partition)
    {
        for (const Node &node : graph.nodes)
            kernels.push_back(node.isComputed() ? &chooseKernel(graph, node) : nullptr);
        storage = planStorage(graph, kernels);
    }

    std::string_view kernelName(NodeId node) const override
    {
        return storage.inPlace[node] ? "in place" : kernels[node]->name;
    }

    std::unique_ptr<Executable> instantiate(int threads) const override;

    Operand operand(NodeId id) const { return {graph[id].type, storage.locations[id].pitch}; }

    const Graph &graph;
    std::vector<const KernelDefinition *> kernels;
    Storage storage;
    mutable WeightsCache weights;
    mutable PackedWeights packed;
};

class Instance final : public Executable {
public:
    Instance(const Program &program, int threads)
        : program_(program), arena_(allocateBytes(program.storage.arenaSize)), scratch_(threads)
    {
        for (NodeId id = 0; id < program.graph.size(); ++id) {
            const Node &node = program.graph[id];
            if (!node.isComputed() || program.storage.inPlace[id])
                continue;
            KernelRequest request{program.graph,       node,    {},
                                  program.operand(id), threads, program.weights,
                                  program.packed,      scratch_};
            for (const NodeId input : node.inputs)
                request.inputs.push_back(program.operand(input));
            auto kernel =
                withContext(describe(node), [&] { return program.kernels[id]->create(request); });
            steps_.push_back({id, std::move(kernel)});
        }
    }

    void run(TensorList inputs, TensorList outputs, const RunContext &context) override
    {
        using Clock = std::chrono::steady_clock;
        for (const Step &step : steps_) {
            if (context.stop.stop_requested())
                return;
            const Node &node = program_.graph[step.node];
            addresses_.inputs.clear();
            for (const NodeId input : node.inputs)
                addresses_.inputs.push_back(address(input, inputs, outputs));
            addresses_.output = address(step.node, inputs, outputs);

            const auto start = context.profiler ? Clock::now() : Clock::time_point();
            step.kernel->run(addresses_, context.team);
            if (context.profiler) {
                const std::chrono::duration<double, std::milli> taken = Clock::now() - start;
                context.profiler(node, program_.kernelName(step.node), taken.count());
            }
        }
    }

private:
    struct Step {
        NodeId node;
        std::unique_ptr<Kernel> kernel;
    };

    std::byte *address(NodeId id, TensorList inputs, TensorList outputs) const
    {
        const Location &location = program_.storage.locations[id];
        switch (location.space) {
        case Location::Space::Arena: break;
        case Location::Space::Constant:
            return program_.graph[location.index].constant()->bytes() + location.offset;
        case Location::Space::Input: return inputs[location.index].bytes() + location.offset;
        case Location::Space::Output: return outputs[location.index].bytes() + location.offset;
        }
        return arena_.get() + location.offset;
    }

    const Program &program_;
    std::shared_ptr<std::byte> arena_;
    Scratch scratch_;
    std::vector<Step> steps_;
    Addresses addresses_;
};

std::unique_ptr<Executable> Program::instantiate(int threads) const
{
    return std::make_unique<Instance>(*this, threads);
}

class CpuAccelerator final : public Accelerator {
public:
    CpuAccelerator() { initialiseXnnpack(); }

    std::string_view device() const override { return "cpu"; }

    std::optional<std::string> refusal(const Graph & /*graph*/,
                                       const Node & /*node*/) const override
    {
        return std::nullopt;
    }

    std::unique_ptr<CompiledPartition> compile(const Graph &partition) const override
    {
        return std::make_unique<Program>(partition);
    }
};

} // namespace

std::shared_ptr<const Accelerator> createAccelerator()
{
    return std::make_shared<CpuAccelerator>();
}

} // namespace onnxinfer::cpu
