// Convolutions and matrix products of 8-bit integers, with exact sums.
//
// Those that integer_layers.h does not take run on the float32 kernels. Where a sum could pass what
// float32 holds exactly, the depth is cut into parts that cannot, and the parts are added as int32.
#include "engine/onnx/operators/integer_layers.h"
#include "engine/onnx/operators/operands.h"
#include "engine/onnx/operators/quantisation.h"
#include "engine/ops/conv.h"

#include <cmath>

namespace onnxinfer::importer {
namespace {

/// The distance from the lowest 8-bit value to the highest.
constexpr double kByteRange = 255;
/// A product that needs more is done whole, in float64.
constexpr int64_t kMostDepthParts = 64;

/// Of operands from which the zero points have been taken.
class IntegerProduct {
public:
    enum class Kind : uint8_t { Conv, MatMul };

    IntegerProduct(const NodeContext &node, Kind kind, Expression x, Expression weights)
        : node_(node), isConv_(kind == Kind::Conv), x_(x), weights_(weights),
          whole_(multiply(x, weights)), depthAxis_(isConv_ ? 1 : std::max(weights.rank() - 2, 0)),
          split_(splitAt(weights.shape(), depthAxis_))
    {
    }

    Shape shape() const { return whole_.shape(); }

    /// As float32 where that is exact, else as int32. The bias broadcasts against shape().
    Expression sums(std::optional<Expression> bias = std::nullopt) const
    {
        if (bias && worstSum(1) + largest(*bias) <= ops::kMostExactFloat)
            return whole_ + bias->cast(DataType::Float32);
        const Expression total = unbiasedSums();
        return bias ? total.cast(DataType::Int32) + bias->cast(DataType::Int32) : total;
    }

private:
    Expression multiply(Expression x, Expression weights) const
    {
        return computeAs(isConv_ ? "Conv" : "MatMul", node_, {x, weights});
    }

    double largest(Expression x) const
    {
        const Tensor *value = node_.graph[x.id()].constant();
        if (!value)
            return HUGE_VAL;
        double most = 0;
        for (const double element : value->toVector<double>())
            most = std::max(most, std::abs(element));
        return most;
    }

    int64_t partLength(int64_t parts) const { return (split_.length + parts - 1) / parts; }

    /// The most that any sum within one of so many parts can reach. The input's range includes
    /// zero, so that is the range times all of a filter's weights of one sign.
    double worstSum(int64_t parts) const
    {
        const int64_t length = partLength(parts);
        const Tensor *known = node_.graph[weights_.id()].constant();
        if (!known)
            return kByteRange * kByteRange * double(length) * double(isConv_ ? split_.inner : 1);
        if (known->count() == 0)
            return 0;

        // The axes after the depth are a convolution's taps, but a matrix's filters.
        const int64_t filters = isConv_ ? 1 : split_.inner;
        const int64_t taps = split_.inner / filters;
        const Tensor totals({DataType::Float64, {2, filters}});
        const std::span<double> bySign = totals.values<double>();
        const float *weight = known->values<float>().data();
        double worst = 0;
        for (int64_t outer = 0; outer < split_.outer; ++outer) {
            for (int64_t first = 0; first < split_.length; first += length) {
                std::ranges::fill(bySign, 0);
                for (int64_t row = std::min(length, split_.length - first) * taps; row > 0; --row) {
                    for (int64_t filter = 0; filter < filters; ++filter, ++weight) {
                        bySign[filter] += std::max(*weight, 0.0f);
                        bySign[filters + filter] -= std::min(*weight, 0.0f);
                    }
                }
                worst = std::max(worst, std::ranges::max(bySign));
            }
        }
        return kByteRange * worst;
    }

    Expression inputPart(int64_t first, int64_t length) const
    {
        if (!isConv_)
            return x_.slice(x_.rank() - 1, first, length);
        Shape shape = x_.shape();
        const int64_t groups = shape[1] / split_.length;
        if (groups == 1)
            return x_.slice(1, first, length);
        const Expression grouped =
            x_.reshape({shape[0], groups, split_.length, splitAt(shape, 1).inner});
        shape[1] = groups * length;
        return grouped.slice(2, first, length).reshape(shape);
    }

