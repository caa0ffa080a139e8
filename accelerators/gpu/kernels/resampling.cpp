// Operators that pick or blend elements at other places.
#include "accelerators/gpu/kernel.h"
#include "accelerators/gpu/shaders.h"
#include "engine/ops/conv.h"
#include "engine/ops/grid_sample.h"
#include "engine/ops/resize.h"

namespace onnxinfer::gpu {
namespace {

/// A table of taps for one axis. As it starts, it stands for no axis.
struct Resampling {
    int axis = -1;
    ops::Resize::Taps taps{.positions = {0}, .weights = {1}};

    int64_t length() const { return std::ssize(taps.positions) / taps.count; }
};

View tableOf(Schedule &schedule, const Resampling &resampling)
{
    const auto &[count, positions, weights] = resampling.taps;
    std::vector<float> entries;
    for (size_t i = 0; i < positions.size(); ++i)
        entries.insert(entries.end(), {float(positions[i]), float(weights[i])});
    return schedule.constant(Tensor::of({resampling.length(), count, 2}, entries));
}

void addResampling(Schedule &schedule, const View &source, const Resampling &rows,
                   const Resampling &columns, const View &result)
{
    Axes order;
    for (int axis = 0; axis < source.rank(); ++axis) {
        if (axis != rows.axis && axis != columns.axis && source.shape[axis] > 1)
            order.push_back(axis);
    }
    if (order.empty())
        order.push_back(-1);
    order.insert(order.end() - 1, {rows.axis, columns.axis});
    const View arranged = result.transposed(order);
    schedule.add(
        {arranged.shape,
         {arranged, source.transposed(order), tableOf(schedule, rows), tableOf(schedule, columns)},
         {{shaders::kResample, ShaderConstants().add(rows.taps.count, columns.taps.count)}}});
}

Refusal refuseResampling(const Shape &shape)
{
    if (shape.size() >= kShaderAxes)
        return "its shader takes at most 5 axes";
    if (std::ranges::any_of(shape, [](int64_t size) { return float(size) > ops::kMostExactFloat; }))
        return "an axis is too long for its shader";
    return std::nullopt;
}

Refusal refuseTable(int64_t taps, const Target &target)
{
    return refuseShape({2 * taps}, target);
}

Refusal refuseResize(const ops::Resize &op, const Graph &graph, const Node &node,
                     const Target &target)
{
    const Shape &from = graph[node.inputs[0]].type.shape;
    Shape largest = from;
    Shape taps;
    for (int axis = 0; axis < node.type.rank(); ++axis) {
        largest[axis] = std::max(from[axis], node.type.shape[axis]);
        taps.push_back(op.tapCount(axis, from[axis]));
        if (Refusal reason = refuseTable(node.type.shape[axis] * taps.back(), target))
            return reason;
    }
    if (Refusal reason = refuseResampling(largest))
        return reason;
    const Refusal reason = refuseShape(largest, target);
    return reason ? reason : refuseTrips(elementCount(taps));
}

View lowerResize(const ops::Resize &op, const Site &site)
{
    View value = site.input(0);
    std::vector<Resampling> changes;
    for (int axis = 0; axis < value.rank(); ++axis) {
        if (op.changes(axis, value.shape[axis]))
            changes.push_back({axis, op.taps(axis, value.shape[axis])});
    }
    if (changes.size() % 2 != 0)
        changes.emplace(changes.begin());

    for (size_t next = 0; next < changes.size(); next += 2) {
        Shape shape = value.shape;
        for (const Resampling &change : std::span(changes).subspan(next, 2)) {
            if (change.axis >= 0)
                shape[change.axis] = change.length();
        }
        const View result =
            next + 2 == changes.size() ? site.destination() : site.schedule.allocate(shape);
        addResampling(site.schedule, value, changes[next], changes[next + 1], result);
        value = result;
    }
    return value;
}

Refusal refuseGather(const ops::Gather &op, const Graph &graph, const Node &node,
                     const Target &target)
{
    const Shape &shape = graph[node.inputs[0]].type.shape;
    const Tensor *indices = graph[node.inputs[1]].constant();
    const auto isInside = [length = shape[op.axis]](int64_t index) {
        return index >= -length && index < length;
    };
    if (!indices || !std::ranges::all_of(indices->values<int64_t>(), isInside))
        return "a shader could not report an index that is out of range";
    const Refusal reason = refuseResampling(shape);
    return reason ? reason : refuseTable(indices->count(), target);
}

View lowerGather(const ops::Gather &op, const Site &site)
{
    const View &source = site.input(0);
    Resampling picks{op.axis, {}};
    for (const int64_t index : site.graph[site.node.inputs[1]].constant()->values<int64_t>()) {
        picks.taps.positions.push_back(ops::Gather::position(index, source.shape[op.axis]));
        picks.taps.weights.push_back(1);
    }
    if (picks.length() == 1)
        return site.schedule.reshaped(source.sliced(op.axis, picks.taps.positions[0], 1),
                                      site.node.type.shape);
    Shape shape = source.shape;
    shape[op.axis] = picks.length();
    const View result = site.schedule.allocate(shape);
    addResampling(site.schedule, source, {}, picks, result);
    return site.schedule.reshaped(result, site.node.type.shape);
}

Refusal refuseGridSample(const ops::GridSample &op, const Graph &graph, const Node &node,
                         const Target & /*target*/)
{
    const Shape &picture = graph[node.inputs[0]].type.shape;
    if (picture.size() != 4 || op.filter == ops::GridSample::Filter::Cubic ||
        op.padding == ops::GridSample::Padding::Reflection)
        return "its shader takes two axes, and neither a cubic filter nor reflection";
    const Refusal reason = refuseUnlessFloat(node);
    return reason ? reason : refuseResampling(picture);
}

View lowerGridSample(const ops::GridSample &op, const Site &site)
{
    const View &picture = site.input(0);
    const int64_t count = elementCount(site.input(1).shape) / 2 / picture.shape[0];
    const View places = site.schedule.reshaped(site.input(1), {picture.shape[0], count, 2});
    const View result = site.schedule.allocate({picture.shape[0], count, picture.shape[3]});
    const ShaderConstants settings = ShaderConstants().add(
        picture.shape[2], picture.shape[1], op.filter == ops::GridSample::Filter::Linear,
        op.padding == ops::GridSample::Padding::Border, op.coordinates);
    site.schedule.add({result.shape, {result, picture, places}, {{shaders::kGrid, settings}}});
    return site.schedule.reshaped(result, site.node.type.shape);
}

} // namespace

KernelTable resamplingKernels()
{
    return {
        kernelFor("resample", lowerResize, refuseResize),
        kernelFor("resample", lowerGather, refuseGather),
        kernelFor("grid", lowerGridSample, refuseGridSample),
    };
}

} // namespace onnxinfer::gpu
