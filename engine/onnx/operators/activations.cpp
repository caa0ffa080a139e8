// Functions of one tensor, element by element.
#include "engine/onnx/operators/operators.h"
#include "engine/onnx/tensor_proto.h"

#include <cmath>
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

Outputs cast(NodeContext &node)
{
    const DataType to = dataTypeFromOnnx(node.required<int64_t>("to"));
    return node.graph.cast(node.graph.cast(node.input(), to), computedAs(to));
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

Outputs gelu(NodeContext &node)
{
    const Expression x = node.operand();
    if (node.choice<bool>("approximate", {{"none", true}, {"tanh", false}}))
        return x.map(UnaryKind::Gelu);
    // (1 + tanh y) / 2 is sigmoid(2y).
    const Expression y = (x * x * 0.044715 + 1) * x * std::sqrt(2 / std::numbers::pi);
    return x * (y * 2).map(UnaryKind::Sigmoid);
}

Outputs celu(NodeContext &node)
{
    const Expression x = node.operand();
    const Expression alpha = x.number(node.real("alpha", 1));
    const Expression below = ((x / alpha).map(UnaryKind::Exp) + -1) * alpha;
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

} // namespace

OperatorTable activationOperators()
{
    return {
        {"Abs", absolute},
        {"Cast", cast},
        {"Ceil", plainUnary<UnaryKind::Ceil>},
        {"Celu", celu},
        {"Clip", clip},
        {"Cos", plainUnary<UnaryKind::Cos>},
        {"Dropout", dropout},
        {"Elu", elu},
        {"Erf", plainUnary<UnaryKind::Erf>},
        {"Exp", plainUnary<UnaryKind::Exp>},
        {"Floor", plainUnary<UnaryKind::Floor>},
        {"Gelu", gelu},
        {"HardSigmoid", hardSigmoid},
        {"HardSwish", hardSwish},
        {"Identity", identity},
        {"LeakyRelu", leakyRelu},
        {"Log", plainUnary<UnaryKind::Log>},
        {"Mish", mish},
        {"Neg", negate},
        {"Reciprocal", reciprocal},
        {"Relu", relu},
        {"Round", plainUnary<UnaryKind::Round>},
        {"Selu", selu},
        {"Sigmoid", plainUnary<UnaryKind::Sigmoid>},
        {"Sign", sign},
        {"Sin", plainUnary<UnaryKind::Sin>},
        {"Softplus", plainUnary<UnaryKind::Softplus>},
        {"Softsign", softsign},
        {"Sqrt", plainUnary<UnaryKind::Sqrt>},
        {"Tanh", plainUnary<UnaryKind::Tanh>},
        {"ThresholdedRelu", thresholdedRelu},
    };
}

} // namespace onnxinfer::importer
