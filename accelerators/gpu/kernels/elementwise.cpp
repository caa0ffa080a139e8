// Operators on corresponding elements.
#include "accelerators/gpu/kernel.h"
#include "engine/ops/binary.h"

#include <fmt/core.h>

namespace onnxinfer::gpu {
namespace {

template <typename Operation>
View mapInputs(const Site &site, Operation operation, const ops::Unary &function = {})
{
    std::vector<View> sources;
    sources.reserve(site.node.inputs.size());
    for (const NodeId input : site.node.inputs)
        sources.push_back(site.values[input]);
    View result = site.destination();
    site.schedule.map(operation, sources, result, function);
    return result;
}

Refusal refuseUnary(const ops::Unary &op, const Graph & /*graph*/, const Node &node,
                    const Target & /*target*/)
{
    const Refusal reason = refuseUnlessFloat(node);
    return reason ? reason : refuseFunction(op);
}

View lowerUnary(const ops::Unary &op, const Site &site)
{
    return mapInputs(site, Mapping::Copy, op);
}

Refusal refuseBinary(const ops::Binary &op, const Graph & /*graph*/, const Node &node,
                     const Target & /*target*/)
{
    using enum ops::Binary::Kind;
    if (op.kind == Modulo || op.kind == Remainder)
        return "Vulkan's remainders are too imprecise";
    return op.compares() || op.kind == Min || op.kind == Max ? std::nullopt
                                                             : refuseUnlessFloat(node);
}

View lowerBinary(const ops::Binary &op, const Site &site)
{
    return mapInputs(site, op.kind);
}

View lowerSelect(const ops::Select & /*op*/, const Site &site)
{
    return mapInputs(site, Mapping::Select);
}

Refusal refuseCast(const ops::Cast &op, const Graph &graph, const Node &node,
                   const Target & /*target*/)
{
    const auto from = boundsOf(graph, node.inputs[0]);
    const auto to = boundsOf(op.to);
    if (from && to && op.to != DataType::Bool &&
        (from->lowest < to->lowest || from->highest > to->highest))
        return fmt::format("a cast to {} may wrap around", toString(op.to));
    return std::nullopt;
}

View lowerCast(const ops::Cast &op, const Site &site)
{
    if (op.to == DataType::Bool)
        return mapInputs(site, Mapping::ToBool);
    if (op.to == DataType::Float16)
        return mapInputs(site, Mapping::ToHalf);
    const auto to = boundsOf(op.to);
    if (to && isFloat(site.graph[site.node.inputs[0]].type.element))
        return mapInputs(site, Mapping::ToWhole,
                         {ops::Unary::Kind::Clamp, to->lowest, to->highest});
    return site.input(0);
}

} // namespace

KernelTable elementwiseKernels()
{
    return {
        kernelFor("map", lowerUnary, refuseUnary),
        kernelFor("map", lowerBinary, refuseBinary),
        kernelFor("map", lowerSelect),
        kernelFor("map", lowerCast, refuseCast),
    };
}

} // namespace onnxinfer::gpu
