#include "accelerators/npu/onnx/values.h"

#include "accelerators/npu/onnx/fitting.h"
#include "accelerators/npu/onnx/layers.h"
#include "accelerators/npu/onnx/operators.h"
#include "accelerators/npu/onnx/unfit.h"
#include "engine/graph/sole_float.h"
#include "engine/onnx/tensor_proto.h"
#include "engine/ops/binary.h"
#include "engine/ops/conv.h"
#include "engine/ops/integer_conv.h"
#include "engine/ops/matmul.h"
#include "engine/ops/picking.h"

#include <cmath>

namespace onnxinfer::npu {
namespace {

using Arithmetic = ops::Binary::Kind;

template <typename Operator>
const Operator *layerOf(const Node &node)
{
    const auto *layer = node.as<ChannelsFirst>();
    return layer ? layer->op.as<Operator>() : nullptr;
}

bool onlyPicks(const Node &node)
{
    const auto *layer = node.as<ChannelsFirst>();
    return ops::picksElements(layer ? Node{layer->op} : node);
}

bool roundsAnything(const Graph &graph)
{
    return std::ranges::any_of(graph.nodes, [](const Node &node) {
        return layerOf<ops::IntegerConv>(node) || functionOf(node, ops::Unary::Kind::Quantise);
    });
}

} // namespace

const ops::Unary *functionOf(const Node &node, ops::Unary::Kind kind)
{
    const auto *op = node.as<ops::Unary>();
    return op && op->kind == kind ? op : nullptr;
}

bool isUnsigned(DataType element)
{
    return element == DataType::UInt8 || element == DataType::UInt16;
}

std::optional<float> operandOf(const Graph &graph, const Node &node, Arithmetic kind)
{
    const auto *op = node.as<ops::Binary>();
    const auto number = op && op->kind == kind ? soleFloatOf(graph[node.inputs[1]]) : std::nullopt;
    return std::isnormal(number.value_or(0)) ? number : std::nullopt;
}

int shiftOf(const Graph &graph, const Node &node)
{
    const float shift = operandOf(graph, node, Arithmetic::Add).value_or(0) -
                        operandOf(graph, node, Arithmetic::Sub).value_or(0);
    return shift == std::rint(shift) && std::abs(shift) <= UINT16_MAX ? int(shift) : 0;
}

Values::Values(const Graph &graph, Emitter &onnx)
    : graph_(graph), onnx_(onnx), names_(graph.size()), quantised_(graph.size()),
      foreseen_(graph.size())
{
    foresee();
    const Profile &profile = onnx.profile();
    const bool castsInputs =
        profile.integers == Profile::Integers::SymmetricPairs ||
        (profile.castsBytesOnlyAtEdges && profile.takes("Cast") && !roundsAnything(graph));
    for (const NodeId id : graph.inputs) {
        names_[id] = onnx.input(graph[id].type);
        if (!isUnsigned(graph[id].type.element))
            continue;
        const float scale = foreseen_[id].scale;
        Coded input{
            names_[id], {scale > 0 ? scale : 1, 0, graph[id].type.element}, Coded::Form::Input};
        if (castsInputs) {
            input.name = onnx.node("Cast", {input.name},
                                   {{"to", int64_t{importer::onnxCodeOf(DataType::Float32)}}});
            input.form = Coded::Form::Floats;
        }
        quantised_[id] = {input};
    }
}

void Values::foresee()
{
    const std::vector<int> uses = graph_.useCounts();
    for (NodeId id = graph_.size(); id-- > 0;) {
        const Node &node = graph_[id];
        const Foresight own = foreseen_[id];
        const int shift = shiftOf(graph_, node);
        if (const float factor = operandOf(graph_, node, Arithmetic::Mul).value_or(0); factor > 0)
            foreseen_[node.inputs[0]].scale = factor;
        if (onlyPicks(node) || node.as<ops::Cast>() || shift != 0) {
            for (const NodeId input : node.inputs) {
                if (own.scale != 0)
                    foreseen_[input].scale = own.scale;
                if (own.zero)
                    foreseen_[input].zero = *own.zero + shift;
            }
        }
        if (node.as<ops::Cast>() && node.type.element == DataType::UInt8)
            foreseen_[node.inputs[0]].zero = 0;
        if (codingOf(id))
            foreseeLayerBefore(id, uses);
    }
}

void Values::foreseeLayerBefore(NodeId rounding, const std::vector<int> &uses)
{
    std::vector<NodeId> chain{rounding, graph_[rounding].inputs[0]};
    while (uses[chain.back()] == 1 && functionOf(graph_[chain.back()], ops::Unary::Kind::Clamp))
        chain.push_back(graph_[chain.back()].inputs[0]);
    const Node &layer = graph_[chain.back()];
    if (uses[chain.back()] != 1 || !(layerOf<ops::IntegerConv>(layer) || layerOf<ops::Conv>(layer)))
        return;
    if (chain.size() == 2)
        foreseen_[chain.back()].rounding = rounding;
    if (graph_[rounding].as<ops::Unary>()->gamma == 1 && foreseen_[rounding].scale != 0) {
        for (const NodeId link : chain)
            foreseen_[link].gain = foreseen_[rounding].scale;
    }
}

std::optional<Coding> Values::codingOf(NodeId id) const
{
    const ops::Unary *op = functionOf(graph_[id], ops::Unary::Kind::Quantise);
    if (!op || graph_[id].type.element != DataType::Float32 || !(op->gamma > 0) ||
        op->alpha != std::rint(op->alpha) || op->beta != std::rint(op->beta))
        return std::nullopt;
    const float lowest = std::min(op->alpha, 0.0f);
    const float highest = std::max(op->beta, 0.0f);
    Coding coding{op->gamma * foreseen_[id].gain};
    if (highest - lowest > UINT8_MAX && onnx_.profile().mayLackFloats)
        coding.element = DataType::UInt16;
    if (highest - lowest > float(coding.highest()))
        return std::nullopt;
    // A clamp before it may have narrowed its range, so that several zero points would do.
    for (const int zero :
         {foreseen_[id].zero.value_or(-1), (coding.highest() + 1) / 2, int(-lowest)}) {
        coding.zero = zero;
        if (zero >= int(-lowest) && zero + int(highest) <= coding.highest())
            break;
    }
    return coding;
}

Name Values::nameOf(NodeId id)
{
    if (const Tensor *value = graph_[id].constant(); value && names_[id].empty())
        names_[id] = onnx_.constant(*value);
    const std::optional<Quantised> &known = quantised_[id];
    if (!known)
        return names_[id];

    const auto &[integers, origin, factor] = *known;
    const DataType element = graph_[id].type.element;
    if (isUnsigned(element) &&
        (integers.form == Coded::Form::Unsigned || integers.form == Coded::Form::Input))
        return integers.name;
    Name x = factor == 1 ? wholeNumbers(onnx_, integers, origin)
                         : dequantise(onnx_, integers, factor, origin);
    if (element == DataType::Float32)
        return x;
    return onnx_.node("Cast", {x}, {{"to", int64_t{importer::onnxCodeOf(element)}}});
}

std::optional<Values::Quantised> Values::afterArithmetic(const Node &node, Quantised x) const
{
    const DataType element = x.integers.coding.element;
    if (const auto *cast = node.as<ops::Cast>()) {
        const bool fits = cast->to == DataType::Float32 ||
                          (x.factor == 1 && cast->to == element && x.origin == 0) ||
                          (x.factor == 1 && cast->to == DataType::Int8 &&
                           element == DataType::UInt8 && x.origin == -INT8_MIN);
        return fits ? std::optional(x) : std::nullopt;
    }
    if (const float factor = operandOf(graph_, node, Arithmetic::Mul).value_or(0); factor > 0) {
        x.factor *= factor;
        return std::isnormal(x.factor) ? std::optional(x) : std::nullopt;
    }
    const int shift = shiftOf(graph_, node);
    x.origin -= float(shift);
    return shift != 0 && x.factor == 1 ? std::optional(x) : std::nullopt;
}

std::optional<Values::Quantised> Values::afterMoving(const Node &node, Quantised x)
{
    Coding coding = x.integers.coding;
    for (const NodeId input : node.inputs) {
        const std::optional<Quantised> &part = quantised_[input];
        if (!part || part->origin != x.origin || part->factor != x.factor ||
            part->integers.coding.element != coding.element)
            return std::nullopt;
    }
    const bool areFloats = x.integers.form == Coded::Form::Floats;
    const Name moved = writeNode(onnx_, graph_, node, [&](size_t number) {
        return dequantise(onnx_, quantised_[node.inputs[number]]->integers,
                          areFloats ? 1 : coding.scale, float(coding.zero));
    });
    x.integers =
        areFloats ? Coded{moved, coding, Coded::Form::Floats} : quantise(onnx_, moved, coding);
    return x;
}

Values::Quantised Values::afterRounding(NodeId id, Coding coding)
{
    const ops::Unary &op = *graph_[id].as<ops::Unary>();
    const NodeId input = graph_[id].inputs[0];
    const float lowest = op.alpha > float(-coding.zero) ? op.alpha * coding.scale : -INFINITY;
    const float highest =
        op.beta < float(coding.highest() - coding.zero) ? op.beta * coding.scale : INFINITY;
    if (std::isfinite(lowest) || std::isfinite(highest)) {
        Name x = nameOf(input);
        // The clamp is an operator like any other, which must stand between two pairs.
        if (!quantised_[input] && onnx_.profile().integers == Profile::Integers::Pairs)
            x = dequantise(onnx_, quantise(onnx_, x, coding), coding.scale, float(coding.zero));
        return {quantise(onnx_, writeClip(onnx_, x, lowest, highest), coding), float(coding.zero)};
    }

    std::optional<Quantised> x = quantised_[input];
    if (!x || x->factor != coding.scale || x->origin != float(coding.zero) ||
        x->integers.coding.element != coding.element)
        return {quantise(onnx_, nameOf(input), coding), float(coding.zero)};
    // It is rounded already.
    if (x->integers.form == Coded::Form::Input)
        x->integers.coding = coding;
    return {x->integers, x->origin};
}

std::optional<Values::Quantised> Values::asQuantised(NodeId id)
{
    if (const auto coding = codingOf(id))
        return afterRounding(id, *coding);
    const Node &node = graph_[id];
    const NodeId input = node.inputs[0];
    if (const std::optional<Quantised> x = quantised_[input]) {
        if (auto y = onlyPicks(node) ? afterMoving(node, *x) : afterArithmetic(node, *x))
            return y;
    }
    // Such a provider was given only those casts to bytes whose numbers are whole.
    const int zero = shiftOf(graph_, node);
    const bool leadsToBytes = node.as<ops::Cast>()
                                  ? node.type.element == DataType::UInt8
                                  : foreseen_[id].zero == 0 && zero > 0 && zero <= UINT8_MAX;
    if (!onnx_.profile().castsBytesOnlyAtEdges || !leadsToBytes)
        return std::nullopt;
    return Quantised{quantise(onnx_, nameOf(input), {1, zero})};
}

void Values::writeIntegerConv(NodeId id, const ops::IntegerConv &op)
{
    const NodeId input = graph_[id].inputs[0];
    requireFit(!op.rounding, "it has been narrowed for the CPU");
    requireFit(op.window.empty() || op.window[0].size <= onnx_.profile().tallestIntegerKernel,
               "its kernel is too tall");
    requireTakenLayer(onnx_.profile(), op.window, op.groups, graph_[input].type.shape);
    const std::optional<Quantised> &data = quantised_[input];
    const Coded x = withZero(
        onnx_, data ? data->integers : Coded{nameOf(input), {}, Coded::Form::Input}, op.zero);
    const Foresight &ahead = foreseen_[id];
    if (const auto coding = ahead.rounding ? codingOf(*ahead.rounding) : std::nullopt) {
        if (const auto y = writeRoundedLayer(onnx_, op, x, ahead.gain, *coding)) {
            quantised_[id] = {*y, float(coding->zero), coding->scale};
            return;
        }
    }
    names_[id] = writeIntegerLayer(onnx_, op, x, ahead.gain);
}

Name Values::writeOther(NodeId id)
{
    Node node = graph_[id];
    const float gain = foreseen_[id].gain;
    const std::optional<Quantised> &x = quantised_[node.inputs[0]];
    if (const auto *conv = layerOf<ops::Conv>(node); conv && x) {
        requireTakenLayer(onnx_.profile(), conv->window, conv->groups,
                          graph_[node.inputs[0]].type.shape);
        if (x->origin >= 0 && x->origin <= float(x->integers.coding.highest()))
            return writeLayerOfSteps(onnx_, *node.as<ChannelsFirst>(),
                                     withZero(onnx_, x->integers, int(x->origin)), x->factor, gain);
    }
    if (const auto *clamp = functionOf(node, ops::Unary::Kind::Clamp))
        node.op = ops::Unary{clamp->kind, clamp->alpha * gain, clamp->beta * gain};

    Name y = writeNode(onnx_, graph_, node, [&](size_t number) {
        const Tensor *constant = graph_[node.inputs[number]].constant();
        if (constant && (node.as<ops::Binary>() || node.as<ops::MatMul>()) &&
            constant->element() == DataType::Float32) {
            if (const std::optional<Quantised> &other = quantised_[node.inputs[1 - number]])
                return operandBeside(onnx_, *constant, other->integers.coding.element);
        }
        return nameOf(node.inputs[number]);
    });
    return layerOf<ops::Conv>(node) && gain != 1 ? onnx_.withNumber("Mul", y, gain) : y;
}

void Values::write(NodeId id)
{
    onnx_.setOrigins(graph_[id].origins);
    if (const auto *conv = layerOf<ops::IntegerConv>(graph_[id]))
        return writeIntegerConv(id, *conv);
    quantised_[id] = asQuantised(id);
    if (!quantised_[id])
        names_[id] = writeOther(id);
}

} // namespace onnxinfer::npu
