// A partition whose weights and pipelines are on the GPU.
#pragma once

#include "accelerators/gpu/arrangement.h"
#include "accelerators/gpu/dispatch.h"
#include "accelerators/gpu/vulkan/commands.h"
#include "engine/runtime/accelerator.h"

namespace onnxinfer::gpu {

class Program final : public CompiledPartition {
public:
    /// Gives the number of each step's method. It may record() the steps with dispatches of its
    /// own.
    using Chooser = std::function<std::vector<size_t>(const Program &program)>;

    Program(std::shared_ptr<Context> context, const Graph &graph, const Target &target,
            const Chooser &choose);

    std::string_view kernelName(NodeId node) const override;
    std::unique_ptr<Executable> instantiate(int threads) const override;

    const std::shared_ptr<Context> &context() const { return context_; }
    const Graph &graph() const { return graph_; }
    const Schedule &schedule() const { return lowered_.schedule; }
    const std::vector<Step> &steps() const { return schedule().steps(); }
    /// The numbers of the steps, in the order in which they must be recorded.
    const std::vector<size_t> &order() const { return arrangement_.order; }
    const Dispatch &dispatch(size_t step) const { return dispatches_[step]; }

    /// Each run in flight has an arena of its own, for all but the constants.
    size_t arenaSize() const { return arrangement_.arenaSize; }
    Range input(size_t number, const Buffer &arena) const;
    Range output(size_t number, const Buffer &arena) const;
    void record(size_t step, const Dispatch &dispatch, const Buffer &arena,
                Commands &commands) const;

private:
    Range rangeOf(const View &dense, const Buffer &arena) const;
    std::shared_ptr<const Buffer> upload(const Arrangement::Constants &constants) const;
    std::shared_ptr<const Buffer> sharedWeights() const;

    std::shared_ptr<Context> context_;
    const Graph &graph_;
    Lowered lowered_;
    Arrangement arrangement_;
    std::shared_ptr<const Buffer> weights_;
    std::shared_ptr<const Buffer> otherConstants_;
    std::vector<Dispatch> dispatches_;          // By step.
    std::vector<std::string_view> kernelNames_; // By node.
};

} // namespace onnxinfer::gpu
