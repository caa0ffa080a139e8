// Functions of one tensor, element by element.
#include "engine/onnx/operators/operators.h"
#include "engine/onnx/tensor_proto.h"

#include <cmath>
#include <limits>
#include <numbers>

namespace onnxinfer::importer {
namespace {

using UnaryKind = ops::Unary::Kind;
using ops::Binary;

template <UnaryKind Function>
Outputs plainUnary(NodeContext &node)
{
    return node.operand().map(Function);
}

Outputs identity(NodeContext &node)
{
    return node.input();
}

Outputs dropout(NodeContext &node)
{
    require(!node.hasInput(2) || std::ranges::count(node.knownInput(2).toVector<int64_t>(), 1) == 0,
            "it is in training mode; export the model for inference");
    const NodeId kept = node.opset < 10 ? node.operand().number(1).id()
                                        : node.graph.constant(Tensor::of<bool>({}, {true}));
    return std::vector{node.input(), node.graph.broadcast(kept, node.graph.shape(node.input()))};
}

/// Before opset 6, Cast spelled out its type.
DataType typeNamed(const NodeContext &node)
{
    using enum DataType;
    node.required<std::string>("to");
    return node.choice<DataType>("to", {{"FLOAT", Float32},
                                        {"FLOAT16", Float16},
                                        {"DOUBLE", Float64},
                                        {"INT8", Int8},
                                        {"INT16", Int16},
                                        {"INT32", Int32},
                                        {"INT64", Int64},
                                        {"UINT8", UInt8},
                                        {"UINT16", UInt16},
                                        {"UINT32", UInt32},
                                        {"UINT64", UInt64},
                                        {"BOOL", Bool}});
}

Outputs cast(NodeContext &node)
{
    const DataType to =
        node.opset < 6 ? typeNamed(node) : dataTypeFromOnnx(node.required<int64_t>("to"));
    return node.operand().cast(to).cast(computedAs(to));
}

Outputs castLike(NodeContext &node)
{
    return node.operand().cast(node.operand(1).element());
}

Outputs bitCast(NodeContext &node)
{
    const DataType to = dataTypeFromOnnx(node.required<int64_t>("to"));
    Expression x = node.operand();
    // Only a float16, computed in float32, can meet a type of 16 bits.
    if (x.element() == DataType::Float32 && sizeOf(to) == 2)
        x = x.cast(DataType::Float16);
    return node.graph.cast(node.graph.add(ops::BitCast{to}, {x.id()}), computedAs(to));
}

Outputs absolute(NodeContext &node)
{
    const Expression x = node.operand();
    const DataType type = node.graph.element(x.id());
    if (isFloat(type))
        return x.map(UnaryKind::Abs);
    return x.combine(Binary::Kind::Less, x.number(0)).select(-x, x);
}

Outputs negate(NodeContext &node)
{
    return -node.operand();
}

Outputs reciprocal(NodeContext &node)
{
    return node.operand().number(1) / node.operand();
}

Outputs relu(NodeContext &node)
{
    return node.operand().combine(Binary::Kind::Max, node.operand().number(0));
}

Outputs clip(NodeContext &node)
{
    Expression x = node.operand();
    const auto bound = [&](Binary::Kind kind, std::string_view attribute, size_t index) {
        if (node.hasInput(index))
            x = x.combine(kind, node.operand(index));
        else if (const auto limit = node.find<float>(attribute))
            x = x.combine(kind, x.number(*limit));
    };
    bound(Binary::Kind::Max, "min", 1);
    bound(Binary::Kind::Min, "max", 2);
    return x;
}

Outputs leakyRelu(NodeContext &node)
{
    return node.operand().map({UnaryKind::LeakyRelu, node.real("alpha", 0.01f)});
}

Outputs elu(NodeContext &node)
{
    return node.operand().map({UnaryKind::Elu, node.real("alpha", 1)});
}

Outputs selu(NodeContext &node)
{
    return node.operand().map({UnaryKind::Elu, node.real("alpha", 1.6732632f)}) *
           node.real("gamma", 1.050701f);
}

Outputs hardSigmoid(NodeContext &node)
{
    return node.operand().map(
        {UnaryKind::HardSigmoid, node.real("alpha", 0.2f), node.real("beta", 0.5f)});
}

Outputs hardSwish(NodeContext &node)
{
    return node.operand().map({UnaryKind::HardSwish, 1.0f / 6, 0.5f});
}

Outputs mish(NodeContext &node)
{
    return node.operand() * node.operand().map(UnaryKind::Softplus).map(UnaryKind::Tanh);
}

Expression geluOf(const NodeContext &node)
{
    const Expression x = node.operand();
    if (node.choice<bool>("approximate", {{"none", true}, {"tanh", false}}))
        return x.map(UnaryKind::Gelu);
    // (1 + tanh y) / 2 is sigmoid(2y).
    const Expression y = (x * x * 0.044715 + 1) * x * std::sqrt(2 / std::numbers::pi);
    return x * (y * 2).map(UnaryKind::Sigmoid);
}

Expression swishOf(const NodeContext &node)
{
    return node.operand() * (node.operand() * node.real("alpha", 1)).map(UnaryKind::Sigmoid);
}

template <Expression (*Gate)(const NodeContext &)>
Outputs gateAlone(NodeContext &node)
{
    return Gate(node);
}

template <Expression (*Gate)(const NodeContext &)>
Outputs gatedUnit(NodeContext &node)
{
    require(node.operand().shape() == node.operand(1).shape(),
            "its inputs {} and {} differ in shape", toString(node.operand().shape()),
            toString(node.operand(1).shape()));
    return Gate(node) * node.operand(1);
}

Outputs celu(NodeContext &node)
{
    const Expression x = node.operand();
    const Expression alpha = x.number(node.real("alpha", 1));
    const Expression below = (x / alpha).map(UnaryKind::Expm1) * alpha;
    return x.combine(Binary::Kind::Max, x.number(0)) +
           below.combine(Binary::Kind::Min, x.number(0));
}

Outputs softsign(NodeContext &node)
{
    return node.operand() / (node.operand().map(UnaryKind::Abs) + 1);
}

Outputs thresholdedRelu(NodeContext &node)
{
    const Expression x = node.operand();
    return x.number(node.real("alpha", 1)).combine(Binary::Kind::Less, x).select(x, x.number(0));
}

Outputs sign(NodeContext &node)
{
    const Expression x = node.operand();
    const Expression zero = x.number(0);
    const Expression unlessPositive = x.combine(Binary::Kind::Less, zero).select(x.number(-1), x);
    return zero.combine(Binary::Kind::Less, x).select(x.number(1), unlessPositive);
}

Outputs shrink(NodeContext &node)
{
    const DataType type = node.operand().element();
    const Expression x = node.operand().cast(isFloat(type) ? type : DataType::Float64);
    const float limit = node.real("lambd", 0.5f);
    const float bias = node.real("bias", 0);
    const Expression unlessLow = x.number(limit).less(x).select(x + -bias, x.number(0));
    return x.less(x.number(-limit)).select(x + bias, unlessLow).cast(type);
}

Outputs errorFunction(NodeContext &node)
{
    // Before opset 13 it took integers too.
    const DataType type = node.operand().element();
    return node.operand()
        .cast(isFloat(type) ? type : DataType::Float64)
        .map(UnaryKind::Erf)
        .cast(type);
}

Outputs isNan(NodeContext &node)
{
    const Expression isNumber = node.operand().equal(node.operand());
    return isNumber.equal(isNumber.number(0));
}

Outputs isInfinite(NodeContext &node)
{
    constexpr double infinity = std::numeric_limits<double>::infinity();
    const Expression x = node.operand();
    const bool positive = node.flag("detect_positive", true);
    const bool negative = node.flag("detect_negative", true);
    if (positive && negative)
        return x.map(UnaryKind::Abs).equal(x.number(infinity));
    if (positive || negative)
        return x.equal(x.number(positive ? infinity : -infinity));
    return x.number(0).cast(DataType::Bool).broadcast(x.shape());
}

} // namespace

OperatorTable activationOperators()
{
    return {
        {"Abs", absolute},
        {"Acos", plainUnary<UnaryKind::Acos>},
        {"Acosh", plainUnary<UnaryKind::Acosh>},
        {"Asin", plainUnary<UnaryKind::Asin>},
        {"Asinh", plainUnary<UnaryKind::Asinh>},
        {"Atan", plainUnary<UnaryKind::Atan>},
        {"Atanh", plainUnary<UnaryKind::Atanh>},
        {"BitCast", bitCast},
        {"Cast", cast},
        {"CastLike", castLike, "A float16 target gives float32, without rounding"},
        {"Ceil", plainUnary<UnaryKind::Ceil>},
        {"Celu", celu},
        {"Clip", clip},
        {"Cos", plainUnary<UnaryKind::Cos>},
        {"Cosh", plainUnary<UnaryKind::Cosh>},
        {"Dropout", dropout},
        {"Elu", elu},
        {"Erf", errorFunction},
        {"Exp", plainUnary<UnaryKind::Exp>},
        {"Expm1", plainUnary<UnaryKind::Expm1>},
        {"Floor", plainUnary<UnaryKind::Floor>},
        {"GeGLU", gatedUnit<geluOf>},
        {"Gelu", gateAlone<geluOf>},
        {"HardSigmoid", hardSigmoid},
        {"HardSwish", hardSwish},
        {"Identity", identity},
        {"IsInf", isInfinite},
        {"IsNaN", isNan},
        {"LeakyRelu", leakyRelu},
        {"Log", plainUnary<UnaryKind::Log>},
        {"Log1p", plainUnary<UnaryKind::Log1p>},
        {"Mish", mish},
        {"Neg", negate},
        {"Reciprocal", reciprocal},
        {"Relu", relu},
        {"Round", plainUnary<UnaryKind::Round>},
        {"Selu", selu},
        {"Shrink", shrink},
        {"Sigmoid", plainUnary<UnaryKind::Sigmoid>},
        {"Sign", sign},
        {"Sin", plainUnary<UnaryKind::Sin>},
        {"Sinh", plainUnary<UnaryKind::Sinh>},
        {"Softplus", plainUnary<UnaryKind::Softplus>},
        {"Softsign", softsign},
        {"Sqrt", plainUnary<UnaryKind::Sqrt>},
        {"SwiGLU", gatedUnit<swishOf>},
        {"Swish", gateAlone<swishOf>},
        {"Tan", plainUnary<UnaryKind::Tan>},
        {"Tanh", plainUnary<UnaryKind::Tanh>},
        {"ThresholdedRelu", thresholdedRelu},
    };
}

} // namespace onnxinfer::importer
