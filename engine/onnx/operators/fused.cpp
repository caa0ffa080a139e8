// What ONNX Runtime's optimiser makes of several operators, taken apart again.
#include "engine/onnx/operators/quantisation.h"
#include "engine/onnx/operators/windows.h"

namespace onnxinfer::importer {
namespace {

/// The operator that the attribute `activation` names, if any.
Expression withNamedActivation(const NodeContext &node, Expression x, Attributes parameters)
{
    static constexpr auto known = std::to_array<std::string_view>(
        {"Clip", "Elu", "HardSigmoid", "HardSwish", "LeakyRelu", "ParametricSoftplus", "Relu",
         "ScaledTanh", "Selu", "Sigmoid", "Softplus", "Softsign", "Tanh", "ThresholdedRelu"});
    const std::string name = node.find<std::string>("activation").value_or("");
    if (name.empty())
        return x;
    require(std::ranges::count(known, name) > 0, "its activation '{}' is not supported", name);
    return lowerAs(node, name, {x}, std::move(parameters))[0];
}

Expression fromNhwc(const NodeContext &node)
{
    require(node.operand().rank() >= 3, "it needs [N,...,C] with a spatial axis, but gets {}",
            toString(node.operand().shape()));
    return {node.graph, toChannelsFirst(node.graph, node.input())};
}

template <bool ChannelsLast>
Outputs fusedConv(NodeContext &node)
{
    std::vector inputs{ChannelsLast ? fromNhwc(node) : node.operand(), node.operand(1)};
    if (node.hasInput(2))
        inputs.push_back(node.operand(2));
    Expression y = computeAs("Conv", node, inputs);
    if (ChannelsLast)
        y = {node.graph, toChannelsLast(node.graph, y.id())};
    if (node.hasInput(3))
        y = y + node.operand(3);

    const auto values =
        node.find<std::vector<float>>("activation_params").value_or(std::vector<float>());
    require(values.size() <= 2, "it has {} activation_params, but takes at most 2", values.size());
    const bool clips = node.find<std::string>("activation") == "Clip";
    Attributes parameters;
    if (!values.empty())
        parameters[clips ? "min" : "alpha"] = values[0];
    if (values.size() == 2)
        parameters[clips ? "max" : "beta"] = values[1];
    return withNamedActivation(node, y, std::move(parameters));
}

Outputs nhwcMaxPool(NodeContext &node)
{
    return toChannelsLast(node.graph, computeAs("MaxPool", node, {fromNhwc(node)}).id());
}

Outputs fusedGemm(NodeContext &node)
{
    std::vector inputs{node.operand(0), node.operand(1)};
    if (node.hasInput(2))
        inputs.push_back(node.operand(2));
    Attributes parameters;
    for (const std::string name : {"alpha", "beta", "gamma"}) {
        if (const auto value = node.find<float>("activation_" + name))
            parameters[name] = *value;
    }
    return withNamedActivation(node, computeAs("Gemm", node, inputs), std::move(parameters));
}

Outputs fusedMatMul(NodeContext &node)
{
    const auto matrices = [&](size_t index, const std::string &letter) {
        const Expression x = node.operand(index);
        if (x.rank() < 2)
            return x;
        Axes order = identityPermutation(x.rank());
        // The rows come before the batch axes.
        if (node.flag("transBatch" + letter))
            std::rotate(order.begin(), order.begin() + 1, order.end() - 1);
        if (node.flag("trans" + letter))
            std::swap(order.end()[-2], order.back());
        return x.transpose(order);
    };
    return lowerAs(node, "MatMul", {matrices(0, "A"), matrices(1, "B")})[0] * node.real("alpha", 1);
}

Expression plusOptional(const NodeContext &node, Expression x, size_t index)
{
    return node.hasInput(index) ? x + node.operand(index) : x;
}

Outputs biasGelu(NodeContext &node)
{
    return plusOptional(node, node.operand(), 1).map(ops::Unary::Kind::Gelu);
}

Outputs fastGelu(NodeContext &node)
{
    return lowerAs(node, "Gelu", {plusOptional(node, node.operand(), 1)},
                   {{"approximate", std::string("tanh")}});
}

Outputs quickGelu(NodeContext &node)
{
    const Expression x = node.operand();
    return x * (x * node.real("alpha", 1.702f)).map(ops::Unary::Kind::Sigmoid);
}

/// The reciprocal of the root mean square over the axes from `axis`.
Expression inverseRootMeanSquare(Expression x, int64_t axis, float epsilon)
{
    const Axes axes = axisRange(normaliseAxis(axis, x.rank()), x.rank());
    return x.number(1) /
           ((x * x).reduce(ops::Reduce::Kind::Mean, axes) + epsilon).map(ops::Unary::Kind::Sqrt);
}

Outputs simplifiedLayerNormalization(NodeContext &node)
{
    const Expression x = node.operand();
    const Expression inverse =
        inverseRootMeanSquare(x, node.integer("axis", -1), node.real("epsilon", 1e-5f));
    return std::vector{x * inverse * node.operand(1).cast(x.element()), inverse};
}

Outputs skipLayerNormalization(NodeContext &node)
{
    const Expression sum = plusOptional(node, node.operand(0), 4) + node.operand(1);
    std::vector outputs =
        lowerAs(node, "LayerNormalization", {sum, node.operand(2), optionalOperand(node, 3)},
                {{"epsilon", node.real("epsilon", 1e-12f)}}, 3);
    outputs.push_back(sum);
    return outputs;
}

Outputs skipSimplifiedLayerNormalization(NodeContext &node)
{
    const Expression sum = plusOptional(node, node.operand(0), 3) + node.operand(1);
    const Expression inverse = inverseRootMeanSquare(sum, -1, node.real("epsilon", 1e-12f));
    const Expression mean = sum.number(0).broadcast(inverse.shape());
    return std::vector{sum * inverse * node.operand(2), mean, inverse, sum};
}

} // namespace

OperatorTable fusedOperators()
{
    return {
        {"SimplifiedLayerNormalization", simplifiedLayerNormalization},
        {"com.microsoft.BiasGelu", biasGelu},
        {"com.microsoft.FastGelu", fastGelu},
        {"com.microsoft.FusedConv", fusedConv<false>},
        {"com.microsoft.FusedGemm", fusedGemm},
        {"com.microsoft.FusedMatMul", fusedMatMul},
        {"com.microsoft.Gelu", biasGelu},
        {"com.microsoft.NhwcFusedConv", fusedConv<true>},
        {"com.microsoft.NhwcMaxPool", nhwcMaxPool},
        {"com.microsoft.QuickGelu", quickGelu},
        {"com.microsoft.SkipLayerNormalization", skipLayerNormalization},
        {"com.microsoft.SkipSimplifiedLayerNormalization", skipSimplifiedLayerNormalization},
        {"com.microsoft.TransposeMatMul", fusedMatMul},
    };
}

} // namespace onnxinfer::importer
