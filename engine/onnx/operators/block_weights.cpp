// Weights of a few bits each, packed into bytes, with a scale for each block.
#include "engine/onnx/operators/operands.h"
#include "engine/onnx/operators/operators.h"
#include "engine/onnx/tensor_proto.h"

namespace onnxinfer::importer {
namespace {

template <typename T>
Expression constantList(GraphBuilder &graph, const std::vector<T> &values)
{
    return {graph, graph.constant(Tensor::of<T>({std::ssize(values)}, values))};
}

/// [rows, n] bytes -> [rows, n, 8 / bits] fields, lowest bits first.
Expression bitFields(GraphBuilder &graph, Expression bytes, int64_t bits)
{
    bytes = bytes.reshape({bytes.shape()[0], bytes.shape()[1], 1});
    if (bits == 8)
        return bytes;
    std::vector<uint8_t> places;
    for (int64_t shift = 0; shift < 8; shift += bits)
        places.push_back(static_cast<uint8_t>(1U << shift));
    return (bytes / constantList(graph, places))
        .combine(ops::Binary::Kind::Modulo, bytes.number(1U << bits));
}

Outputs matMulNBits(NodeContext &node)
{
    GraphBuilder &graph = node.graph;
    const auto depth = node.required<int64_t>("K");
    const auto columns = node.required<int64_t>("N");
    const auto block = node.required<int64_t>("block_size");
    const int64_t bits = node.integer("bits", 4);
    require(bits == 2 || bits == 4 || bits == 8, "it has {} bits, but takes 2, 4 or 8", bits);
    require(!node.hasInput(4) && !node.flag("weight_prepacked"),
            "reordered or prepacked weights are not supported; quantise the model without them");
    require(depth > 0 && columns > 0 && block > 0 && block % 8 == 0,
            "its K {}, N {} and block_size {} are not all valid", depth, columns, block);
    const int64_t blocks = (depth - 1) / block + 1;
    const auto rowsOf = [&](size_t index, const Shape &shape, std::string_view what) {
        const Expression x = node.operand(index);
        require(x.count() == elementCount(shape), "its {} are {}, but must be {}", what,
                toString(x.shape()), toString(shape));
        return x.reshape({columns, x.count() / columns});
    };
    const auto perBlock = [&](Expression x) {
        return x.cast(DataType::Float32).reshape({columns, blocks, 1});
    };

    const Expression steps =
        bitFields(graph, rowsOf(1, {columns, blocks, block / 8 * bits}, "weights"), bits)
            .reshape({columns, blocks, block})
            .cast(DataType::Float32);
    Expression zero = steps.number(1U << (bits - 1));
    if (node.hasInput(3) && node.operand(3).element() == DataType::UInt8) {
        const Expression bytes = rowsOf(3, {columns, (blocks * bits + 7) / 8}, "zero points");
        const Expression fields = bitFields(graph, bytes, bits);
        zero = perBlock(fields.reshape({columns, fields.count() / columns}).slice(1, 0, blocks));
    } else if (node.hasInput(3)) {
        zero = perBlock(rowsOf(3, {columns, blocks}, "zero points"));
    }
    const Expression weights = ((steps - zero) * perBlock(rowsOf(2, {columns, blocks}, "scales")))
                                   .reshape({columns, blocks * block})
                                   .slice(1, 0, depth);
    const Expression y = lowerAs(node, "MatMul", {node.operand(), weights.transpose({1, 0})})[0];
    return node.hasInput(5) ? y + node.operand(5) : y;
}

/// GGUF's blocks, one in each row of bytes. All that is read from them is float32 [blocks, n].
class GgufBlocks {
public:
    GgufBlocks(GraphBuilder &graph, Expression bytes) : graph_(graph), bytes_(bytes) {}

    /// `count` fields of `bits` each. Each `group` of bytes gives all its lowest fields first.
    Expression fields(int64_t offset, int64_t count, int64_t bits, int64_t group = 1) const
    {
        const int64_t length = count * bits / 8;
        const Expression groups =
            bytes_.slice(1, offset, length).reshape({blocks() * length / group, group});
        return bitFields(graph_, groups, bits)
            .transpose({0, 2, 1})
            .reshape({blocks(), count})
            .cast(DataType::Float32);
    }

    Expression half(int64_t offset) const
    {
        const Expression bits = fields(offset, 1, 8) + fields(offset + 1, 1, 8) * 256;
        return reinterpreted(bits.cast(DataType::UInt16), DataType::Float16);
    }

    Expression signedBytes(int64_t offset, int64_t count) const
    {
        return reinterpreted(bytes_.slice(1, offset, count), DataType::Int8);
    }

    Expression nibbles(int64_t offset) const { return fields(offset, 32, 4, 16); }
    Expression fiveBits(int64_t offset) const
    {
        return fields(offset, 32, 1) * 16 + nibbles(offset + 4);
    }
    Expression lookUp(Expression codes, const std::vector<float> &codebook) const
    {
        return constantList(graph_, codebook).gather(0, codes);
    }
    Expression joined(Expression first, Expression second) const
    {
        return joinedAlong(graph_, 1, {first, second});
    }

    /// One value for each part of a block of 256 -> one for each element.
    Expression spread(Expression parts) const
    {
        const int64_t count = parts.shape()[1];
        return parts.reshape({blocks(), count, 1})
            .broadcast({blocks(), count, 256 / count})
            .reshape({blocks(), 256});
    }

private:
    int64_t blocks() const { return bytes_.shape()[0]; }

    Expression reinterpreted(Expression x, DataType type) const
    {
        return Expression(graph_, graph_.add(ops::BitCast{type}, {x.id()})).cast(DataType::Float32);
    }

