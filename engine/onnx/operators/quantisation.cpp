// Between real numbers and the integers that stand for them.
#include "engine/onnx/operators/quantisation.h"

#include "engine/graph/sole_float.h"
#include "engine/onnx/operators/integer_layers.h"
#include "engine/onnx/operators/operands.h"
#include "engine/onnx/operators/windows.h"
#include "engine/onnx/tensor_proto.h"

#include <limits>

namespace onnxinfer::importer {
namespace {

/// The rounding and saturation of a quantised type.
ops::Unary saturationTo(DataType type)
{
    return visitType(type, [&]<typename T>(T) -> ops::Unary {
        if constexpr (std::is_integral_v<T> && !std::is_same_v<T, bool> && sizeof(T) <= 4)
            return {ops::Unary::Kind::Quantise, float(std::numeric_limits<T>::lowest()),
                    float(std::numeric_limits<T>::max()), 1};
        else
            fail("it cannot quantise to {}", toString(type));
    });
}

bool isKnownZero(const GraphBuilder &graph, Expression x)
{
    const Tensor *value = graph[x.id()].constant();
    return value && std::ranges::count(value->values<float>(), 0.0f) == value->count();
}

/// As spreadAlong(), but also for a node that has a scale or zero point for each block.
Expression scaleOrZeroPoint(const NodeContext &node, size_t index, const Shape &data, int64_t axis)
{
    const Expression values = floatOperand(node, index);
    const int64_t block = node.integer("block_size", 0);
    require(block >= 0, "its block_size {} is negative", block);
    if (block == 0 || values.count() == 1)
        return spreadAlong(values, data, axis);

    const int at = normaliseAxis(axis, static_cast<int>(data.size()));
    Shape blocks = data;
    blocks[at] = data[at] / block + (data[at] % block != 0 ? 1 : 0);
    require(values.shape() == blocks,
            "its scales or zero points are {}, but {} in blocks of {} on axis {} needs {}",
            toString(values.shape()), toString(data), block, at, toString(blocks));
    const Expression blockLength(node.graph, node.graph.constant(Tensor::of<int64_t>({}, {block})));
    return values.gather(at, countTo(node.graph, data[at]) / blockLength);
}

std::optional<DataType> typeAttribute(const NodeContext &node, std::string_view name)
{
    const int64_t code = node.integer(name, 0);
    if (code == 0)
        return std::nullopt;
    return withContext(fmt::format("its {}", name), [&] { return dataTypeFromOnnx(code); });
}

Expression roundedToPrecision(Expression x, DataType precision)
{
    require(isFloat(precision), "it cannot scale in {}", toString(precision));
    return x.cast(precision).cast(computedAs(precision));
}

Outputs quantizeLinear(NodeContext &node)
{
    const int64_t axis = node.integer("axis", 1);
    const std::optional<DataType> type = typeAttribute(node, "output_dtype");
    if (type && node.hasInput(2))
        require(node.operand(2).element() == *type, "its output_dtype is {}, but its zero point {}",
                toString(*type), toString(node.operand(2).element()));

    Expression x = floatOperand(node, 0);
    Expression scale = scaleOrZeroPoint(node, 1, x.shape(), axis);
    if (const auto precision = typeAttribute(node, "precision");
        precision && precision != DataType::Float32) {
        x = roundedToPrecision(node.operand(), *precision) / roundedToPrecision(scale, *precision);
        x = roundedToPrecision(x, *precision).map(ops::Unary::Kind::Round).cast(DataType::Float32);
        scale = x.number(1);
    }
    return quantised(node, x, scale, 2, type.value_or(DataType::UInt8), axis);
}

Outputs dequantizeLinear(NodeContext &node)
{
    const int64_t axis = node.integer("axis", 1);
    const DataType precision = typeAttribute(node, "output_dtype").value_or(DataType::Float32);
    // An integer layer reads its weights as they are stored.
    const NodeId values = node.graph.postpone([&] { return dequantised(node, 0, axis).id(); });
    const Expression y = roundedToPrecision({node.graph, values}, precision);
    if (precision == DataType::Float32 && node.integer("block_size", 0) == 0)
        node.runtime.dequantised.emplace(y.id(), quantisedOperand(node, 0, axis));
    return y;
}

Outputs dynamicQuantizeLinear(NodeContext &node)
{
    using Kind = ops::Binary::Kind;
    const Expression x = floatOperand(node, 0);
    const Axes all = axisRange(0, x.rank());
    const Expression zero = x.number(0);
    const Expression lowest =
        x.reduce(ops::Reduce::Kind::Min, all).reshape({}).combine(Kind::Min, zero);
    const Expression highest =
        x.reduce(ops::Reduce::Kind::Max, all).reshape({}).combine(Kind::Max, zero);
    const Expression scale =
        lowest.equal(highest).select(x.number(1), (highest - lowest) / x.number(255));
    const ops::Unary saturation = saturationTo(DataType::UInt8);
    const Expression zeroPoint = (-lowest / scale).map(saturation);
    const Expression y = ((x / scale).map(ops::Unary::Kind::Round) + zeroPoint).map(saturation);
    return std::vector{y.cast(DataType::UInt8), scale, zeroPoint.cast(DataType::UInt8)};
}

} // namespace

Expression singleOperand(const NodeContext &node, size_t index)
{
    require(node.operand(index).count() == 1, "its input number {} must be one number, but is {}",
            index + 1, toString(node.operand(index).shape()));
    return floatOperand(node, index).reshape({});
}

Expression spreadAlong(Expression values, const Shape &data, int64_t axis)
{
    values = values.cast(DataType::Float32);
    if (values.count() == 1)
        return values.reshape({});
    if (const Shape shape = values.shape(); shape.size() > 1) {
        const auto repeats = [](int64_t own, int64_t other) { return own == 1 || own == other; };
        require(shape.size() <= data.size() &&
                    std::equal(shape.rbegin(), shape.rend(), data.rbegin(), repeats),
                "its scales or zero points {} do not fit {}", toString(shape), toString(data));
        return values;
    }
    const int at = normaliseAxis(axis, static_cast<int>(data.size()));
    require(values.count() == data[at], "it has {} scales or zero points for axis {} of {}",
            values.count(), at, toString(data));
    return laidAlong(values, at, static_cast<int>(data.size()));
}

Expression withoutZeroPoint(const NodeContext &node, size_t data, size_t zeroPoint, int64_t axis)
{
    const Expression x = floatOperand(node, data);
    if (!node.hasInput(zeroPoint))
        return x;
    const Expression zero = scaleOrZeroPoint(node, zeroPoint, x.shape(), axis);
    return isKnownZero(node.graph, zero) ? x : x - zero;
}

Expression dequantised(const NodeContext &node, size_t first, int64_t axis)
{
    const Expression x = withoutZeroPoint(node, first, first + 2, axis);
    return x * scaleOrZeroPoint(node, first + 1, x.shape(), axis);
}

Expression quantised(const NodeContext &node, Expression x, Expression scale, size_t zeroPoint,
                     DataType type, int64_t axis)
{
    Expression zero = x.number(0);
    if (node.hasInput(zeroPoint)) {
        zero = scaleOrZeroPoint(node, zeroPoint, x.shape(), axis);
        type = node.operand(zeroPoint).element();
    }
    const ops::Unary saturation = saturationTo(type);
    const std::optional<float> step = soleFloatOf(node.graph[scale.id()]);
    const std::optional<float> shift = soleFloatOf(node.graph[zero.id()]);
    if (!step || !shift)
        return ((x / scale).map(ops::Unary::Kind::Round) + zero).map(saturation).cast(type);
    // With the zero point outside, it can cancel against the next operator's.
    const std::optional<Expression> steps = layerInSteps(node, x, *step);
    const ops::Unary toSteps{saturation.kind, saturation.alpha - *shift, saturation.beta - *shift,
                             steps ? 1 : *step};
    return (steps.value_or(x).map(toSteps) + *shift).cast(type);
}

Expression computeAs(std::string_view type, const NodeContext &node,
                     const std::vector<Expression> &inputs)
{
    NodeContext inner = node.withInputs(inputs);
    return {node.graph, findOperator(type)->lower(inner).values[0]};
}

Expression fromStatedLayout(const NodeContext &node, Expression x)
{
    if (!node.flag("channels_last"))
        return x;
    require(x.rank() >= 3, "it needs [N,...,C] with a spatial axis, but gets {}",
            toString(x.shape()));
    return {node.graph, toChannelsFirst(node.graph, x.id())};
}

Expression toStatedLayout(const NodeContext &node, Expression y)
{
    return node.flag("channels_last") ? Expression(node.graph, toChannelsLast(node.graph, y.id()))
                                      : y;
}

OperatorTable quantisationOperators()
{
    return {
        {"DequantizeLinear", dequantizeLinear},
        {"DynamicQuantizeLinear", dynamicQuantizeLinear},
        {"QuantizeLinear", quantizeLinear,
         "Divides in float32 unless `precision` says otherwise; NaN gives the lowest value"},
        {"com.microsoft.DequantizeLinear", dequantizeLinear},
        {"com.microsoft.QuantizeLinear", quantizeLinear},
    };
}

} // namespace onnxinfer::importer
