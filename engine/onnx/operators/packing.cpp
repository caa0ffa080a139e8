// Packing small codes into words, and unpacking them.
#include "engine/onnx/operators/indices.h"
#include "engine/onnx/operators/operators.h"
#include "engine/onnx/tensor_proto.h"

#include <bit>

namespace onnxinfer::importer {
namespace {

// Everything here works on uint64, as [outer, the packed axis, inner].

int64_t piecesOf(int64_t total, int64_t each)
{
    return (total + each - 1) / each;
}

/// Codes are the digits of a number, and such numbers follow each other bit by bit.
struct CodeGroups {
    int64_t radix;
    /// For each code of a group, what it is worth.
    std::vector<uint64_t> placeValues;
    int64_t bits; ///< Of a group.

    int64_t size() const { return std::ssize(placeValues); }
    Expression placeValuesIn(GraphBuilder &graph) const
    {
        return {graph, graph.constant(Tensor::of({size(), 1}, placeValues))};
    }
};

CodeGroups codeGroupsOf(const NodeContext &node)
{
    if (const auto bits = node.find<int64_t>("bits")) {
        require(!node.find<int64_t>("radix") && !node.find<int64_t>("group_size"),
                "it has both 'bits' and a radix or group size");
        require(*bits >= 1 && *bits <= 8, "its codes have {} bits, not 1 to 8", *bits);
        return {int64_t{1} << *bits, {1}, *bits};
    }
    CodeGroups groups{node.required<int64_t>("radix")};
    const auto size = node.required<int64_t>("group_size");
    int64_t range = 1;
    bool valid = groups.radix >= 2 && groups.radix <= 256 && size >= 1;
    while (valid && groups.size() < size) {
        groups.placeValues.push_back(range);
        valid = !__builtin_mul_overflow(range, groups.radix, &range);
    }
    require(valid,
            "it needs a radix of 2 to 256 and groups below 2^63, but has {} and groups of {}",
            groups.radix, size);
    groups.bits = std::bit_width(static_cast<uint64_t>(range - 1));
    return groups;
}

int64_t wordBits(DataType type)
{
    require(type == DataType::UInt8 || type == DataType::UInt32,
            "its words must be uint8 or uint32, not {}", toString(type));
    return static_cast<int64_t>(8 * sizeOf(type));
}

Expression withZerosAfter(GraphBuilder &graph, Expression x, int64_t count)
{
    return {graph, graph.add(ops::Pad{{0, 0, 0}, {0, count, 0}}, {x.id(), x.number(0).id()})};
}

/// The bits of numbers `from` bits wide, lowest first, as `count` numbers `to` bits wide.
Expression regroupBits(GraphBuilder &graph, Expression x, int64_t from, int64_t to, int64_t count)
{
    using enum ops::Binary::Kind;
    const Shape shape = x.shape();
    // The most numbers that a result has bits of.
    const int64_t reach = piecesOf(to - std::gcd(from, to), from) + 1;
    const Expression starts = countTo(graph, count).reshape({count, 1}) * double(to);
    const Expression sources = starts / starts.number(double(from)) + countTo(graph, reach);
    const Expression shifts = (sources * double(from) - starts).reshape({count, reach, 1});
    const Expression parts = withZerosAfter(graph, x, reach).gather(1, sources);
    // Of the two shifts, the one by a negative amount gives zero.
    const Expression moved =
        parts.combine(ShiftLeft, shifts.cast(x.element()))
            .combine(BitOr, parts.combine(ShiftRight, (-shifts).cast(x.element())));
    const Tensor mask = Tensor::of<uint64_t>({}, {(uint64_t{1} << to) - 1});
    return moved.reduce(ops::Reduce::Kind::Sum, {2})
        .combine(BitAnd, {graph, graph.constant(mask)})
        .reshape({shape[0], count, shape[2]});
}

Outputs pack(NodeContext &node)
{
    GraphBuilder &graph = node.graph;
    const CodeGroups groups = codeGroupsOf(node);
    const DataType word =
        dataTypeFromOnnx(node.integer("output_type", onnxCodeOf(DataType::UInt8)));
    Shape shape = node.operand().shape();
    const int axis = normaliseAxis(node.integer("axis", -1), node.operand().rank());
    const auto [outer, length, inner] = splitAt(shape, axis);
    const int64_t count = piecesOf(length, groups.size());
    shape[axis] = piecesOf(count * groups.bits, wordBits(word));

    const Expression codes = aroundAxis(node.operand(), axis).cast(DataType::UInt64);
    const Expression digits = withZerosAfter(graph, codes, count * groups.size() - length)
                                  .reshape({outer, count, groups.size(), inner});
    const Expression numbers = (digits * groups.placeValuesIn(graph))
                                   .reduce(ops::Reduce::Kind::Sum, {2})
                                   .reshape({outer, count, inner});
    return regroupBits(graph, numbers, groups.bits, wordBits(word), shape[axis])
        .cast(word)
        .reshape(shape);
}

Outputs unpack(NodeContext &node)
{
    GraphBuilder &graph = node.graph;
    const CodeGroups groups = codeGroupsOf(node);
    const int64_t width = wordBits(node.operand().element());
    Shape shape = node.operand().shape();
    const int axis = normaliseAxis(node.integer("axis", -1), node.operand().rank());
    const auto [outer, words, inner] = splitAt(shape, axis);
    const int64_t length = elementCount(Shape{knownInteger(node, 1, "count")});
    const int64_t count = piecesOf(length, groups.size());
    require(piecesOf(count * groups.bits, width) == words,
            "{} codes take {} words, but axis {} of {} has {}", length,
            piecesOf(count * groups.bits, width), axis, toString(shape), words);
    shape[axis] = length;

    const Expression packed = aroundAxis(node.operand(), axis).cast(DataType::UInt64);
    Expression codes = regroupBits(graph, packed, width, groups.bits, count);
    if (groups.size() > 1)
        codes = (codes.reshape({outer, count, 1, inner}) / groups.placeValuesIn(graph))
                    .combine(ops::Binary::Kind::Remainder, codes.number(double(groups.radix)))
                    .reshape({outer, count * groups.size(), inner});
    return codes.cast(DataType::UInt8).slice(1, 0, length).reshape(shape);
}

} // namespace

OperatorTable packingOperators()
{
    return {{"Pack", pack}, {"Unpack", unpack}};
}

} // namespace onnxinfer::importer
