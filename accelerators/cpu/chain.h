// Layers that run together, a band of rows at a time, so that what one makes is still in the cache
// when the next reads it. This is what fuses a depthwise convolution with the pointwise ones around
// it, and any of them with a pool that follows.
#pragma once

#include "accelerators/cpu/kernel.h"
#include "engine/ops/window.h"

namespace onnxinfer::cpu {

/// For each node, the last of the chain that it may be part of, or else itself. `kernels` is null
/// for a node that is not computed.
std::vector<NodeId> findChains(const Graph &graph,
                               std::span<const KernelDefinition *const> kernels);

class Chain {
public:
    struct Link {
        const Node *node;
        const RowKernel *kernel;
        /// Only the last one's is ever whole in memory.
        Operand output;
    };

    /// Each thread must compute again the rows that it shares with its neighbour.
    static bool pays(const Node &last, int threads);

    Chain(std::vector<Link> links, int threads);

    /// With each link's addresses.
    void run(std::span<const Addresses> at, Team &team);

private:
    /// One thread's view of one link's output.
    struct Band {
        Tensor memory;
        Range held{};
        Range fresh{};
        Addresses at;
    };

    int64_t height(size_t link) const { return links_[link].node->type.shape[1]; }
    int64_t rowBytes(size_t link) const;
    const ops::WindowAxis &window(size_t link) const;
    /// For each link, the most rows that so many of the last one's need.
    std::vector<int64_t> rowsBehind(int64_t rows) const;
    void advance(std::span<Band> bands, Range rows, int slot) const;

    std::vector<Link> links_;
    int64_t step_ = 1;
    /// For each thread.
    std::vector<std::vector<Band>> bands_;
};

} // namespace onnxinfer::cpu
