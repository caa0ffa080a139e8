// How each core operator becomes steps.
#pragma once

#include "accelerators/gpu/schedule.h"

namespace onnxinfer::gpu {

using Refusal = std::optional<std::string>;

/// A node that is being turned into steps.
struct Site {
    Schedule &schedule;
    const Graph &graph;
    const Node &node;
    /// Where each node so far lies.
    std::span<const View> values;
    /// Where the result would be best off, such as within a concatenation.
    std::function<View()> destination;

    const View &input(size_t number) const { return values[node.inputs[number]]; }
};

struct Kernel {
    std::string_view name;
    /// Why it does not take the node, beyond what refusal() finds for every operator.
    std::function<Refusal(const Graph &graph, const Node &node, const Target &target)> refusal;
    /// Returns where the result lies.
    std::function<View(const Site &site)> lower;
};

/// A kernel for `Operator`, and a function that tells which nodes are of it.
struct KernelEntry {
    bool (*matches)(const Node &node);
    Kernel kernel;
};
using KernelTable = std::vector<KernelEntry>;

template <typename Operator>
KernelEntry kernelFor(std::string_view name, View (*lower)(const Operator &, const Site &),
                      Refusal (*refuse)(const Operator &, const Graph &, const Node &,
                                        const Target &) = nullptr)
{
    return {[](const Node &node) { return node.as<Operator>() != nullptr; },
            {name,
             [refuse](const Graph &graph, const Node &node, const Target &target) {
                 return refuse ? refuse(*node.as<Operator>(), graph, node, target) : Refusal();
             },
             [lower](const Site &site) { return lower(*site.node.as<Operator>(), site); }}};
}

KernelTable attentionKernels();
KernelTable byteKernels();
KernelTable elementwiseKernels();
KernelTable layerKernels();
KernelTable lineKernels();
KernelTable movementKernels();
KernelTable resamplingKernels();

/// Null if there is none.
const Kernel *findKernel(const Node &node);
/// Why a computed node cannot run on the GPU.
Refusal refusal(const Graph &graph, const Node &node, const Target &target);

/// Of methods with ever more invocations, puts first the first that keeps the GPU busy, or else the
/// last.
void leadWithFirstBusy(std::vector<Method> &methods, const Target &target);

// What the kernels' own refusals share.
Refusal firstOf(std::initializer_list<Refusal> reasons);
Refusal refuseFunction(const ops::Unary &function);
Refusal refuseUnlessFloat(const Node &node);
Refusal refuseShape(const Shape &shape, const Target &target);
Refusal refuseTrips(int64_t trips);

struct Bounds {
    float lowest;
    float highest;
};
/// Those of a value of integers, if float32 is known to hold them all.
std::optional<Bounds> boundsOf(const Graph &graph, NodeId id);
std::optional<Bounds> boundsOf(DataType element);

} // namespace onnxinfer::gpu