    GraphBuilder &graph_;
    Expression bytes_;
};

struct GgufFormat {
    int64_t values;
    int64_t bytes;
    Expression (*decode)(const GgufBlocks &b);
};

Expression decodeIq4(const GgufBlocks &b)
{
    return b.half(0) * b.lookUp(b.nibbles(2), {-127, -104, -83, -65, -49, -35, -22, -10, 1, 13, 25,
                                               38, 53, 69, 89, 113});
}

Expression decodeMxfp4(const GgufBlocks &b)
{
    const Expression exponent = b.fields(0, 1, 8) + -128;
    return exponent.number(2).combine(ops::Binary::Kind::Pow, exponent) *
           b.lookUp(b.nibbles(1), {0, 1, 2, 3, 4, 6, 8, 12, 0, -1, -2, -3, -4, -6, -8, -12});
}

Expression decodeQ2K(const GgufBlocks &b)
{
    const Expression parts = b.fields(0, 32, 4, 16);
    return b.spread(b.half(80) * parts.slice(1, 0, 16)) * b.fields(16, 256, 2, 32) -
           b.spread(b.half(82) * parts.slice(1, 16, 16));
}

Expression decodeQ3K(const GgufBlocks &b)
{
    const Expression scales = b.fields(96, 16, 4, 8) + b.fields(104, 16, 2, 4) * 16 + -32;
    return b.spread(b.half(108) * scales) *
           (b.fields(32, 256, 2, 32) + b.fields(0, 256, 1, 32) * 4 + -4);
}

/// Eight scales and eight minima of six bits share twelve bytes. The last four of each keep their
/// low bits in the last four bytes, and their top bits above the first four.
Expression scaledInEighths(const GgufBlocks &b, Expression steps)
{
    const auto sixBits = [&](int64_t which) {
        const Expression top = b.fields(4 + 4 * which, 16, 2, 4).slice(1, 12, 4);
        return b.joined(b.fields(4 + 4 * which, 4, 8) - top * 64,
                        b.fields(12, 8, 4, 4).slice(1, 4 * which, 4) + top * 16);
    };
    return b.spread(b.half(0) * sixBits(0)) * steps - b.spread(b.half(2) * sixBits(1));
}

Expression decodeQ5K(const GgufBlocks &b)
{
    return scaledInEighths(b, b.fields(48, 256, 4, 32) + b.fields(16, 256, 1, 32) * 16);
}

Expression decodeQ6K(const GgufBlocks &b)
{
    return b.spread(b.half(208) * b.signedBytes(192, 16)) *
           (b.fields(0, 256, 4, 64) + b.fields(128, 256, 2, 32) * 16 + -32);
}

GgufFormat ggufFormatOf(const NodeContext &node)
{
    using B = const GgufBlocks &;
    node.required<std::string>("format");
    return node.choice<GgufFormat>(
        "format",
        {
            {"gguf:q4_0", {32, 18, [](B b) { return b.half(0) * (b.nibbles(2) + -8); }}},
            {"gguf:q4_1", {32, 20, [](B b) { return b.half(0) * b.nibbles(4) + b.half(2); }}},
            {"gguf:q5_0", {32, 22, [](B b) { return b.half(0) * (b.fiveBits(2) + -16); }}},
            {"gguf:q5_1", {32, 24, [](B b) { return b.half(0) * b.fiveBits(4) + b.half(2); }}},
            {"gguf:q8_0", {32, 34, [](B b) { return b.half(0) * b.signedBytes(2, 32); }}},
            {"gguf:q8_1", {32, 36, [](B b) { return b.half(0) * b.signedBytes(4, 32); }}},
            {"gguf:q2_k", {256, 84, decodeQ2K}},
            {"gguf:q3_k", {256, 110, decodeQ3K}},
            {"gguf:q4_k",
             {256, 144, [](B b) { return scaledInEighths(b, b.fields(16, 256, 4, 32)); }}},
            {"gguf:q5_k", {256, 176, decodeQ5K}},
            {"gguf:q6_k", {256, 210, decodeQ6K}},
            {"gguf:iq4_nl", {32, 18, decodeIq4}},
            {"gguf:mxfp4", {32, 17, decodeMxfp4}},
        });
}

Outputs dequantizePacked(NodeContext &node)
{
    const GgufFormat format = ggufFormatOf(node);
    const Expression x = node.operand();
    const auto shape = node.required<Shape>("shape");
    const int64_t blocks = elementCount(shape) / format.values;
    require(!shape.empty() && shape.back() % format.values == 0,
            "the rows of its shape {} are not whole blocks of {}", toString(shape), format.values);
    require(x.element() == DataType::UInt8 && x.shape() == Shape{blocks * format.bytes},
            "its shape {} takes uint8[{}], but it gets {}", toString(shape), blocks * format.bytes,
            toString(node.graph[x.id()].type));
    const DataType type =
        dataTypeFromOnnx(node.integer("output_dtype", onnxCodeOf(DataType::Float32)));
    require(isFloat(type), "it cannot dequantise to {}", toString(type));
    return format.decode({node.graph, x.reshape({blocks, format.bytes})}).reshape(shape).cast(type);
}

} // namespace

OperatorTable blockWeightOperators()
{
    return {
        {"DequantizePacked", dequantizePacked,
         "Only q4_0, q4_1, q5_0, q5_1, q8_0, q8_1, q2_k to q6_k, iq4_nl and mxfp4"},
        {"com.microsoft.MatMulNBits", matMulNBits,
         "The weights become float32 when the model loads; without `g_idx`"},
    };
}

} // namespace onnxinfer::importer
