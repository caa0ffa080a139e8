#include "engine/onnx/operators/integer_layers.h"

#include "engine/graph/sole_float.h"
#include "engine/onnx/operators/windows.h"
#include "engine/ops/bounds.h"
#include "engine/ops/integer_conv.h"
#include "engine/ops/picking.h"

#include <limits>

namespace onnxinfer::importer {
namespace {

/// Between the same step as int8 and as uint8.
constexpr int kSignShift = 128;

bool holdsBytes(const TensorType &type)
{
    return (type.element == DataType::Int8 || type.element == DataType::UInt8) && type.count() > 0;
}

/// A finite constant of one number or a list of `count`, as `count` numbers.
std::optional<std::vector<double>> numbersOf(const GraphBuilder &graph, std::optional<NodeId> id,
                                             int64_t count)
{
    if (!id)
        return std::vector<double>(count);
    const auto value = graph.value(*id);
    if (!value || (value->count() != 1 && (value->rank() != 1 || value->count() != count)))
        return std::nullopt;
    std::vector<double> numbers = value->toVector<double>();
    numbers.resize(count, double{numbers[0]});
    const bool finite = std::ranges::all_of(numbers, [](double x) { return std::isfinite(x); });
    return finite ? std::optional(numbers) : std::nullopt;
}

struct StepsAndZeros {
    std::vector<double> scales;
    std::vector<double> zeros;
};

/// For each position on `axis`, or for the whole tensor.
std::optional<StepsAndZeros> codingsOf(const GraphBuilder &graph, const QuantisedValue &value,
                                       std::optional<int> axis)
{
    const TensorType &type = graph[value.integers].type;
    if (!holdsBytes(type) || graph.element(value.scale) != DataType::Float32 ||
        (value.zeroPoint && graph.element(*value.zeroPoint) != type.element))
        return std::nullopt;
    const int64_t length = axis ? type.shape[*axis] : 1;
    const bool varies = axis && (value.axis == *axis || value.axis + type.rank() == *axis);
    auto scales = numbersOf(graph, value.scale, varies ? length : 1);
    auto zeros = numbersOf(graph, value.zeroPoint, varies ? length : 1);
    if (!scales || !zeros)
        return std::nullopt;
    scales->resize(length, double{scales->front()});
    zeros->resize(length, double{zeros->front()});
    return StepsAndZeros{std::move(*scales), std::move(*zeros)};
}

/// The nearest whole number of steps joins the sum, and what is left is added after scaling.
void splitRealBias(ops::IntegerConv &op, std::span<const double> bias)
{
    const double room = std::numeric_limits<int32_t>::max() - 255.0 * 255 * double(op.depth());
    for (size_t m = 0; m < bias.size(); ++m) {
        const float scale = op.scales.values<float>()[m];
        const double nearest = std::rint(bias[m] / scale);
        const double steps = std::abs(nearest) <= room ? nearest : 0;
        op.bias.values<int32_t>()[m] = static_cast<int32_t>(steps);
        op.offsets.values<float>()[m] =
            static_cast<float>(bias[m] - static_cast<float>(steps * scale));
    }
}

/// All but the window and the weights, whose filters lie on `filterAxis`. Where each filter reads
/// one channel, those may differ in their scales.
std::optional<ops::IntegerConv> withoutWeights(const GraphBuilder &graph, const IntegerLayer &layer,
                                               int filterAxis,
                                               std::optional<int> channelAxis = std::nullopt)
{
    const auto data = codingsOf(graph, layer.data, channelAxis);
    auto weights = codingsOf(graph, layer.weights, filterAxis);
    if (!data || !weights || !graph.value(layer.weights.integers) ||
        std::ranges::min(data->zeros) != std::ranges::max(data->zeros))
        return std::nullopt;
    const Shape filters{std::ssize(weights->scales)};
    const bool weightsSigned = graph.element(layer.weights.integers) == DataType::Int8;
    for (int64_t m = 0; m < filters[0]; ++m) {
        weights->scales[m] *= data->scales[m * std::ssize(data->scales) / filters[0]];
        weights->zeros[m] -= weightsSigned ? 0 : kSignShift;
    }
    const bool dataSigned = graph.element(layer.data.integers) == DataType::Int8;
    return ops::IntegerConv{
        .zero = static_cast<uint8_t>(data->zeros[0] + (dataSigned ? kSignShift : 0)),
        .weightZeros = Tensor::of(filters, weights->zeros).as(DataType::Int8),
        .bias = Tensor({DataType::Int32, filters}),
        .scales = Tensor::of(filters, weights->scales).as(DataType::Float32),
        .offsets = Tensor({DataType::Float32, filters}),
    };
}

Tensor asSignedBytes(const Tensor &bytes)
{
    if (bytes.element() == DataType::Int8)
        return bytes;
    Tensor shifted({DataType::Int8, bytes.shape()});
    std::ranges::transform(bytes.values<uint8_t>(), shifted.values<int8_t>().begin(),
                           [](uint8_t byte) { return static_cast<int8_t>(byte - kSignShift); });
    return shifted;
}

/// `x` and `weights` are the layer's, channels last.
std::optional<Expression> completed(GraphBuilder &graph, ops::IntegerConv op,
                                    const IntegerLayer &layer, Expression x, Expression weights)
{
    // No sum of so many products leaves 32 bits.
    constexpr int64_t mostDepth = 1 << 15;
    const Shape filters = op.bias.shape();
    const auto known = graph.value(weights.id());
    const auto bias = numbersOf(graph, layer.bias, filters[0]);
    if (!known || known->count() > mostDepth * filters[0] || !bias ||
        (layer.bias && graph.shape(*layer.bias) != filters))
        return std::nullopt;

    op.weights = asSignedBytes(*known);
    if (layer.bias && graph.element(*layer.bias) == DataType::Int32)
        op.bias = Tensor::of(filters, *bias).as(DataType::Int32);
    else
        splitRealBias(op, *bias);
    if (x.element() == DataType::Int8)
        x = (x.cast(DataType::Float32) + kSignShift).cast(DataType::UInt8);
    return Expression(graph, graph.add(std::move(op), {x.id()}));
}

Tensor dividedBy(const Tensor &numbers, float step)
{
    Tensor quotients(numbers.type());
    std::ranges::transform(numbers.values<float>(), quotients.values<float>().begin(),
                           [&](float x) { return x / step; });
    return quotients;
}

std::optional<NodeId> rescaledLayer(const NodeContext &reader, NodeId id, float step, int reach)
{
    if (reader.runtime.shared.contains(id))
        return std::nullopt;
    GraphBuilder &graph = reader.graph;
    const Node node = graph[id];
    if (const auto *conv = node.as<ops::IntegerConv>()) {
        ops::IntegerConv op = *conv;
        op.scales = dividedBy(op.scales, step);
        op.offsets = dividedBy(op.offsets, step);
        graph.absorbOrigins(id);
        return graph.add(std::move(op), node.inputs);
    }
    const auto bounds = ops::boundsOf(graph, id);
    if (reach == 0 || !(bounds || node.as<ops::Transpose>() || node.as<ops::Reshape>()))
        return std::nullopt;
    const auto input = rescaledLayer(reader, node.inputs[0], step, reach - 1);
    if (!input)
        return std::nullopt;
    if (!bounds)
        return graph.add(node.op, {*input});
    graph.absorbOrigins(id);
    return graph.unary({ops::Unary::Kind::Clamp, bounds->lowest / step, bounds->highest / step},
                       *input);
}

/// Finds the pair that a value's elements come from, by way of nodes that only pick among them.
class PairFinder {
public:
    explicit PairFinder(const NodeContext &node)
        : graph_(node.graph), known_(node.runtime.dequantised)
    {
    }

