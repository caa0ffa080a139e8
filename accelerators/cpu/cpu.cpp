#include "accelerators/cpu/cpu.h"

#include "accelerators/cpu/chain.h"
#include "accelerators/cpu/conv/loops.h"
#include "accelerators/cpu/memory.h"
#include "accelerators/cpu/storage.h"
#include "accelerators/cpu/xnn.h"
#include "engine/base/error.h"
#include "engine/passes/storage.h"

#include <chrono>

namespace onnxinfer::cpu {
namespace {

struct Narrowing {
    Factors factors = Factors::Float32;
    /// Null if none is.
    NodeFilter chosen;
};

struct Program final : CompiledPartition {
    Program(const Graph &partition, const Narrowing &narrowing)
        : graph(partition), narrow(narrowing.factors), packed(partition)
    {
        for (const Node &node : graph.nodes) {
            const KernelDefinition *kernel =
                narrowing.chosen ? chooseNarrowKernel(graph, node) : nullptr;
            if (!kernel || !narrowing.chosen(node))
                kernel = node.isComputed() ? &chooseKernel(graph, node) : nullptr;
            kernels.push_back(kernel);
        }
        if (narrowing.chosen)
            narrowed = withNarrowValues();
        chainEnds = findChains(graph, kernels);
        storage = planStorage(stored(), kernels, chainEnds);
    }

    Graph withNarrowValues() const
    {
        const std::vector<bool> isNarrow = passes::chooseNarrowValues(
            graph, {[&](NodeId id) { return kernels[id] && kernels[id]->readsNarrow; },
                    [&](NodeId id) { return kernels[id] && kernels[id]->writesNarrow; }});
        Graph result = graph;
        for (NodeId id = 0; id < graph.size(); ++id) {
            if (isNarrow[id])
                result.nodes[id].type.element = Operand::kNarrowBits;
        }
        return result;
    }

    /// The graph with its values' types as they lie in memory.
    const Graph &stored() const { return narrowed ? *narrowed : graph; }

    std::string_view kernelName(NodeId node) const override
    {
        return storage.inPlace[node] ? "in place" : kernels[node]->name;
    }

    std::unique_ptr<Executable> instantiate(int threads) const override;

    Operand operand(NodeId id) const { return {stored()[id].type, storage.locations[id].pitch}; }

    const Graph &graph;
    Factors narrow;
    std::optional<Graph> narrowed;
    std::vector<const KernelDefinition *> kernels;
    std::vector<NodeId> chainEnds;
    Storage storage;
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
            KernelRequest request{program.graph, node,           {},       program.operand(id),
                                  threads,       program.packed, scratch_, program.narrow};
            for (const NodeId input : node.inputs)
                request.inputs.push_back(program.operand(input));
            auto kernel =
                withContext(describe(node), [&] { return program.kernels[id]->create(request); });
            steps_.push_back({id, std::move(kernel)});
            if (program.chainEnds[id] == id && node.type.rank() == 4 && Chain::pays(node, threads))
                chainLastSteps(threads);
        }
    }

    void run(TensorList inputs, TensorList outputs, const RunContext &context) override
    {
        using Clock = std::chrono::steady_clock;
        for (size_t first = 0; first < steps_.size() && !context.stop.stop_requested();) {
            const auto steps = std::span(steps_).subspan(first, steps_[first].links);
            first += steps.size();
            addresses_.resize(std::max(addresses_.size(), steps.size()));
            for (size_t i = 0; i < steps.size(); ++i) {
                addresses_[i].inputs.clear();
                for (const NodeId input : program_.graph[steps[i].node].inputs)
                    addresses_[i].inputs.push_back(address(input, inputs, outputs));
                addresses_[i].output = address(steps[i].node, inputs, outputs);
            }

            const auto start = context.profiler ? Clock::now() : Clock::time_point();
            if (steps[0].chain)
                steps[0].chain->run(addresses_, context.team);
            else
                steps[0].kernel->run(addresses_[0], context.team);
            if (context.profiler)
                report(steps, Clock::now() - start, context.profiler);
        }
    }

private:
    struct Step {
        NodeId node;
        std::unique_ptr<Kernel> kernel;
        /// On the first of several steps that run together.
        std::unique_ptr<Chain> chain;
        size_t links = 1;
    };

    void chainLastSteps(int threads)
    {
        const NodeId end = steps_.back().node;
        auto first = steps_.end() - 1;
        while (first != steps_.begin() && program_.chainEnds[(first - 1)->node] == end)
            --first;
        if (first->node == end)
            return;
        std::vector<Chain::Link> links;
        for (const Step &step : std::span(first, steps_.end()))
            links.push_back({&program_.graph[step.node],
                             static_cast<const RowKernel *>(step.kernel.get()),
                             program_.operand(step.node)});
        first->links = links.size();
        first->chain = std::make_unique<Chain>(std::move(links), threads);
    }

    void report(std::span<const Step> steps, std::chrono::duration<double, std::milli> taken,
                const Profiler &profiler) const
    {
        for (const Step &step : steps.first(steps.size() - 1))
            profiler(program_.graph[step.node], "with next", 0);
        const NodeId last = steps.back().node;
        profiler(program_.graph[last], program_.kernelName(last), taken.count());
    }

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
    std::vector<Addresses> addresses_;
};

std::unique_ptr<Executable> Program::instantiate(int threads) const
{
    return std::make_unique<Instance>(*this, threads);
}

class CpuAccelerator final : public Accelerator {
public:
    explicit CpuAccelerator(Narrowing narrowing) : narrowing_(std::move(narrowing))
    {
        initialiseXnnpack();
    }

    std::string_view device() const override { return "cpu"; }
    Traits traits() const override { return {.takesTransformerSteps = true}; }

    std::optional<std::string> refusal(const Graph & /*graph*/,
                                       const Node & /*node*/) const override
    {
        return std::nullopt;
    }

    std::unique_ptr<CompiledPartition> compile(const Graph &partition) const override
    {
        return std::make_unique<Program>(partition, narrowing_);
    }

private:
    Narrowing narrowing_;
};

} // namespace

std::shared_ptr<const Accelerator> createAccelerator()
{
    return std::make_shared<CpuAccelerator>(Narrowing());
}

std::shared_ptr<const Accelerator> createNarrowAccelerator(Factors factors, NodeFilter chosen)
{
    if (factors == Factors::Float32 || convVectorShape(factors).lanes == 0)
        return createAccelerator();
    return std::make_shared<CpuAccelerator>(Narrowing{factors, std::move(chosen)});
}

} // namespace onnxinfer::cpu
