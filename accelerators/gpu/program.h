// A partition whose weights and pipelines are on the GPU.
#pragma once

#include "accelerators/gpu/lowering.h"
#include "accelerators/gpu/vulkan/commands.h"
#include "engine/runtime/accelerator.h"

namespace onnxinfer::gpu {

class Program final : public CompiledPartition {
public:
    Program(std::shared_ptr<Context> context, const Graph &graph, const Target &target);

    std::string_view kernelName(NodeId node) const override;
    std::unique_ptr<Executable> instantiate(int threads) const override;

    const std::shared_ptr<Context> &context() const { return context_; }
    const Graph &graph() const { return graph_; }
    const std::vector<Step> &steps() const { return lowered_.schedule.steps(); }

    /// Each run in flight has an arena of its own, for all but the constants.
    size_t arenaSize() const { return arenaSize_; }
    Range input(size_t number, const Buffer &arena) const;
    Range output(size_t number, const Buffer &arena) const;
    void record(size_t step, const Buffer &arena, Commands &commands) const;

private:
    Range rangeOf(const View &dense, const Buffer &arena) const;
    void placeBlocks();
    void compilePipelines();

    std::shared_ptr<Context> context_;
    const Graph &graph_;
    Lowered lowered_;
    std::vector<bool> hasSteps_; // By node.
    /// Of each block, in the arena or the constants.
    std::vector<size_t> offsets_;
    size_t arenaSize_ = 0;
    std::unique_ptr<Buffer> constants_;
    std::vector<Pipeline> pipelines_; // By step.
};

} // namespace onnxinfer::gpu
