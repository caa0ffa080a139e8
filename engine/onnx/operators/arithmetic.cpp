// Arithmetic, comparison and logic on corresponding elements.
#include "engine/onnx/operators/operators.h"

namespace onnxinfer::importer {
namespace {

using BinaryKind = ops::Binary::Kind;

/// `y` with axes of length 1 after it, so that its first axis meets `axis` of the first input.
Expression alignedAt(NodeContext &node, Expression y, int axis)
{
    Shape shape = node.graph.shape(y.id());
    shape.resize(std::max<size_t>(shape.size(), node.graph.rank(node.input()) - axis), 1);
    return y.reshape(shape);
}

/// Before opset 7, an attribute could say where the second input's axes begin.
Expression secondOperand(NodeContext &node)
{
    const auto axis =
        node.opset < 7 && node.flag("broadcast") ? node.find<int64_t>("axis") : std::nullopt;
    if (!axis)
        return node.operand(1);
    return alignedAt(node, node.operand(1), normaliseAxis(*axis, node.graph.rank(node.input())));
}

template <BinaryKind Function>
Outputs plainBinary(NodeContext &node)
{
    return node.operand().combine(Function, secondOperand(node));
}

template <BinaryKind Function>
Outputs swapped(NodeContext &node)
{
    return secondOperand(node).combine(Function, node.operand());
}

Expression fold(NodeContext &node, BinaryKind kind)
{
    const std::vector<NodeId> inputs = node.inputs();
    Expression result = node.operand();
    for (const NodeId next : std::span(inputs).subspan(1))
        result = result.combine(kind, {node.graph, next});
    return result;
}

template <BinaryKind Function>
Outputs variadic(NodeContext &node)
{
    return fold(node, Function);
}

Outputs mean(NodeContext &node)
{
    const Expression sum = fold(node, BinaryKind::Add);
    return sum / sum.number(static_cast<double>(node.inputs().size()));
}

Outputs power(NodeContext &node)
{
    GraphBuilder &graph = node.graph;
    const NodeId exponent = secondOperand(node).id();
    const DataType type = graph.element(node.input());
    // The cube in a spelled-out Gelu is far quicker as products.
    if (const auto known = graph.value(exponent);
        known && known->count() == 1 && known->toVector<double>()[0] == 3) {
        const Expression x = node.operand().broadcast(known->shape());
        return x * x * x;
    }
    const DataType working =
        !isFloat(type) && isFloat(graph.element(exponent)) ? DataType::Float64 : type;
    return graph.cast(graph.binary(BinaryKind::Pow, graph.cast(node.input(), working),
                                   graph.cast(exponent, working)),
                      type);
}

Outputs modulo(NodeContext &node)
{
    return node.operand().combine(node.flag("fmod") ? BinaryKind::Remainder : BinaryKind::Modulo,
                                  node.operand(1));
}

Outputs prelu(NodeContext &node)
{
    Expression slope = node.operand(1);
    // Before opset 7, a list of slopes had one for each channel.
    if (node.opset < 7 && node.graph.rank(slope.id()) == 1 && node.graph.rank(node.input()) > 1)
        slope = alignedAt(node, slope, 1);
    return node.operand().combine(BinaryKind::PRelu, slope);
}

Expression negation(Expression x)
{
    return x.combine(BinaryKind::Equal, x.number(0));
}

Outputs logicalNot(NodeContext &node)
{
    return negation(node.operand());
}

Outputs logicalXor(NodeContext &node)
{
    return negation(node.operand().combine(BinaryKind::Equal, secondOperand(node)));
}

Outputs where(NodeContext &node)
{
    return node.graph.elementwise(ops::Select{}, {node.input(0), node.input(1), node.input(2)});
}

Outputs bitwiseNot(NodeContext &node)
{
    const Tensor ones = Tensor::of<int64_t>({}, {-1}).as(node.operand().element());
    return node.operand().combine(BinaryKind::BitXor, {node.graph, node.graph.constant(ones)});
}

Outputs bitShift(NodeContext &node)
{
    node.required<std::string>("direction");
    const auto kind = node.choice<BinaryKind>(
        "direction", {{"LEFT", BinaryKind::ShiftLeft}, {"RIGHT", BinaryKind::ShiftRight}});
    return node.operand().combine(kind, node.operand(1));
}

} // namespace

OperatorTable arithmeticOperators()
{
    return {
        {"Add", plainBinary<BinaryKind::Add>},
        {"And", plainBinary<BinaryKind::Min>},
        {"BitShift", bitShift},
        {"BitwiseAnd", plainBinary<BinaryKind::BitAnd>},
        {"BitwiseNot", bitwiseNot},
        {"BitwiseOr", plainBinary<BinaryKind::BitOr>},
        {"BitwiseXor", plainBinary<BinaryKind::BitXor>},
        {"Div", plainBinary<BinaryKind::Div>, "An integer divided by zero gives zero"},
        {"Equal", plainBinary<BinaryKind::Equal>},
        {"Greater", swapped<BinaryKind::Less>},
        {"GreaterOrEqual", swapped<BinaryKind::LessOrEqual>},
        {"Less", plainBinary<BinaryKind::Less>},
        {"LessOrEqual", plainBinary<BinaryKind::LessOrEqual>},
        {"Max", variadic<BinaryKind::Max>},
        {"Mean", mean},
        {"Min", variadic<BinaryKind::Min>},
        {"Mod", modulo},
        {"Mul", plainBinary<BinaryKind::Mul>},
        {"Not", logicalNot},
        {"Or", plainBinary<BinaryKind::Max>},
        {"PRelu", prelu},
        {"Pow", power},
        {"Sub", plainBinary<BinaryKind::Sub>},
        {"Sum", variadic<BinaryKind::Add>},
        {"Where", where},
        {"Xor", logicalXor},
    };
}

} // namespace onnxinfer::importer
