// Attention, in one step.
#include "accelerators/gpu/kernel.h"
#include "accelerators/gpu/shaders.h"
#include "engine/ops/matmul.h"

namespace onnxinfer::gpu {
namespace {

constexpr int64_t kFewestLanes = 4;
constexpr int64_t kMostLanes = 32;

/// As attention.comp names them.
struct AttentionSize {
    AttentionSize(const Shape &keys, const Shape &result)
        : keys(keys.back()), channels(keys[keys.size() - 2]),
          lanes(std::clamp<int64_t>(
              int64_t(std::bit_ceil(uint64_t(divideUp(result.back(), kVector)))), kFewestLanes,
              kMostLanes))
    {
    }

    int64_t mostSplits() const { return kLargestGroup / lanes; }
    int64_t blocks(int64_t splits) const { return divideUp(keys, kVector * lanes * splits); }
    int64_t trips(int64_t splits) const
    {
        return blocks(splits) * (divideUp(channels, kVector) + 2 * lanes) + 2 * kLargestGroup;
    }

    int64_t keys;
    int64_t channels;
    int64_t lanes;
};

/// The last two axes, and those of the batch that are longer than 1.
Axes axesToIndex(const Shape &result)
{
    Axes axes = identityPermutation(int(result.size()));
    std::erase_if(axes,
                  [&](int axis) { return axis + 2 < std::ssize(result) && result[axis] == 1; });
    return axes;
}

/// [batch..., rows, channels], packed, for a result of this shape.
View operandFor(Schedule &schedule, const View &operand, Shape result)
{
    std::ranges::copy(std::span(operand.shape).last(2), result.end() - 2);
    return schedule.packed(operand).broadcast(result).transposed(axesToIndex(result));
}

Refusal refuseAttention(const ops::Attention & /*op*/, const Graph &graph, const Node &node,
                        const Target &target)
{
    Shape keys = graph[node.inputs[1]].type.shape;
    const AttentionSize size(keys, node.type.shape);
    std::swap(keys.back(), keys[keys.size() - 2]);
    if (axesToIndex(node.type.shape).size() > kShaderAxes)
        return "its shader takes at most 6 axes";
    return firstOf({refuseUnlessFloat(node), refuseShape(keys, target),
                    refuseTrips(size.trips(size.mostSplits()))});
}

View lowerAttention(const ops::Attention & /*op*/, const Site &site)
{
    Schedule &schedule = site.schedule;
    const Shape &shape = site.node.type.shape;
    const AttentionSize size(site.input(1).shape, shape);
    Axes swapped = identityPermutation(site.node.type.rank());
    std::swap(swapped.back(), swapped[swapped.size() - 2]);

    View result = site.destination();
    const View indexed = result.transposed(axesToIndex(shape));
    Step step{indexed.shape,
              {indexed, operandFor(schedule, site.input(0), shape),
               operandFor(schedule, site.input(1).transposed(swapped), shape),
               operandFor(schedule, site.input(2), shape)}};
    Shape teams = shape;
    teams.back() = divideUp(shape.back(), kVector * size.lanes);
    teams[teams.size() - 2] = divideUp(shape[shape.size() - 2], kVector);
    for (int64_t splits = 1; splits <= size.mostSplits(); splits *= 2) {
        if (size.trips(splits) <= kMostTrips)
            step.methods.push_back(
                {shaders::kAttention,
                 ShaderConstants().add(size.keys, size.channels, size.lanes, splits),
                 elementCount(teams) * size.lanes * splits, kLargestGroup});
        if (size.blocks(splits) == 1)
            break;
    }
    leadWithFirstBusy(step.methods, schedule.target());
    schedule.add(std::move(step));
    return result;
}

} // namespace

KernelTable attentionKernels()
{
    return {kernelFor("attention", lowerAttention, refuseAttention)};
}

} // namespace onnxinfer::gpu
