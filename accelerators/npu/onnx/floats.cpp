#include "accelerators/npu/onnx/floats.h"

#include "accelerators/npu/onnx/grids.h"
#include "accelerators/npu/onnx/values.h"
#include "engine/ops/conv.h"
#include "engine/ops/integer_conv.h"
#include "engine/ops/matmul.h"
#include "engine/ops/picking.h"

#include <algorithm>

namespace onnxinfer::npu {
namespace {

/// Follows what Values would write, without writing it.
class FloatFinder {
public:
    explicit FloatFinder(const Graph &graph)
        : graph_(graph), uses_(graph.useCounts()), reader_(graph.size()), held_(graph.size())
    {
        for (NodeId id = 0; id < graph.size(); ++id) {
            for (const NodeId input : graph[id].inputs)
                reader_[input] = id;
            held_[id] = integersOf(graph[id]);
        }
    }

    bool needsFloats(NodeId id) const
    {
        const Node &node = graph_[id];
        if (!node.isComputed())
            return false;
        if (isUnsigned(node.type.element))
            return !readsIntegers(node);
        if (held_[id])
            return false;
        while (!readsIntegers(graph_[id]) && mayPrecedeRounding(graph_[id]))
            id = graph_[id].inputs[0];
        return !graph_[id].isComputed() || !readsIntegers(graph_[id]) ||
               !isOneOperator(graph_[id]) || !isRounded(id);
    }

private:
    struct Integers {
        bool has16Bits = false;
        /// Whether their scale has been applied.
        bool areScaled = false;
    };

    static std::optional<Integers> resultOf(const ops::Unary &function)
    {
        const float steps = std::max(function.beta, 0.0f) - std::min(function.alpha, 0.0f);
        if (function.kind != ops::Unary::Kind::Quantise || steps > UINT16_MAX)
            return std::nullopt;
        return Integers{.has16Bits = steps > UINT8_MAX};
    }

    /// If its result is written as integers.
    std::optional<Integers> integersOf(const Node &node) const
    {
        if (node.constant())
            return std::nullopt;
        if (isUnsigned(node.type.element))
            return Integers{.has16Bits = node.type.element == DataType::UInt16};
        if (!node.isComputed() || node.type.element != DataType::Float32)
            return std::nullopt;
        if (const auto *function = node.as<ops::Unary>())
            return resultOf(*function);
        std::optional<Integers> x = held_[node.inputs[0]];
        if (!x)
            return std::nullopt;
        if (const auto *conv = node.as<ops::Conv>())
            return hasIntegerWeights(node) ? resultOf(conv->activation) : std::nullopt;
        const auto holdsSteps = [&](NodeId id) { return held_[id] && !held_[id]->areScaled; };
        if (ops::picksElements(node))
            return node.inputs.size() == 1 || std::ranges::all_of(node.inputs, holdsSteps)
                       ? x
                       : std::nullopt;
        if (x->areScaled)
            return std::nullopt;
        x->areScaled = operandOf(graph_, node, ops::Binary::Kind::Mul).value_or(0) > 0;
        return x->areScaled || node.as<ops::Cast>() || shiftOf(graph_, node) != 0 ? x
                                                                                  : std::nullopt;
    }

    bool readsIntegers(const Node &node) const
    {
        return std::ranges::all_of(node.inputs,
                                   [&](NodeId id) { return held_[id] || graph_[id].constant(); });
    }

    /// Of a Conv. One with 8-bit data and weights would have been an IntegerConv.
    bool hasIntegerWeights(const Node &node) const
    {
        const std::optional<Integers> &data = held_[node.inputs[ops::Conv::Data]];
        return data && data->has16Bits && node.inputs.size() <= ops::Conv::Residual &&
               node.as<ops::Conv>()->finalActivation.isIdentity();
    }

    /// With no constant in floats.
    bool isOneOperator(const Node &node) const
    {
        using enum ops::Unary::Kind;
        if (const auto *function = node.as<ops::Unary>())
            return std::ranges::count(std::array{Expm1, Gelu, HardSwish, Log1p, Quantise, Silu},
                                      function->kind) == 0;
        if (const auto *conv = node.as<ops::Conv>())
            return hasIntegerWeights(node) &&
                   (conv->activation.isIdentity() || conv->activation.kind == Clamp);
        if (node.as<ops::Concat>())
            return std::ranges::none_of(node.inputs,
                                        [&](NodeId id) { return graph_[id].constant(); });
        if (!node.as<ops::Binary>() && !node.as<ops::MatMul>())
            return !node.as<ops::Attention>();
        return std::ranges::all_of(std::array{0, 1}, [&](int side) {
            const Tensor *constant = graph_[node.inputs[side]].constant();
            const std::optional<Integers> &other = held_[node.inputs[1 - side]];
            return !constant || (other && constant->element() == DataType::Float32 &&
                                 (other->has16Bits || findBytes(*constant)));
        });
    }

    /// A provider fuses a clamp with the rounding after it, and fit() puts moves after both.
    static bool mayPrecedeRounding(const Node &node)
    {
        return functionOf(node, ops::Unary::Kind::Clamp) || node.as<ops::Reshape>() ||
               node.as<ops::Transpose>();
    }

    /// Whether nothing but a QuantizeLinear reads it.
    bool isRounded(NodeId id) const
    {
        for (; uses_[id] == 1 && reader_[id] > id; id = reader_[id]) {
            const Node &reader = graph_[reader_[id]];
            if (!mayPrecedeRounding(reader))
                return reader.as<ops::Unary>() && held_[reader_[id]];
        }
        return false;
    }

    const Graph &graph_;
    std::vector<int> uses_;
    /// The last one, or 0 if no node reads it.
    std::vector<NodeId> reader_;
    std::vector<std::optional<Integers>> held_;
};

} // namespace

bool needsFloats(const Graph &graph, const Node &node)
{
    return FloatFinder(graph).needsFloats(NodeId(&node - graph.nodes.data()));
}

bool needsFloats(const Graph &graph)
{
    const FloatFinder finder(graph);
    for (NodeId id = 0; id < graph.size(); ++id) {
        if (finder.needsFloats(id))
            return true;
    }
    return false;
}

bool hasLayerOnIntegers(const Graph &graph)
{
    const FloatFinder finder(graph);
    for (NodeId id = 0; id < graph.size(); ++id) {
        const Node &node = graph[id];
        if ((node.as<ops::IntegerConv>() || node.as<ops::Conv>() || node.as<ops::MatMul>()) &&
            !finder.needsFloats(id))
            return true;
    }
    return false;
}

} // namespace onnxinfer::npu
