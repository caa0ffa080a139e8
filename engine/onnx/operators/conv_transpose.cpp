// Transposed convolution, as an ordinary one.
#include "engine/onnx/operators/operands.h"
#include "engine/onnx/operators/operators.h"
#include "engine/onnx/operators/windows.h"

namespace onnxinfer::importer {
namespace {

/// One spatial axis of a transposed convolution.
struct Upsampling {
    int64_t stride;
    int64_t dilation;
    /// How many input pixels reach one output pixel.
    int64_t taps;
    /// The part of the full result that is kept.
    ops::Slice::Range kept;
};

std::vector<Upsampling> readUpsampling(const NodeContext &node, const Shape &input,
                                       const Shape &kernel)
{
    const ops::Window window = readWindow(node, input, kernel);
    const size_t rank = window.size();
    const Shape extra = node.find<Shape>("output_padding").value_or(Shape(rank));
    const Shape wanted = node.find<Shape>("output_shape").value_or(Shape{});
    const std::string autoPad = node.find<std::string>("auto_pad").value_or("");
    const auto isLength = [](int64_t value) { return value >= 0 && value <= INT32_MAX; };
    require(extra.size() == rank && (wanted.empty() || wanted.size() >= rank) &&
                std::ranges::all_of(extra, isLength) && std::ranges::all_of(wanted, isLength),
            "its output_padding and output_shape need a length for each of {} axes", rank);

    std::vector<Upsampling> axes;
    for (size_t i = 0; i < rank; ++i) {
        const ops::WindowAxis &axis = window[i];
        const int64_t scaled = elementCount(Shape{input[i + 1], axis.stride});
        const int64_t full = scaled - axis.stride + axis.extent() + extra[i];
        ops::Slice::Range kept{axis.padBefore, full - axis.padBefore - axis.padAfter};
        if (!wanted.empty() || autoPad.starts_with("SAME")) {
            kept.length = wanted.empty() ? scaled : wanted[wanted.size() - rank + i];
            kept.start =
                (std::max<int64_t>(full - kept.length, 0) + (autoPad == "SAME_UPPER" ? 0 : 1)) / 2;
        }
        require(kept.length > 0, "its pads leave nothing of its output");
        axes.push_back(
            {axis.stride, axis.dilation, (axis.extent() + axis.stride - 1) / axis.stride, kept});
    }
    return axes;
}

/// [C, M / groups, kernel...] -> [groups x strides... x M / groups, taps..., C / groups].
NodeId weightsByPhase(GraphBuilder &graph, NodeId weights, int64_t groups,
                      std::span<const Upsampling> axes)
{
    const Shape stored = graph.shape(weights);
    const int rank = static_cast<int>(axes.size());
    Shape split{groups, stored[0] / groups, stored[1]};
    Shape result{groups * stored[1]};
    for (int i = 0; i < rank; ++i) {
        Shape shape = graph.shape(weights);
        Shape spaced = shape;
        spaced.insert(spaced.begin() + i + 3, 1);
        shape[i + 2] *= axes[i].dilation;
        const Expression dilated =
            withLength(graph, Expression(graph, weights).reshape(spaced), i + 3, axes[i].dilation);
        weights =
            withLength(graph, dilated.reshape(shape), i + 2, axes[i].taps * axes[i].stride).id();
        split.insert(split.end(), {axes[i].taps, axes[i].stride});
        result[0] *= axes[i].stride;
        result.push_back(axes[i].taps);
    }
    result.push_back(split[1]);

    ops::Slice mirrored = ops::Slice::whole(split);
    Axes order(split.size(), 0);
    order[rank + 1] = 2;
    order.back() = 1;
    for (int i = 0; i < rank; ++i) {
        mirrored.ranges[3 + 2 * i] = {axes[i].taps - 1, axes[i].taps, -1};
        order[1 + i] = 4 + 2 * i;
        order[rank + 2 + i] = 3 + 2 * i;
    }
    return graph.reshape(
        graph.transpose(graph.slice(graph.reshape(weights, split), mirrored), order), result);
}

/// An ordinary convolution gives each input pixel's block of output pixels as channels, which then
/// move into place. Unlike one over inserted zeros, it wastes no multiplications.
Outputs convTranspose(NodeContext &node)
{
    GraphBuilder &graph = node.graph;
    const NodeId x = toChannelsLast(graph, node.input(0));
    const Shape input = graph.shape(x);
    const Shape stored = graph.shape(node.input(1));
    const int64_t groups = node.integer("group", 1);
    require(stored.size() == input.size() && stored[0] == input.back() && groups > 0 &&
                groups <= stored[0] && stored[0] % groups == 0,
            "its input has {} channels, which do not fit its weights {} in {} groups", input.back(),
            toString(stored), groups);
    const auto axes = readUpsampling(node, input, Shape(stored.begin() + 2, stored.end()));
    const int rank = static_cast<int>(axes.size());
    const NodeId weights = weightsByPhase(graph, node.input(1), groups, axes);

    ops::Conv op{.groups = groups};
    Shape phases(2 * rank + 3, input[0]); // [N, blocks..., groups, strides..., M / groups]
    phases[rank + 1] = groups;
    phases.back() = stored[1];
    Axes order{0};
    Shape full{input[0]};
    for (int i = 0; i < rank; ++i) {
        const auto &[stride, dilation, taps, kept] = axes[i];
        const int64_t blocks =
            std::max((kept.start + kept.length + stride - 1) / stride, input[i + 1]);
        op.window.push_back(
            {.size = taps, .padBefore = taps - 1, .padAfter = blocks - input[i + 1]});
        phases[1 + i] = blocks;
        phases[rank + 2 + i] = stride;
        order.insert(order.end(), {1 + i, rank + 2 + i});
        full.push_back(blocks * stride);
    }
    order.insert(order.end(), {rank + 1, 2 * rank + 2});
    full.push_back(groups * stored[1]);

    const NodeId noBias = graph.constant(Tensor({graph.element(x), {graph.shape(weights)[0]}}));
    NodeId y = convolved(graph, {op, {graph, weights}, {graph, noBias}}, {graph, x}).id();
    y = graph.reshape(graph.transpose(graph.reshape(y, phases), order), full);
    for (int i = 0; i < rank; ++i)
        y = graph.slice(y, i + 1, axes[i].kept.start, axes[i].kept.length);
    if (node.hasInput(2))
        y = graph.binary(ops::Binary::Kind::Add, y, graph.reshape(node.input(2), {full.back()}));
    return toChannelsFirst(graph, y);
}

} // namespace

OperatorTable convTransposeOperators()
{
    return {{"ConvTranspose", convTranspose}};
}

} // namespace onnxinfer::importer
