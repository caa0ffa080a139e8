// Reductions, softmax and the place of an extreme: steps along the lines of a view.
#include "accelerators/gpu/kernel.h"
#include "accelerators/gpu/shaders.h"
#include "engine/ops/reduce.h"
#include "engine/ops/selection.h"

#include <set>

namespace onnxinfer::gpu {
namespace {

/// The kinds of lines.comp besides those of Reduce::Kind.
enum class Line : uint8_t { Softmax = 5, ArgMin, ArgMax };

/// A softmax reads its line this often.
constexpr int64_t kMostPasses = 3;
/// Rounding errors grow with the terms that one invocation adds up.
constexpr int64_t kAccurateTerms = 512;
/// With fewer for each invocation, sharing a line seldom saves what it costs.
constexpr int64_t kFewestTerms = 4;

int splitsFor(int64_t length, int64_t vectors, int64_t busyInvocations, int64_t fewestTerms)
{
    int splits = 1;
    while (splits < kLargestGroup && length / splits >= 2 * fewestTerms &&
           (vectors * splits < busyInvocations || length / splits > kAccurateTerms))
        splits *= 2;
    return splits;
}

/// `result` has the rank of `source`.
template <typename Kind>
void addLines(Schedule &schedule, Kind kind, const View &source, Axes axes, const View &result,
              bool prefersLast = false)
{
    std::ranges::sort(axes);
    Axes order = axes;
    Shape shape{1};
    for (int axis = 0; axis < source.rank(); ++axis) {
        if (std::ranges::binary_search(axes, axis)) {
            shape[0] *= source.shape[axis];
        } else {
            order.push_back(axis);
            shape.push_back(source.shape[axis]);
        }
    }
    const int64_t length = shape[0];
    const View lines = schedule.reshaped(source.transposed(order), shape);
    shape[0] = elementCount(result.shape) / (elementCount(shape) / length);
    std::array views{result.transposed(order).regrouped(shape), lines};

    coalesce(views, 1);
    Axes spread = identityPermutation(views[0].rank());
    spread.insert(spread.begin() + 1, kShaderAxes - spread.size(), -1);
    for (View &view : views)
        view = view.transposed(spread);
    shape = views[0].shape;
    shape[0] = 1;

    Step step{shape, {views.begin(), views.end()}};
    const int64_t busy = schedule.target().busyInvocations;
    std::set<int> tried;
    for (const auto &[invocations, terms] : {std::pair{busy, kFewestTerms},
                                             {busy * 8, kFewestTerms},
                                             {busy * 8, 1},
                                             {busy / 8, kFewestTerms}}) {
        const int splits = splitsFor(length, vectorsIn(shape), invocations, terms);
        if (tried.insert(splits).second)
            step.methods.push_back(
                {shaders::kLines, ShaderConstants().add(kind, length, splits, prefersLast),
                 vectorsIn(shape) * splits, splits > 1 ? kLargestGroup : kUsualGroup});
    }
    schedule.add(std::move(step));
}

Refusal refuseLines(const Shape &shape, const Axes &axes, const Target &target)
{
    if (std::ssize(shape) - std::ranges::count(shape, 1) >= kShaderAxes)
        return "its shader takes at most 5 axes";
    const Refusal reason = refuseShape(shape, target);
    return reason ? reason
                  : refuseTrips(kMostPasses * elementCount(permuted(shape, axes)) / kLargestGroup);
}

Refusal refuseReduce(const ops::Reduce &op, const Graph &graph, const Node &node,
                     const Target &target)
{
    using enum ops::Reduce::Kind;
    if (Refusal reason = refuseUnlessFloat(node); reason && op.kind != Min && op.kind != Max)
        return reason;
    return refuseLines(graph[node.inputs[0]].type.shape, op.axes, target);
}

View lowerReduce(const ops::Reduce &op, const Site &site)
{
    View result = site.destination();
    addLines(site.schedule, op.kind, site.input(0), op.axes, result);
    return result;
}

Refusal refuseSoftmax(const ops::Softmax &op, const Graph & /*graph*/, const Node &node,
                      const Target &target)
{
    const Refusal reason = refuseUnlessFloat(node);
    return reason ? reason : refuseLines(node.type.shape, {op.axis}, target);
}

View lowerSoftmax(const ops::Softmax &op, const Site &site)
{
    View result = site.destination();
    addLines(site.schedule, Line::Softmax, site.input(0), {op.axis}, result);
    return result;
}

Refusal refuseTopK(const ops::TopK &op, const Graph &graph, const Node &node, const Target &target)
{
    if (op.count > 1)
        return "there is no shader that sorts";
    return refuseLines(graph[node.inputs[0]].type.shape, {op.axis}, target);
}

View lowerTopK(const ops::TopK &op, const Site &site)
{
    View result = site.destination();
    addLines(site.schedule, op.largest ? Line::ArgMax : Line::ArgMin, site.input(0), {op.axis},
             result, op.prefersLast);
    return result;
}

} // namespace

KernelTable lineKernels()
{
    return {
        kernelFor("lines", lowerReduce, refuseReduce),
        kernelFor("lines", lowerSoftmax, refuseSoftmax),
        kernelFor("lines", lowerTopK, refuseTopK),
    };
}

} // namespace onnxinfer::gpu
