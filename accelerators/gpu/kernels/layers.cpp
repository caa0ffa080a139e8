// Convolution, pooling and matrix products, whose shaders share their operands.
#include "accelerators/gpu/kernels/bytes.h"
#include "accelerators/gpu/kernels/product.h"
#include "accelerators/gpu/shaders.h"
#include "engine/ops/conv.h"
#include "engine/ops/integer_conv.h"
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
    /// Whether the source is rounded to float16 as it is read, if it is not stored so.
    bool readsHalves = false;
    /// The bytes that stand for zero: taken from the source, and added to the result.
    int sourceZero = 0;
    int resultZero = 0;

    Step toStep(std::vector<Method> methods) const
    {
        return {
            result.shape, {result, source, weights, bias, scales, residual}, std::move(methods)};
    }

    ShaderConstants settings() const
    {
        const bool isPadded = std::ranges::any_of(window, [](const ops::WindowAxis &axis) {
            return axis.padBefore != 0 || axis.padAfter != 0;
        });
        ShaderConstants settings;
        settings.add(activation, finalActivation, bias.has_value(), scales.has_value(),
                     residual.has_value(), isPadded);
        for (size_t axis = 1; axis <= kSpatialAxes; ++axis)
            settings.add(ShaderConstants::Length{source.shape[axis]});
        using Axis = ops::WindowAxis;
        for (const auto field : {&Axis::size, &Axis::stride, &Axis::dilation, &Axis::padBefore})
            settings.add(window[0].*field, window[1].*field, window[2].*field);
        return settings.add(readsHalves, sourceZero, resultZero);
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

/// Whether each of a packed view's rows begins at a multiple of kOctet.
bool beginsAtOctets(const View &view)
{
    Strides steps = repeating(view.shape, view.strides);
    steps.back() = view.offset;
    return std::ranges::all_of(steps, [](int64_t step) { return step % kOctet == 0; });
}

/// Of weights [group, filter, tap, channel]. With fewer channels than a colour picture, their
/// octets would be mostly padding.
bool suitsMatrices(const Schedule &schedule, const View &weights)
{
    Shape padded = weights.shape;
    padded[1] = divideUp(padded[1], kVector) * kVector;
    padded[3] = divideUp(padded[3], kOctet) * kOctet;
    return schedule.target().matrices && schedule.isConstant(weights) && weights.shape[3] >= 3 &&
           !refuseShape(padded, schedule.target());
}

/// From such weights to the layout that product.comp describes.
View inOctets(Schedule &schedule, View weights)
{
    Shape shape = weights.shape;
    shape[3] = divideUp(shape[3], kOctet) * kOctet;
    const Shape octets{shape[0], shape[1], shape[2] * shape[3] / kOctet, kOctet};
    if (shape != weights.shape || !weights.reshaped(octets)) {
        const View padded = schedule.allocate(shape, DataType::Float16);
        schedule.fill(padded.sliced(3, 0, weights.shape[3]), weights);
        weights = padded;
    }
    View result = schedule.allocate(
        {octets[0], octets[2], divideUp(octets[1], kVector) * kVector, kOctet}, DataType::Float16);
    schedule.fill(result.sliced(2, 0, octets[1]),
                  weights.regrouped(octets).transposed({0, 2, 1, 3}));
    return result;
}

/// Pixels that need no neighbours can be one long row, whose places take no division to find.
Layer inOneRow(const Layer &layer)
{
    const auto isPoint = [](const ops::WindowAxis &axis) {
        return axis.size == 1 && axis.stride == 1 && axis.padBefore == 0 && axis.padAfter == 0;
    };
    if (!std::ranges::all_of(layer.window, isPoint))
        return layer;
    const auto flatten = [](View &picture) {
        const Shape &shape = picture.shape;
        const std::optional<View> row =
            picture.reshaped({1, 1, 1, elementCount(std::span(shape).first(kGroupAxis)),
                              shape[kGroupAxis], shape.back()});
        picture = row.value_or(picture);
        return row.has_value();
    };
    Layer flat = layer;
    const bool isFlat =
        flatten(flat.result) && flatten(flat.source) && (!flat.residual || flatten(*flat.residual));
    return isFlat ? flat : layer;
}

void addProduct(Schedule &schedule, const Layer &layer, bool weightsAreInOctets = false)
{
    const Shape &shape = layer.result.shape;
    const auto isHalves = [&](const std::optional<View> &view) {
        return view && schedule.blocks()[view->block].element == DataType::Float16;
    };
    const Product product{.pixels = elementCount(std::span(shape).first(kGroupAxis)),
                          .groups = shape[kGroupAxis],
                          .filters = shape.back(),
                          .channels = layer.source.shape.back(),
                          .taps = elementCount(kernelShape(layer.window)),
                          .weightsAreInOctets = weightsAreInOctets,
                          .sourceBeginsAtOctets = beginsAtOctets(layer.source),
                          .isAllHalves = !layer.scales && isHalves(layer.source) &&
                                         isHalves(layer.weights) && isHalves(layer.result)};
    schedule.add(layer.toStep(methodsFor(product, layer.settings(), schedule.target())));
}

void addSliding(Schedule &schedule, const Layer &layer, Sliding kind)
{
    const ops::WindowAxis &row = layer.window.back();
    const bool sharesPixels =
        row.dilation == 1 && row.stride < row.size && row.size <= kWidestUnrolledRow;
    const Shape &shape = layer.result.shape;
    std::vector<Method> methods;
    for (int64_t pixels = sharesPixels ? std::min(kRunPixels, shape[3]) : 1; pixels > 0;
         pixels /= 2) {
        Shape runs = shape;
        runs[3] = divideUp(runs[3], pixels);
        methods.push_back({shaders::kSliding,
                           layer.settings().add(kind, pixels, sharesPixels ? row.size : 1),
                           vectorsIn(runs)});
    }
    leadWithFirstBusy(methods, schedule.target());
    addWideGroups(methods, schedule.target());
    schedule.add(layer.toStep(std::move(methods)));
}

Refusal refuseWindow(const ops::Window &window)
{
    if (window.size() > kSpatialAxes)
        return "its shader takes at most 3 spatial axes";
    const auto isVast = [](const ops::WindowAxis &axis) {
        return std::max({axis.extent(), axis.stride, axis.padBefore, axis.padAfter}) > INT16_MAX;
    };
    if (std::ranges::any_of(window, isVast))
        return "its window is too large for its shader";
    return refuseTrips(elementCount(kernelShape(window)));
}

Refusal refuseFilters(const ops::Window &window, int64_t groups, Shape source, const Shape &weights,
                      const Target &target)
{
    const int64_t taps = elementCount(kernelShape(window));
    // Unless it is depthwise, each group's channels are padded to whole vectors.
    if (weights.back() > 1 || groups != weights[0])
        source = {elementCount(source) / weights.back(), weights.back()};
    return firstOf({refuseWindow(window), refuseShape(source, target),
                    refuseShape({taps, groups, weights.back(), weights[0] / groups}, target),
                    refuseTrips(fewestTrips(weights.back(), taps))});
}

/// The layer's views are as ops::Conv has its operands. Its source and weights are read as
/// `stored`.
void addConvolution(Schedule &schedule, Layer layer, const View &weights, int64_t groups,
                    DataType stored)
{
    const int64_t filters = weights.shape[0];
    const int64_t channels = weights.shape.back();
    const bool isDepthwise = channels == 1 && groups == filters;
    groups = isDepthwise ? 1 : groups;

    layer.result = asPicture(layer.result, groups);
    layer.source = schedule.packed(asPicture(layer.source, groups), stored);
    const View byFilter = schedule.reshaped(
        weights, {groups, filters / groups, elementCount(kernelShape(layer.window)), channels});
    const bool isInOctets = stored == DataType::Float16 && suitsMatrices(schedule, byFilter);
    layer.weights =
        isInOctets
            ? inOctets(schedule, byFilter)
            : schedule.packed(byFilter.transposed(isDepthwise ? Axes{2, 0, 1} : Axes{2, 0, 3, 1}),
                              stored);
    for (std::optional<View> *ofFilters : {&layer.bias, &layer.scales}) {
        if (*ofFilters)
            *ofFilters = (*ofFilters)->regrouped({groups, filters / groups});
    }
    if (layer.residual)
        layer.residual = asPicture(*layer.residual, groups);
    layer.window = inThreeAxes(layer.window);
    layer.readsHalves = stored == DataType::Float16;

    if (isDepthwise)
        addSliding(schedule, layer, Sliding::Weighted);
    else
        addProduct(schedule, inOneRow(layer), isInOctets);
}

Refusal refuseConv(const ops::Conv &op, const Graph &graph, const Node &node, const Target &target)
{
    return firstOf(
        {refuseUnlessFloat(node), refuseFunction(op.activation), refuseFunction(op.finalActivation),
         refuseFilters(op.window, op.groups, graph[node.inputs[ops::Conv::Data]].type.shape,
                       graph[node.inputs[ops::Conv::Weights]].type.shape, target)});
}

View lowerConv(const ops::Conv &op, const Site &site)
{
    using enum ops::Conv::Operand;
    Layer layer{.result = site.destination(),
                .source = site.input(Data),
                .bias = site.input(Bias),
                .window = op.window,
                .activation = op.activation,
                .finalActivation = op.finalActivation};
    if (op.scales)
        layer.scales = site.schedule.constant(*op.scales);
    if (site.node.inputs.size() > Residual)
        layer.residual = site.input(Residual);
    // Scales go with whole numbers, whose sums must stay exact.
    const bool readsHalves = site.schedule.target().storesHalves && !op.scales;
    addConvolution(site.schedule, layer, site.input(Weights), op.groups,
                   readsHalves ? DataType::Float16 : DataType::Float32);
    return layer.result;
}

Refusal refuseIntegerConv(const ops::IntegerConv &op, const Graph &graph, const Node &node,
                          const Target &target)
{
    return firstOf({refuseFunction(op.activation),
                    refuseFilters(op.window, op.groups, graph[node.inputs[0]].type.shape,
                                  op.weights.shape(), target)});
}

Tensor centredWeights(const ops::IntegerConv &op)
{
    const Tensor weights = op.weights.as(DataType::Float32);
    for (int64_t start = 0; const int8_t zero : op.weightZeros.values<int8_t>()) {
        for (float &weight : weights.values<float>().subspan(start, op.depth()))
            weight -= zero;
        start += op.depth();
    }
    return weights.as(DataType::Float16);
}

/// Float16 holds every byte and every difference of two, and float32 their sums up to 2^24. So this
/// is an ordinary convolution.
View lowerIntegerConv(const ops::IntegerConv &op, const Site &site)
{
    Schedule &schedule = site.schedule;
    const View weights =
        schedule.weights({DataType::Float16, op.weights.shape()},
                         [op] { return centredWeights(op); }, {op.weights, op.weightZeros});

    const Shape &shape = site.node.type.shape;
    Axes lastOnly(shape.size(), -1);
    lastOnly.back() = 0;
    View unlooked = op.table ? schedule.allocate(shape, DataType::Float16) : site.destination();
    const bool roundsAtOnce =
        op.rounding && op.activation.isIdentity() && !op.residual && !op.rescaling;
    const bool goesOn = op.residual || (op.rounding && !roundsAtOnce);
    const Layer layer{.result = goesOn ? schedule.allocate(shape) : unlooked,
                      .source = site.input(0),
                      .bias = schedule.constant(op.bias.as(DataType::Float32)),
                      .scales = schedule.constant(op.scales),
                      // A residual is what is added after the scales.
                      .residual =
                          schedule.constant(op.offsets).transposed(lastOnly).broadcast(shape),
                      .window = op.window,
                      .finalActivation = roundsAtOnce ? stepsOf(*op.rounding) : op.activation,
                      .sourceZero = op.zero,
                      .resultZero = roundsAtOnce ? op.rounding->zero : 0};
    addConvolution(schedule, layer, weights, op.groups, DataType::Float16);
    View numbers = layer.result;
    for (int64_t row = 0; op.rescaling && row < 2; ++row) {
        const View terms =
            schedule.constant(*op.rescaling).sliced(0, row, 1).regrouped({shape.back()});
        const View next = schedule.allocate(shape);
        schedule.map(row == 0 ? ops::Binary::Kind::Mul : ops::Binary::Kind::Add,
                     {numbers, terms.transposed(lastOnly)}, next);
        numbers = next;
    }
    if (op.residual)
        addSum(schedule, numbers, site.input(1), *op.residual, op.rounding, unlooked);
    else if (op.rounding && !roundsAtOnce)
        addRounding(schedule, numbers, *op.rounding, unlooked);
    if (!op.table)
        return unlooked;
    View result = site.destination();
    addLookup(schedule, unlooked, *op.table, result);
    return result;
}

View pooled(const ops::Pool &op, const View &source, const Site &site)
{
    View result = site.destination();
    addSliding(site.schedule,
               {.result = asPicture(result, 1),
                .source = site.schedule.packed(asPicture(source, 1)),
                .window = inThreeAxes(op.window)},
               op.kind == ops::Pool::Kind::Max ? Sliding::Largest : Sliding::Average);
    return result;
}

Refusal refusePool(const ops::Pool &op, const Graph & /*graph*/, const Node &node,
                   const Target & /*target*/)
{
    const bool picksBytes = op.kind == ops::Pool::Kind::Max && op.alwaysMeetsInput() &&
                            node.type.element == DataType::UInt8;
    return firstOf({refuseWindow(op.window), picksBytes ? Refusal() : refuseUnlessFloat(node)});
}

View lowerPool(const ops::Pool &op, const Site &site)
{
    return pooled(op, site.input(0), site);
}

Refusal refuseByteMean(const ops::ByteMean &op, const Graph & /*graph*/, const Node & /*node*/,
                       const Target & /*target*/)
{
    return refuseWindow(op.window);
}

View lowerByteMean(const ops::ByteMean &op, const Site &site)
{
    const View numbers = site.schedule.allocate(site.input(0).shape);
    addDecoding(site.schedule, site.input(0), op.coding, numbers);
    return pooled(op.pool(), numbers, site);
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
    return refuseTrips(fewestTrips(left.back(), 1));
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

} // namespace

KernelTable layerKernels()
{
    return {
        kernelFor("tiled", lowerConv, refuseConv),
        kernelFor("tiled", lowerIntegerConv, refuseIntegerConv),
        kernelFor("sliding", lowerPool, refusePool),
        kernelFor("sliding", lowerByteMean, refuseByteMean),
        kernelFor("tiled", lowerMatMul, refuseMatMul),
    };
}

} // namespace onnxinfer::gpu
