// Convolution, pooling and matrix products, which two shaders share.
#include "accelerators/gpu/kernels/lines.h"
#include "accelerators/gpu/kernels/tiling.h"
#include "accelerators/gpu/shaders.h"
#include "engine/ops/conv.h"
#include "engine/ops/matmul.h"
#include "engine/ops/pool.h"

namespace onnxinfer::gpu {
namespace {

constexpr size_t kSpatialAxes = 3;
constexpr int kGroupAxis = 4;
/// sliding.comp unrolls a run of pixels, and at most this wide a row of the window.
constexpr int64_t kRunPixels = 4;
constexpr int64_t kWidestUnrolledRow = 7;

enum class Sliding : uint8_t { Largest, Average, Weighted };

/// What layer.glsl takes. Pictures are [N, depth, height, width, group, channel].
struct Layer {
    View result;
    View source;
    std::optional<View> weights;
    std::optional<View> bias;
    std::optional<View> scales;
    std::optional<View> residual;
    ops::Window window = ops::Window(kSpatialAxes);
    ops::Unary activation;
    ops::Unary finalActivation;

    Step toStep(std::span<const uint32_t> shader) const
    {
        const bool isPadded = std::ranges::any_of(window, [](const ops::WindowAxis &axis) {
            return axis.padBefore != 0 || axis.padAfter != 0;
        });
        Settings settings;
        settings.add(activation, finalActivation, bias.has_value(), scales.has_value(),
                     residual.has_value(), isPadded);
        settings.add(source.shape[1], source.shape[2], source.shape[3]);
        using Axis = ops::WindowAxis;
        for (const auto field : {&Axis::size, &Axis::stride, &Axis::dilation, &Axis::padBefore})
            settings.add(window[0].*field, window[1].*field, window[2].*field);
        return {shader, result.shape, {result, source, weights, bias, scales, residual}, settings};
    }
};

ops::Window inThreeAxes(ops::Window window)
{
    window.insert(window.begin(), kSpatialAxes - window.size(), {});
    return window;
}

/// From [N, spatial..., C].
View asPicture(const View &view, int64_t groups)
{
    Shape shape = view.shape;
    shape.insert(shape.begin() + 1, kSpatialAxes + 2 - shape.size(), 1);
    shape.insert(shape.end() - 1, groups);
    shape.back() /= groups;
    return view.regrouped(shape);
}

void addProduct(Schedule &schedule, const Layer &layer)
{
    const Shape &shape = layer.result.shape;
    const ProductSize size{elementCount(std::span(shape).first(kGroupAxis)), shape[kGroupAxis],
                           shape.back(), layer.source.shape.back(),
                           elementCount(kernelShape(layer.window))};
    const Tiling tiling = chooseTiling(size, schedule.target());
    Step step = layer.toStep(shaders::kProduct);
    step.settings.add(size.channels, tiling.pixels, tiling.vectors, tiling.filterLanes,
                      tiling.splits);
    step.invocations = tiling.invocations;
    step.groupSize = tiling.splits > 1 ? kLargestGroup : kUsualGroup;
    schedule.add(std::move(step));
}

void addSliding(Schedule &schedule, const Layer &layer, Sliding kind)
{
    const ops::WindowAxis &row = layer.window.back();
    const bool sharesPixels =
        row.dilation == 1 && row.stride < row.size && row.size <= kWidestUnrolledRow;
    Shape runs = layer.result.shape;
    int64_t pixels = sharesPixels ? std::min(kRunPixels, runs[3]) : 1;
    while (pixels > 1 && vectorsIn(runs) / pixels < schedule.target().busyInvocations)
        pixels /= 2;
    runs[3] = divideUp(runs[3], pixels);

    Step step = layer.toStep(shaders::kSliding);
    step.settings.add(kind, pixels, sharesPixels ? row.size : 1);
    step.invocations = vectorsIn(runs);
    schedule.add(std::move(step));
}

Refusal refuseWindow(const ops::Window &window, const Node &node)
{
    if (window.size() > kSpatialAxes)
        return "its shader takes at most 3 spatial axes";
    const auto isVast = [](const ops::WindowAxis &axis) {
        return std::max({axis.extent(), axis.stride, axis.padBefore, axis.padAfter}) > INT16_MAX;
    };
    if (std::ranges::any_of(window, isVast))
        return "its window is too large for its shader";
    const Refusal reason = refuseUnlessFloat(node);
    return reason ? reason : refuseTrips(elementCount(kernelShape(window)));
}

Refusal refuseConv(const ops::Conv &op, const Graph &graph, const Node &node, const Target &target)
{
    const Shape &weights = graph[node.inputs[ops::Conv::Weights]].type.shape;
    const int64_t taps = elementCount(kernelShape(op.window));
    // Unless it is depthwise, each group's channels are padded to whole vectors.
    Shape source = graph[node.inputs[ops::Conv::Data]].type.shape;
    if (weights.back() > 1 || op.groups != weights[0])
        source = {elementCount(source) / weights.back(), weights.back()};
    for (const Refusal &reason :
         {refuseWindow(op.window, node), refuseFunction(op.activation),
          refuseFunction(op.finalActivation), refuseShape(source, target),
          refuseShape({taps, op.groups, weights.back(), weights[0] / op.groups}, target),
          refuseTrips(ProductSize{.channels = weights.back(), .taps = taps}.fewestTrips())}) {
        if (reason)
            return reason;
    }
    return std::nullopt;
}

View lowerConv(const ops::Conv &op, const Site &site)
{
    using enum ops::Conv::Operand;
    Schedule &schedule = site.schedule;
    const int64_t filters = site.node.type.shape.back();
    const int64_t channels = site.input(Weights).shape.back();
    const int64_t taps = elementCount(kernelShape(op.window));
    const bool isDepthwise = channels == 1 && op.groups == filters;
    const int64_t groups = isDepthwise ? 1 : op.groups;
    const auto byGroup = [&](const View &view) {
        return view.regrouped({groups, filters / groups});
    };
    // Scales go with whole numbers, whose sums must stay exact.
    const DataType stored =
        schedule.target().storesHalves && !op.scales ? DataType::Float16 : DataType::Float32;

    const View weights =
        schedule.reshaped(site.input(Weights), {groups, filters / groups, taps, channels});
    View result = site.destination();
    Layer layer{
        .result = asPicture(result, groups),
        .source = schedule.packed(asPicture(site.input(Data), groups), stored),
        .weights = schedule.packed(
            weights.transposed(isDepthwise ? Axes{2, 0, 1} : Axes{2, 0, 3, 1}), stored),
        .bias = byGroup(site.input(Bias)),
        .window = inThreeAxes(op.window),
        .activation = op.activation,
        .finalActivation = op.finalActivation,
    };
    if (op.scales)
        layer.scales = byGroup(schedule.constant(*op.scales));
    if (site.node.inputs.size() > Residual)
        layer.residual = asPicture(site.input(Residual), groups);

    if (isDepthwise)
        addSliding(schedule, layer, Sliding::Weighted);
    else
        addProduct(schedule, layer);
    return result;
}

Refusal refusePool(const ops::Pool &op, const Graph & /*graph*/, const Node &node,
                   const Target & /*target*/)
{
    return refuseWindow(op.window, node);
}

View lowerPool(const ops::Pool &op, const Site &site)
{
    View result = site.destination();
    addSliding(site.schedule,
               {.result = asPicture(result, 1),
                .source = site.schedule.packed(asPicture(site.input(0), 1)),
                .window = inThreeAxes(op.window)},
               op.kind == ops::Pool::Kind::Max ? Sliding::Largest : Sliding::Average);
    return result;
}

Shape productShape(Shape left, Shape right)
{
    const int64_t columns = right.back();
    left.back() = right.back() = right[right.size() - 2] = 1;
    Shape shape = broadcastShapes(left, right);
    shape.back() = columns;
    return shape;
}

/// The matrices of `operand`, as [batch, rows, columns], for a product of this shape.
View batchOf(Schedule &schedule, const View &operand, Shape product)
{
    const auto matrix = std::span(operand.shape).last(2);
    std::ranges::copy(matrix, product.end() - 2);
    const Shape flat{elementCount(product) / elementCount(matrix), matrix[0], matrix[1]};
    return schedule.packed(schedule.reshaped(schedule.packed(operand).broadcast(product), flat));
}

View multiply(Schedule &schedule, const View &left, const View &right)
{
    const Shape shape = productShape(left.shape, right.shape);
    const View rows = batchOf(schedule, left, shape);
    const View result = schedule.allocate({rows.shape[0], rows.shape[1], shape.back()});
    const Axes asGroups{-1, -1, -1, 1, 0, 2};
    addProduct(schedule, {.result = result.transposed(asGroups),
                          .source = rows.transposed(asGroups),
                          .weights = batchOf(schedule, right, shape)});
    return result.regrouped(shape);
}

Refusal refuseProduct(const Shape &left, const Shape &right, const Target &target)
{
    Shape shape = productShape(left, right);
    for (const Shape &operand : {shape, left, right}) {
        std::copy(operand.end() - 2, operand.end(), shape.end() - 2);
        if (Refusal reason = refuseShape(shape, target))
            return reason;
    }
    return refuseTrips(ProductSize{.channels = left.back(), .taps = 1}.fewestTrips());
}

Refusal refuseMatMul(const ops::MatMul & /*op*/, const Graph &graph, const Node &node,
                     const Target &target)
{
    const Refusal reason = refuseUnlessFloat(node);
    const auto types = graph.typesOf(node.inputs);
    return reason ? reason : refuseProduct(types[0].shape, types[1].shape, target);
}

View lowerMatMul(const ops::MatMul & /*op*/, const Site &site)
{
    return multiply(site.schedule, site.input(0), site.input(1));
}

Refusal refuseAttention(const ops::Attention & /*op*/, const Graph &graph, const Node &node,
                        const Target &target)
{
    const auto types = graph.typesOf(node.inputs);
    const Shape scores = productShape(types[0].shape, types[1].shape);
    for (const Refusal &reason :
         {refuseUnlessFloat(node), refuseProduct(types[0].shape, types[1].shape, target),
          refuseLines(scores, {types[0].rank() - 1}, target),
          refuseProduct(scores, types[2].shape, target)}) {
        if (reason)
            return reason;
    }
    return std::nullopt;
}

View lowerAttention(const ops::Attention & /*op*/, const Site &site)
{
    const View scores = multiply(site.schedule, site.input(0), site.input(1));
    const View shares = site.schedule.allocate(scores.shape);
    addSoftmax(site.schedule, scores, scores.rank() - 1, shares);
    return multiply(site.schedule, shares, site.input(2));
}

} // namespace

KernelTable layerKernels()
{
    return {
        kernelFor("tiled", lowerConv, refuseConv),
        kernelFor("sliding", lowerPool, refusePool),
        kernelFor("tiled", lowerMatMul, refuseMatMul),
        kernelFor("tiled", lowerAttention, refuseAttention),
    };
}

} // namespace onnxinfer::gpu
