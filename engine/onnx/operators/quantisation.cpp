// Quantised operators. Their integers are computed as float32, where no sum saturates, and which
// holds them exactly up to 2^24.
#include "engine/onnx/operators/operators.h"
#include "engine/onnx/tensor_proto.h"

namespace onnxinfer::importer {
namespace {

Expression floatOperand(const NodeContext &node, size_t index)
{
    return node.operand(index).cast(DataType::Float32);
}

/// A scale or a zero point, shaped to broadcast against `data`. It is one number, or one for each
/// position or block on `axis`.
Expression parameter(const NodeContext &node, size_t index, Expression data, int64_t axis)
{
    GraphBuilder &graph = node.graph;
    const Expression values = floatOperand(node, index);
    const int64_t count = graph[values.id()].type.count();
    if (count == 1)
        return values.reshape({});
    const Shape shape = graph.shape(data.id());
    const int at = normaliseAxis(axis, graph.rank(data.id()));

    if (const int64_t block = node.integer("block_size", 0); block > 0) {
        const Tensor blocks({DataType::Int64, {shape[at]}});
        for (int64_t i = 0; i < shape[at]; ++i)
            blocks.values<int64_t>()[i] = i / block;
        return {graph, graph.add(ops::Gather{at}, {values.id(), graph.constant(blocks)})};
    }
    // A matrix product may have its own for each matrix of a batch.
    if (graph.rank(values.id()) > 1)
        return values;
    require(count == shape[at], "it has {} scales or zero points for axis {} of {}", count, at,
            toString(shape));
    Shape along(shape.size() - at, 1);
    along[0] = count;
    return values.reshape(along);
}

Expression withoutZeroPoint(const NodeContext &node, size_t data, size_t zeroPoint, int64_t axis)
{
    const Expression x = floatOperand(node, data);
    return node.hasInput(zeroPoint) ? x - parameter(node, zeroPoint, x, axis) : x;
}

/// Of the inputs at `first`: the data, its scale and its zero point.
Expression dequantised(const NodeContext &node, size_t first, int64_t axis = 1)
{
    const Expression x = withoutZeroPoint(node, first, first + 2, axis);
    return x * parameter(node, first + 1, x, axis);
}

/// Rounds `steps`, adds the zero point and saturates to its type, or else to `type`.
Expression toIntegers(const NodeContext &node, Expression steps, size_t zeroPoint, DataType type,
                      int64_t axis = 1)
{
    const Expression rounded = steps.map(ops::Unary::Kind::Round);
    if (!node.hasInput(zeroPoint))
        return rounded.cast(type);
    return (rounded + parameter(node, zeroPoint, steps, axis))
        .cast(node.graph.element(node.input(zeroPoint)));
}

/// By the scale at `scale` and the zero point after it, in the type of the input `like`.
Expression requantised(const NodeContext &node, Expression x, size_t scale, size_t like = 0)
{
    return toIntegers(node, x / floatOperand(node, scale).reshape({}), scale + 1,
                      node.graph.element(node.input(like)));
}

/// The node's attributes applied by another operator to other inputs.
Expression computeAs(std::string_view type, const NodeContext &node,
                     const std::vector<Expression> &inputs)
{
    NodeContext inner = node.withInputs(inputs);
    return {node.graph, findOperator(type)->lower(inner).values[0]};
}

Outputs quantizeLinear(NodeContext &node)
{
    const int64_t axis = node.integer("axis", 1);
    const int64_t named = node.integer("output_dtype", 0);
    const Expression x = floatOperand(node, 0);
    return toIntegers(node, x / parameter(node, 1, x, axis), 2,
                      named != 0 ? dataTypeFromOnnx(named) : DataType::UInt8, axis);
}

Outputs dequantizeLinear(NodeContext &node)
{
    return dequantised(node, 0, node.integer("axis", 1));
}

Outputs dynamicQuantizeLinear(NodeContext &node)
{
    using Kind = ops::Binary::Kind;
    const Expression x = node.operand();
    const Axes all = axisRange(0, node.graph.rank(x.id()));
    const Expression zero = x.number(0);
    const Expression lowest =
        x.reduce(ops::Reduce::Kind::Min, all).reshape({}).combine(Kind::Min, zero);
    const Expression highest =
        x.reduce(ops::Reduce::Kind::Max, all).reshape({}).combine(Kind::Max, zero);
    const Expression scale = lowest.combine(Kind::Equal, highest)
                                 .select(x.number(1), (highest - lowest) / x.number(255));
    const Expression zeroPoint = (-lowest / scale).map(ops::Unary::Kind::Round);
    const Expression y = (x / scale).map(ops::Unary::Kind::Round) + zeroPoint;
    return std::vector{y.cast(DataType::UInt8).id(), scale.id(),
                       zeroPoint.cast(DataType::UInt8).id()};
}

Outputs convInteger(NodeContext &node)
{
    return computeAs("Conv", node,
                     {withoutZeroPoint(node, 0, 2, 1), withoutZeroPoint(node, 1, 3, 0)})
        .cast(DataType::Int32);
}

Outputs matMulInteger(NodeContext &node)
{
    return computeAs("MatMul", node,
                     {withoutZeroPoint(node, 0, 2, -2), withoutZeroPoint(node, 1, 3, -1)})
        .cast(DataType::Int32);
}

Outputs qLinearConv(NodeContext &node)
{
    std::vector inputs{withoutZeroPoint(node, 0, 2, 1), withoutZeroPoint(node, 3, 5, 0)};
    if (node.hasInput(8))
        inputs.push_back(floatOperand(node, 8));
    const Expression sums = computeAs("Conv", node, inputs);
    const Expression factor = floatOperand(node, 1).reshape({}) * parameter(node, 4, sums, 1) /
                              floatOperand(node, 6).reshape({});
    return toIntegers(node, sums * factor, 7, node.graph.element(node.input()));
}

Outputs qLinearMatMul(NodeContext &node)
{
    return requantised(
        node, computeAs("MatMul", node, {dequantised(node, 0, -2), dequantised(node, 3, -1)}), 6);
}

template <ops::Binary::Kind Function>
Outputs qLinearBinary(NodeContext &node)
{
    return requantised(node, dequantised(node, 0).combine(Function, dequantised(node, 3)), 6);
}

Outputs qLinearConcat(NodeContext &node)
{
    std::vector<Expression> parts;
    for (size_t first = 2; node.hasInput(first); first += 3)
        parts.push_back(dequantised(node, first));
    return requantised(node, computeAs("Concat", node, parts), 0, 2);
}

Outputs qLinearGlobalAveragePool(NodeContext &node)
{
    const int rank = node.graph.rank(node.input());
    const Axes axes = node.flag("channels_last") ? axisRange(1, rank - 1) : axisRange(2, rank);
    return requantised(node, dequantised(node, 0).reduce(ops::Reduce::Kind::Mean, axes), 3);
}

} // namespace

OperatorTable quantisationOperators()
{
    return {
        {"ConvInteger", convInteger},
        {"DequantizeLinear", dequantizeLinear},
        {"DynamicQuantizeLinear", dynamicQuantizeLinear},
        {"MatMulInteger", matMulInteger},
        {"QLinearConv", qLinearConv},
        {"QLinearMatMul", qLinearMatMul},
        {"QuantizeLinear", quantizeLinear},
        {"com.microsoft.QLinearAdd", qLinearBinary<ops::Binary::Kind::Add>},
        {"com.microsoft.QLinearConcat", qLinearConcat},
        {"com.microsoft.QLinearGlobalAveragePool", qLinearGlobalAveragePool},
        {"com.microsoft.QLinearMul", qLinearBinary<ops::Binary::Kind::Mul>},
    };
}

} // namespace onnxinfer::importer
