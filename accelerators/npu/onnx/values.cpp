#include "accelerators/npu/onnx/values.h"

#include "accelerators/npu/onnx/fitting.h"
#include "accelerators/npu/onnx/operators.h"
#include "accelerators/npu/onnx/unfit.h"
#include "engine/graph/sole_float.h"
#include "engine/onnx/tensor_proto.h"
#include "engine/ops/integer_conv.h"
#include "engine/ops/movement.h"
#include "engine/ops/unary_kinds.h"

#include <cmath>

namespace onnxinfer::npu {
namespace {

using Arithmetic = ops::Binary::Kind;
constexpr float kHighestByte = ops::kByteValues - 1;

template <typename Operator>
const Operator *layerOf(const Node &node)
{
    const auto *layer = node.as<ChannelsFirst>();
    return layer ? layer->op.as<Operator>() : nullptr;
}

const ops::Unary *functionOf(const Node &node, ops::Unary::Kind kind)
{
    const auto *op = node.as<ops::Unary>();
    return op && op->kind == kind ? op : nullptr;
}

bool onlyPicks(const Node &node)
{
    const auto *pool = layerOf<ops::Pool>(node);
    return node.as<ops::Reshape>() || node.as<ops::Transpose>() || node.as<ops::Slice>() ||
           node.as<ops::Concat>() || (pool && pool->kind == ops::Pool::Kind::Max);
}

/// The second operand of such a node, if it is one float32.
std::optional<float> operandOf(const Graph &graph, const Node &node, Arithmetic kind)
{
    const auto *op = node.as<ops::Binary>();
    const auto number = op && op->kind == kind ? soleFloatOf(graph[node.inputs[1]]) : std::nullopt;
    return std::isnormal(number.value_or(0)) ? number : std::nullopt;
}

/// One number if all filters have the same, which more providers take.
template <typename T>
Tensor perFilter(const std::vector<T> &values, bool areAlike)
{
    return areAlike ? Tensor::of<T>({}, {values[0]}) : Tensor::of({std::ssize(values)}, values);
}

template <typename T>
bool areAlike(const std::vector<T> &values)
{
    return std::ranges::count(values, values[0]) == std::ssize(values);
}

/// The same steps as uint8, which is how providers take those that are not symmetric.
Tensor asUnsigned(const Tensor &bytes)
{
    Tensor shifted({DataType::UInt8, bytes.shape()});
    std::ranges::transform(bytes.values<int8_t>(), shifted.values<uint8_t>().begin(),
                           [](int8_t byte) { return uint8_t(byte - INT8_MIN); });
    return shifted;
}

} // namespace

Values::Values(const Graph &graph, Emitter &onnx)
    : graph_(graph), onnx_(onnx), names_(graph.size()), bytes_(graph.size()), scales_(graph.size()),
      gains_(graph.size(), 1)
{
    for (const NodeId id : graph.inputs)
        names_[id] = onnx.input(graph[id].type);
    findScales();
}

void Values::findScales()
{
    const std::vector<int> uses = graph_.useCounts();
    for (NodeId id = graph_.size(); id-- > 0;) {
        const Node &node = graph_[id];
        if (const float factor = operandOf(graph_, node, Arithmetic::Mul).value_or(0); factor > 0)
            scales_[node.inputs[0]] = factor;
        if (scales_[id] == 0)
            continue;
        if (onlyPicks(node) || node.as<ops::Cast>() || operandOf(graph_, node, Arithmetic::Add) ||
            operandOf(graph_, node, Arithmetic::Sub)) {
            for (const NodeId input : node.inputs)
                scales_[input] = scales_[id];
        }
        if (const auto rounding = ops::byteRounding(node); !rounding || rounding->step != 1)
            continue;
        std::vector<NodeId> chain{id, node.inputs[0]};
        while (uses[chain.back()] == 1 && functionOf(graph_[chain.back()], ops::Unary::Kind::Clamp))
            chain.push_back(graph_[chain.back()].inputs[0]);
        if (uses[chain.back()] == 1 && layerOf<ops::IntegerConv>(graph_[chain.back()])) {
            for (const NodeId link : chain)
                gains_[link] = scales_[id];
        }
    }
}

Name Values::quantise(const Name &x, float scale, int zero)
{
    return onnx_.node("QuantizeLinear", {x, onnx_.number(scale),
                                         onnx_.constant(Tensor::of<uint8_t>({}, {uint8_t(zero)}))});
}

Name Values::dequantise(const Name &bytes, float scale, int zero)
{
    return onnx_.node(
        "DequantizeLinear",
        {bytes, onnx_.number(scale), onnx_.constant(Tensor::of<uint8_t>({}, {uint8_t(zero)}))});
}

std::optional<Values::Bytes> Values::bytesOf(NodeId id) const
{
    if (bytes_[id] || graph_[id].type.element != DataType::UInt8 || graph_[id].constant())
        return bytes_[id];
    return Bytes{names_[id], scales_[id] > 0 ? scales_[id] : 1};
}

Name Values::nameOf(NodeId id)
{
    if (const Tensor *value = graph_[id].constant(); value && names_[id].empty())
        names_[id] = onnx_.constant(*value);
    const std::optional<Bytes> &bytes = bytes_[id];
    if (!bytes)
        return names_[id];

    const auto &[name, scale, zero, offset, factor] = *bytes;
    const DataType element = graph_[id].type.element;
    if (element == DataType::UInt8)
        return name;
    const float origin = float(zero) - offset;
    Name x =
        origin >= 0 && origin <= kHighestByte
            ? dequantise(name, factor, int(origin))
            : onnx_.node("Add", {dequantise(name, factor, zero), onnx_.number(offset * factor)});
    if (element != DataType::Float32)
        x = onnx_.node("Cast", {x}, {{"to", int64_t{importer::onnxCodeOf(element)}}});
    return x;
}

std::optional<Values::Bytes> Values::afterArithmetic(const Node &node, Bytes x) const
{
    if (const auto *cast = node.as<ops::Cast>()) {
        const float lowest = x.offset - float(x.zero);
        const bool fits = cast->to == DataType::Float32 ||
                          (x.factor == 1 && cast->to == DataType::UInt8 && lowest == 0) ||
                          (x.factor == 1 && cast->to == DataType::Int8 && lowest == INT8_MIN);
        return fits ? std::optional(x) : std::nullopt;
    }
    if (const float factor = operandOf(graph_, node, Arithmetic::Mul).value_or(0); factor > 0) {
        x.factor *= factor;
        return std::isnormal(x.factor) ? std::optional(x) : std::nullopt;
    }
    const float shift = operandOf(graph_, node, Arithmetic::Add).value_or(0) -
                        operandOf(graph_, node, Arithmetic::Sub).value_or(0);
    x.offset += shift;
    const bool isWhole = shift == std::rint(shift) && std::abs(shift) <= kHighestByte;
    return shift != 0 && isWhole && x.factor == 1 ? std::optional(x) : std::nullopt;
}

std::optional<Values::Bytes> Values::afterMoving(const Node &node, Bytes x)
{
    std::vector<Name> parts;
    for (const NodeId input : node.inputs) {
        const auto part = bytesOf(input);
        if (!part || part->zero != x.zero || part->offset != x.offset || part->factor != x.factor)
            return std::nullopt;
        parts.push_back(part->name);
    }
    const Name moved = writeNode(onnx_, graph_, node, [&](size_t number) {
        return dequantise(parts[number], x.scale, x.zero);
    });
    x.name = quantise(moved, x.scale, x.zero);
    return x;
}

std::optional<Values::Bytes> Values::asBytes(NodeId id)
{
    const Node &node = graph_[id];
    const std::optional<Bytes> x = bytesOf(node.inputs[0]);
    if (const auto rounding = ops::byteRounding(node)) {
        const float scale = rounding->step * gains_[id];
        const int zero = rounding->zero;
        const bool isRoundedAlready =
            x && x->factor == scale && float(x->zero) - x->offset == float(zero);
        return Bytes{isRoundedAlready ? x->name : quantise(nameOf(node.inputs[0]), scale, zero),
                     scale, zero};
    }
    if (!x)
        return std::nullopt;
    return onlyPicks(node) ? afterMoving(node, *x) : afterArithmetic(node, *x);
}

Name Values::writeIntegerConv(const ops::IntegerConv &op, const Node &node, float gain)
{
    requireFit(!op.rounding, "it has been narrowed for the CPU");
    requireFit(op.window.empty() || op.window[0].size <= onnx_.profile().tallestIntegerKernel,
               "its kernel is too tall");
    const Bytes x = bytesOf(node.inputs[0]).value_or(Bytes{nameOf(node.inputs[0])});

    std::vector<float> sumScales = op.scales.toVector<float>();
    std::vector<float> weightScales;
    // What is left of a bias after its whole steps is nothing, unless it had too many.
    std::vector<float> offsets = op.offsets.toVector<float>();
    bool hasOffsets = false;
    for (size_t m = 0; m < sumScales.size(); ++m) {
        hasOffsets |= std::abs(offsets[m]) > std::abs(sumScales[m]);
        offsets[m] *= gain;
        weightScales.push_back(sumScales[m] * gain / x.scale);
        sumScales[m] = weightScales[m] * x.scale;
    }

    const std::vector<int8_t> zeros = op.weightZeros.toVector<int8_t>();
    const bool alike = areAlike(weightScales) && areAlike(zeros);
    const bool isSymmetric = areAlike(zeros) && zeros[0] == 0;
    const auto stored = [&](const Tensor &bytes) {
        return isSymmetric ? bytes : asUnsigned(bytes);
    };
    const auto dequantised = [&](const Name &integers, const std::vector<float> &scales,
                                 const Tensor &origins) {
        return onnx_.node(
            "DequantizeLinear",
            {integers, onnx_.constant(perFilter(scales, alike)), onnx_.constant(origins)},
            alike ? Attributes() : Attributes{{"axis", int64_t{0}}});
    };
    Name y = writeLayer(onnx_, op.window, op.groups,
                        {dequantise(x.name, x.scale, op.zero),
                         dequantised(onnx_.filters(stored(op.weights), kernelShape(op.window)),
                                     weightScales, stored(perFilter(zeros, alike))),
                         dequantised(onnx_.constant(op.bias), sumScales,
                                     perFilter(std::vector<int32_t>(zeros.size()), alike))});
    if (!hasOffsets)
        return y;
    Shape shape(node.type.rank(), 1);
    shape[1] = std::ssize(offsets);
    return onnx_.node("Add", {y, onnx_.constant(Tensor::of(shape, offsets))});
}

void Values::write(NodeId id)
{
    Node node = graph_[id];
    onnx_.setOrigins(node.origins);
    if (const auto *conv = layerOf<ops::IntegerConv>(node)) {
        names_[id] = writeIntegerConv(*conv, node, gains_[id]);
        return;
    }
    bytes_[id] = asBytes(id);
    if (bytes_[id])
        return;
    if (const auto *clamp = functionOf(node, ops::Unary::Kind::Clamp))
        node.op = ops::Unary{clamp->kind, clamp->alpha * gains_[id], clamp->beta * gains_[id]};
    names_[id] =
        writeNode(onnx_, graph_, node, [&](size_t number) { return nameOf(node.inputs[number]); });
}

} // namespace onnxinfer::npu
