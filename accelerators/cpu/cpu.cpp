#include "accelerators/cpu/cpu.h"

#include "accelerators/cpu/chain.h"
#include "accelerators/cpu/conv/loops.h"
#include "accelerators/cpu/keeping/keeping.h"
#include "accelerators/cpu/xnn.h"

#include <chrono>

namespace onnxinfer::cpu {
namespace {

struct Compiled final : CompiledPartition {
    Compiled(const Graph &partition, const Narrowing &narrowing)
        : program(partition, narrowing), chainEnds(findChains(partition, program.kernels)),
          storage(planStorage(program.stored(), program.kernels, chainEnds))
    {
    }

    std::string_view kernelName(NodeId node) const override
    {
        return storage.inPlace[node] ? "in place" : program.kernels[node]->name;
    }

    std::unique_ptr<Executable> instantiate(int threads) const override;

    Keeping foreseeKeeping(const PictureInput &picture) const override
    {
        return cpu::foreseeKeeping(program, picture);
    }

    std::unique_ptr<KeepingExecutable> instantiateKeeping(const PictureInput &picture,
                                                          int threads) const override
    {
        return createKeeping(program, picture, threads);
    }

    Program program;
    std::vector<NodeId> chainEnds;
    Storage storage;
};

class Instance final : public Executable {
public:
    Instance(const Compiled &compiled, int threads)
        : compiled_(compiled), graph_(compiled.program.graph),
          workspace_(compiled.program, compiled.storage, threads)
    {
        for (NodeId id = 0; id < graph_.size(); ++id) {
            if (!workspace_.isStep(id))
                continue;
            const Node &node = graph_[id];
            steps_.push_back({id, workspace_.createKernel(id)});
            if (compiled.chainEnds[id] == id && node.type.rank() == 4 && Chain::pays(node, threads))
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
            for (size_t i = 0; i < steps.size(); ++i)
                workspace_.locate(steps[i].node, inputs, outputs, addresses_[i]);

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
        while (first != steps_.begin() && compiled_.chainEnds[(first - 1)->node] == end)
            --first;
        if (first->node == end)
            return;
        std::vector<Chain::Link> links;
        for (const Step &step : std::span(first, steps_.end()))
            links.push_back({&graph_[step.node], static_cast<const RowKernel *>(step.kernel.get()),
                             workspace_.operand(step.node)});
        first->links = links.size();
        first->chain = std::make_unique<Chain>(std::move(links), threads);
    }

    void report(std::span<const Step> steps, std::chrono::duration<double, std::milli> taken,
                const Profiler &profiler) const
    {
        for (const Step &step : steps.first(steps.size() - 1))
            profiler(graph_[step.node], "with next", 0);
        const NodeId last = steps.back().node;
        profiler(graph_[last], compiled_.kernelName(last), taken.count());
    }

    const Compiled &compiled_;
    const Graph &graph_;
    Workspace workspace_;
    std::vector<Step> steps_;
    std::vector<Addresses> addresses_;
};

std::unique_ptr<Executable> Compiled::instantiate(int threads) const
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
        return std::make_unique<Compiled>(partition, narrowing_);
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