    std::optional<QuantisedValue> behind(NodeId id)
    {
        if (const auto found = known_.find(id); found != known_.end())
            return codingsOf(graph_, found->second, std::nullopt) ? std::optional(found->second)
                                                                  : std::nullopt;
        const Node &node = graph_[id];
        if (--visitsLeft_ < 0 || !(ops::picksElements(node) || padsWithZeros(node)))
            return std::nullopt;
        const auto first = behind(node.inputs[0]);
        const auto agrees = [&](NodeId part) {
            const auto other = behind(part);
            return other && codingOf(*other) == codingOf(*first);
        };
        return first && (!node.as<ops::Concat>() ||
                         std::ranges::all_of(std::span(node.inputs).subspan(1), agrees))
                   ? first
                   : std::nullopt;
    }

    /// The scale, the zero point and the integers' type of what behind() gave.
    std::tuple<float, float, DataType> codingOf(const QuantisedValue &value) const
    {
        const auto number = [&](NodeId id) { return graph_[id].constant()->toVector<float>()[0]; };
        return {number(value.scale), value.zeroPoint ? number(*value.zeroPoint) : 0,
                graph_.element(value.integers)};
    }

private:
    bool padsWithZeros(const Node &node) const
    {
        return node.as<ops::Pad>() && soleFloatOf(graph_[node.inputs[1]]) == 0;
    }

