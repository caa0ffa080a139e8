#include "accelerators/gpu/kernel.h"

#include "engine/base/memory_quota.h"
#include "engine/ops/conv.h"
#include "engine/ops/selection.h"
#include "engine/ops/unary_kinds.h"

#include <fmt/core.h>

namespace onnxinfer::gpu {
namespace {

/// How far boundsOf() looks back, so that judging a graph takes time in proportion to it.
constexpr int kMostHops = 8;
/// For one tensor, whose shortest axes are left to the host if a shader cannot index them all.
constexpr int64_t kMostDispatches = 16;

Refusal refuseValue(const Graph &graph, NodeId id, const Target &target)
{
    const TensorType &type = graph[id].type;
    if (type.element != DataType::Float32 && type.element != DataType::Float16 &&
        !boundsOf(graph, id))
        return fmt::format("shaders compute in float32, which does not hold every {}",
                           toString(type.element));
    if (type.count() == 0)
        return "a tensor is empty";
    // An int64 takes the room of two floats, as an input or an output.
    const Refusal reason = refuseShape({int64_t(type.byteSize() / sizeof(float))}, target);
    return reason ? reason : refuseShape(type.shape, target);
}

} // namespace

const Kernel *findKernel(const Node &node)
{
    static const std::array tables{layerKernels(), elementwiseKernels(), movementKernels(),
                                   lineKernels(),  resamplingKernels(),  attentionKernels(),
                                   byteKernels()};
    for (const KernelTable &table : tables) {
        for (const auto &[matches, kernel] : table) {
            if (matches(node))
                return &kernel;
        }
    }
    return nullptr;
}

Refusal refusal(const Graph &graph, const Node &node, const Target &target)
{
    const Kernel *kernel = findKernel(node);
    if (!kernel)
        return fmt::format("there is no shader for {}", node.op.name());
    // Gather's indices become a table on the host.
    for (const NodeId input :
         std::span(node.inputs).first(node.as<ops::Gather>() ? 1 : node.inputs.size())) {
        if (Refusal reason = refuseValue(graph, input, target))
            return reason;
    }
    if (Refusal reason = refuseValue(graph, NodeId(&node - graph.nodes.data()), target))
        return reason;
    return kernel->refusal(graph, node, target);
}

void leadWithFirstBusy(std::vector<Method> &methods, const Target &target)
{
    const auto isBusy = [&](const Method &method) {
        return method.invocations >= target.busyInvocations;
    };
    std::ranges::rotate(methods, std::find_if(methods.begin(), methods.end() - 1, isBusy));
}

Refusal firstOf(std::initializer_list<Refusal> reasons)
{
    const auto *first = std::ranges::find_if(reasons, &Refusal::has_value);
    return first == reasons.end() ? std::nullopt : *first;
}

Refusal refuseFunction(const ops::Unary &function)
{
    if (ops::isTrigonometric(function))
        return fmt::format("Vulkan's {} is too imprecise", function.name());
    return std::nullopt;
}

Refusal refuseUnlessFloat(const Node &node)
{
    if (node.type.element != DataType::Float32)
        return fmt::format("shaders do no arithmetic in {}", toString(node.type.element));
    return std::nullopt;
}

Refusal refuseShape(const Shape &shape, const Target &target)
{
    Shape lengths = shape;
    std::ranges::sort(lengths);
    lengths.resize(std::max<int64_t>(std::ssize(lengths) - kShaderAxes, 0));
    if (elementCount(lengths) > kMostDispatches)
        return fmt::format("it has too much beyond the {} axes that a shader takes", kShaderAxes);
    if (vectorsIn(shape) > target.largestBlock / int64_t(kVector * sizeof(float)))
        return fmt::format("a tensor is past the {} MiB that shaders reach",
                           inMebibytes(target.largestBlock));
    return std::nullopt;
}

Refusal refuseTrips(int64_t trips)
{
    return trips > kMostTrips ? Refusal("each result has too many terms") : std::nullopt;
}

std::optional<Bounds> boundsOf(DataType element)
{
    switch (element) {
    case DataType::Bool: return Bounds{0, 1};
    case DataType::Int8: return Bounds{INT8_MIN, INT8_MAX};
    case DataType::UInt8: return Bounds{0, UINT8_MAX};
    case DataType::Int16: return Bounds{INT16_MIN, INT16_MAX};
    case DataType::UInt16: return Bounds{0, UINT16_MAX};
    default: return std::nullopt;
    }
}

std::optional<Bounds> boundsOf(const Graph &graph, NodeId id)
{
    for (int hops = 0; hops < kMostHops; ++hops, id = graph[id].inputs[0]) {
        const Node &node = graph[id];
        if (node.type.element != DataType::Int32 && node.type.element != DataType::Int64)
            return boundsOf(node.type.element);
        if (const auto *top = node.as<ops::TopK>()) {
            const auto last = float(graph[node.inputs[0]].type.shape[top->axis] - 1);
            return last < ops::kMostExactFloat ? std::optional(Bounds{0, last}) : std::nullopt;
        }
        if (!node.as<ops::Cast>() && !node.as<ops::Reshape>() && !node.as<ops::Transpose>() &&
            !node.as<ops::Slice>())
            break;
    }
    return std::nullopt;
}

} // namespace onnxinfer::gpu