    Expression sumOfParts(int64_t parts) const
    {
        const int64_t step = partLength(parts);
        const auto part = [&](int64_t first) {
            const int64_t length = std::min(step, split_.length - first);
            return multiply(inputPart(first, length), weights_.slice(depthAxis_, first, length))
                .cast(DataType::Int32);
        };
        Expression total = part(0);
        for (int64_t first = step; first < split_.length; first += step)
            total = total + part(first);
        return total;
    }

    Expression unbiasedSums() const
    {
        for (int64_t parts = 1; parts <= kMostDepthParts; parts *= 2) {
            if (worstSum(parts) <= ops::kMostExactFloat)
                return parts == 1 ? whole_ : sumOfParts(parts);
        }
        // By way of int64, so that it wraps round as a sum of int32 does.
        return multiply(x_.cast(DataType::Float64), weights_.cast(DataType::Float64))
            .cast(DataType::Int64)
            .cast(DataType::Int32);
    }

    const NodeContext &node_;
    bool isConv_;
    Expression x_;
    Expression weights_;
    /// Lowering it also checks the operands' shapes.
    Expression whole_;
    int depthAxis_;
    AxisSplit split_;
};

Expression byteOperand(const NodeContext &node, size_t data, size_t zeroPoint, int64_t axis)
{
    const DataType type = node.operand(data).element();
    require(type == DataType::Int8 || type == DataType::UInt8,
            "it multiplies int8 or uint8, but gets {}", toString(type));
    if (node.hasInput(zeroPoint))
        require(node.operand(zeroPoint).element() == type, "it has a zero point of {} for {}",
                toString(node.operand(zeroPoint).element()), toString(type));
    return withoutZeroPoint(node, data, zeroPoint, axis);
}

Expression sumsAsInt32(Expression sums)
{
    if (sums.element() == DataType::Int32)
        return sums;
    // This changes no value, but shows that a cast back to float32 undoes the one below.
    return sums.map({ops::Unary::Kind::Quantise, -ops::kMostExactFloat, ops::kMostExactFloat, 1})
        .cast(DataType::Int32);
}

/// One for each row (axis -2) or column (-1) of a product's sums.
Expression matrixScale(const NodeContext &node, size_t index, Shape sums, int axis)
{
    const Expression scale = node.operand(index);
    // A vector as the other operand leaves the result without that one's axis.
    if (sums.size() == 1)
        return spreadAlong(scale, sums, 0);
    if (sums.size() >= 2)
        sums.end()[axis == -1 ? -2 : -1] = 1;
    return spreadAlong(scale, sums, axis);
}

/// `factor` holds all three scales.
Expression requantisedSums(const NodeContext &node, Expression sums, Expression factor,
                           size_t zeroPoint)
{
    return quantised(node, sums.cast(DataType::Float32) * factor, factor.number(1), zeroPoint,
                     node.operand().element());
}

/// Of the first six inputs and an optional bias.
IntegerLayer qLinearLayer(const NodeContext &node, int64_t filterAxis, size_t bias)
{
    IntegerLayer layer{quantisedOperand(node, 0, 0), quantisedOperand(node, 3, filterAxis)};
    if (node.hasInput(bias))
        layer.bias = node.operand(bias).cast(DataType::Int32).id();
    return layer;
}

/// By the input `scale` and the zero point after it.
Expression requantisedLayer(const NodeContext &node, Expression y, size_t scale)
{
    return quantised(node, y, singleOperand(node, scale), scale + 1, node.operand().element());
}

Outputs convInteger(NodeContext &node)
{
    return sumsAsInt32(IntegerProduct(node, IntegerProduct::Kind::Conv, byteOperand(node, 0, 2, 1),
                                      byteOperand(node, 1, 3, 0))
                           .sums());
}

Expression matrixSums(const NodeContext &node, size_t left, size_t leftZero, size_t right,
                      size_t rightZero)
{
    return IntegerProduct(node, IntegerProduct::Kind::MatMul, byteOperand(node, left, leftZero, -2),
                          byteOperand(node, right, rightZero, -1))
        .sums();
}

Outputs matMulInteger(NodeContext &node)
{
    return sumsAsInt32(matrixSums(node, 0, 2, 1, 3));
}

Outputs qLinearConv(NodeContext &node)
{
    IntegerLayer layer = qLinearLayer(node, 0, 8);
    layer.data.integers = fromStatedLayout(node, node.operand()).id();
    if (const auto y = integerConvolution(node, layer))
        return toStatedLayout(node, requantisedLayer(node, *y, 6));

    const IntegerProduct product(node, IntegerProduct::Kind::Conv,
                                 fromStatedLayout(node, byteOperand(node, 0, 2, 1)),
                                 byteOperand(node, 3, 5, 0));
    const Shape shape = product.shape();
    std::optional<Expression> bias;
    if (node.hasInput(8))
        bias = laidAlong(operandOfShape(node, 8, "bias", {shape[1]}), 1, node.operand().rank());
    const Expression factor =
        singleOperand(node, 1) * spreadAlong(node.operand(4), shape, 1) / singleOperand(node, 6);
    return toStatedLayout(node, requantisedSums(node, product.sums(bias), factor, 7));
}

Outputs qLinearMatMul(NodeContext &node)
{
    if (const auto y = integerMatrixProduct(node, qLinearLayer(node, 1, 8));
        y && node.operand(6).count() == 1)
        return requantisedLayer(node, *y, 6);

    const Expression sums = matrixSums(node, 0, 2, 3, 5);
    const Expression factor = matrixScale(node, 1, sums.shape(), -2) *
                              matrixScale(node, 4, sums.shape(), -1) / singleOperand(node, 6);
    return requantisedSums(node, sums, factor, 7);
}

Outputs quantisedGemm(NodeContext &node)
{
    if (const auto y =
            integerMatrixProduct(node, qLinearLayer(node, node.flag("transB") ? 0 : 1, 6));
        y && y->rank() == 2)
        return node.hasInput(7) ? requantisedLayer(node, *y, 7) : *y;

    const auto matrix = [&](size_t index, std::string_view transposed, int axis) {
        require(node.operand(index).rank() == 2, "it needs matrices, but gets {}",
                toString(node.operand(index).shape()));
        return node.flag(transposed)
                   ? byteOperand(node, index, index + 2, 1 - axis).transpose({1, 0})
                   : byteOperand(node, index, index + 2, axis);
    };
    const IntegerProduct product(node, IntegerProduct::Kind::MatMul, matrix(0, "transA", 0),
                                 matrix(3, "transB", 1));
    const Expression sums =
        product.sums(node.hasInput(6) ? std::optional(node.operand(6)) : std::nullopt);
    const Expression factor =
        singleOperand(node, 1) * node.real("alpha", 1) * matrixScale(node, 4, sums.shape(), -1);
    if (!node.hasInput(7))
        return sums.cast(DataType::Float32) * factor;
    return requantisedSums(node, sums, factor / singleOperand(node, 7), 8);
}

Outputs matMulIntegerToFloat(NodeContext &node)
{
    const Expression sums = matrixSums(node, 0, 4, 1, 5).cast(DataType::Float32);
    const Expression y =
        sums * (matrixScale(node, 2, sums.shape(), -2) * matrixScale(node, 3, sums.shape(), -1));
    return node.hasInput(6) ? y + node.operand(6) : y;
}

Outputs dynamicQuantizeMatMul(NodeContext &node)
{
    const auto left = lowerAs(node, "DynamicQuantizeLinear", {node.operand()}, {}, 3);
    return lowerAs(node, "com.microsoft.MatMulIntegerToFloat",
                   {left[0], node.operand(1), left[1], node.operand(2), left[2],
                    optionalOperand(node, 3), optionalOperand(node, 4)});
}

} // namespace

OperatorTable integerProductOperators()
{
    return {
        {"ConvInteger", convInteger},
        {"MatMulInteger", matMulInteger},
        {"QLinearConv", qLinearConv},
        {"QLinearMatMul", qLinearMatMul},
        {"com.microsoft.DynamicQuantizeMatMul", dynamicQuantizeMatMul},
        {"com.microsoft.MatMulIntegerToFloat", matMulIntegerToFloat},
        {"com.microsoft.QGemm", quantisedGemm},
        {"com.microsoft.QLinearConv", qLinearConv},
    };
}

} // namespace onnxinfer::importer