    const GraphBuilder &graph_;
    const std::unordered_map<NodeId, QuantisedValue> &known_;
    /// A graph of joins can have far more paths than nodes.
    int visitsLeft_ = 256;
};

/// Some quantisers put one pair before a Split or a Concat, and none after it. Rounding again with
/// the same scale changes nothing, and the passes then move the bytes instead of the floats.
std::optional<QuantisedValue> quantisedData(const NodeContext &node)
{
    const auto &known = node.runtime.dequantised;
    if (const auto found = known.find(node.input(0)); found != known.end())
        return found->second;
    PairFinder finder(node);
    std::optional<QuantisedValue> value = finder.behind(node.input(0));
    if (!value)
        return std::nullopt;
    const auto [scale, zero, element] = finder.codingOf(*value);
    if (scale < 0x1p-100f || scale > 0x1p100f)
        return std::nullopt;
    const float lowest = (element == DataType::Int8 ? -kSignShift : 0) - zero;
    const ops::Unary toSteps{ops::Unary::Kind::Quantise, lowest, lowest + ops::kByteValues - 1,
                             scale};
    value->integers = (node.operand().map(toSteps) + zero).cast(element).id();
    return value;
}

} // namespace

QuantisedValue quantisedOperand(const NodeContext &node, size_t first, int64_t axis)
{
    return {node.input(first), node.input(first + 1),
            node.hasInput(first + 2) ? std::optional(node.input(first + 2)) : std::nullopt, axis};
}

std::optional<Expression> dequantisedLayer(const NodeContext &node,
                                           decltype(integerConvolution) &lower)
{
    const auto &known = node.runtime.dequantised;
    const auto weights = known.find(node.unsettledInput(1));
    if (weights == known.end() ||
        (node.hasInput(2) && node.operand(2).element() != DataType::Float32))
        return std::nullopt;
    const auto data = quantisedData(node);
    if (!data)
        return std::nullopt;
    return lower(node, {*data, weights->second,
                        node.hasInput(2) ? std::optional(node.input(2)) : std::nullopt});
}

std::optional<Expression> integerConvolution(const NodeContext &node, const IntegerLayer &layer)
{
    GraphBuilder &graph = node.graph;
    const int rank = graph.rank(layer.data.integers);
    if (rank < 3 || rank > 4 || graph.rank(layer.weights.integers) != rank)
        return std::nullopt;
    const bool readsOneChannel = graph.shape(layer.weights.integers)[1] == 1;
    auto op = withoutWeights(graph, layer, 0, readsOneChannel ? std::optional(1) : std::nullopt);
    if (!op)
        return std::nullopt;
    const Expression x(graph, toChannelsLast(graph, layer.data.integers));
    const Convolution convolution =
        readConvolution(node.withInputs({x, {graph, layer.weights.integers}}), x, 2);
    op->window = convolution.op.window;
    op->groups = convolution.op.groups;
    const auto y = completed(graph, std::move(*op), layer, x, convolution.weights);
    return y ? std::optional(Expression(graph, toChannelsFirst(graph, y->id()))) : std::nullopt;
}

std::optional<Expression> integerMatrixProduct(const NodeContext &node, const IntegerLayer &layer)
{
    const Expression x(node.graph, layer.data.integers);
    const Expression matrix(node.graph, layer.weights.integers);
    const int filterAxis = node.flag("transB") ? 0 : 1;
    if (node.flag("transA") || node.real("alpha", 1) != 1 || node.real("beta", 1) != 1 ||
        x.rank() < 2 || matrix.rank() != 2 || matrix.shape()[1 - filterAxis] != x.shape().back())
        return std::nullopt;
    auto op = withoutWeights(node.graph, layer, filterAxis);
    if (!op)
        return std::nullopt;
    op->window.resize(x.rank() - 2);
    Shape filters(x.rank(), 1);
    filters.front() = matrix.shape()[filterAxis];
    filters.back() = x.shape().back();
    return completed(node.graph, std::move(*op), layer, x,
                     matrix.transpose({filterAxis, 1 - filterAxis}).reshape(filters));
}

std::optional<Expression> layerInSteps(const NodeContext &node, Expression x, float step)
{
    // A change of layout, and the two bounds of a Clip.
    constexpr int reach = 4;
    const auto id =
        step > 0 && std::isnormal(step) ? rescaledLayer(node, x.id(), step, reach) : std::nullopt;
    return id ? std::optional(Expression(node.graph, *id)) : std::nullopt;
}

} // namespace onnxinfer::importer
