// ONNX Runtime's quantised forms of float operators: dequantise, compute, and quantise again.
#include "engine/onnx/operators/quantisation.h"

namespace onnxinfer::importer {
namespace {

/// By the scale at `scale` and the zero point after it, in the type of the input `like`.
Expression requantised(const NodeContext &node, Expression x, size_t scale, size_t like = 0)
{
    return quantised(node, x, singleOperand(node, scale), scale + 1, node.operand(like).element());
}

template <ops::Binary::Kind Function>
Outputs qLinearBinary(NodeContext &node)
{
    return requantised(node, dequantised(node, 0).combine(Function, dequantised(node, 3)), 6);
}

Outputs qLinearOf(std::string_view type, const NodeContext &node)
{
    const Expression x = fromStatedLayout(node, dequantised(node, 0));
    return requantised(node, toStatedLayout(node, computeAs(type, node, {x})), 3);
}

Outputs qLinearConcat(NodeContext &node)
{
    std::vector<Expression> parts{dequantised(node, 2)};
    for (size_t first = 5; first < node.inputCount(); first += 3)
        parts.push_back(dequantised(node, first));
    return requantised(node, computeAs("Concat", node, parts), 0, 2);
}

Outputs qLinearSoftmax(NodeContext &node)
{
    const Expression x = dequantised(node, 0);
    const int64_t axis = normaliseAxis(node.integer("axis", -1), x.rank());
    // As Softmax did before opset 13, the axis and all after it may count as one.
    const bool flattens = node.required<int64_t>("opset") < 13;
    const Expression rows = flattens ? lowerAs(node, "Flatten", {x}, {{"axis", axis}})[0] : x;
    const Expression y = lowerAs(node, "Softmax", {rows}, {{"axis", flattens ? 1 : axis}})[0];
    return requantised(node, y.reshape(x.shape()), 3);
}

Outputs qLinearWhere(NodeContext &node)
{
    return requantised(node, node.operand().select(dequantised(node, 1), dequantised(node, 4)), 7,
                       1);
}

Outputs dynamicQuantizeLstm(NodeContext &node)
{
    // Stored as [directions, inputs, 4 x hidden], with a scale for each direction or column.
    const auto weights = [&](size_t index, size_t scale) {
        const Expression stored = floatOperand(node, index);
        const Shape shape = stored.shape();
        require(shape.size() == 3, "its weights {} must have three axes", toString(shape));
        const auto spread = [&](Expression values) {
            if (values.rank() == 2)
                values = values.reshape({values.shape()[0], 1, values.shape()[1]});
            return spreadAlong(values, shape, 0);
        };
        return ((stored - spread(node.operand(scale + 1))) * spread(node.operand(scale)))
            .transpose({0, 2, 1});
    };
    std::vector<std::optional<Expression>> inputs{node.operand(), weights(1, 8), weights(2, 10)};
    for (size_t index = 3; index < 8; ++index)
        inputs.push_back(optionalOperand(node, index));

    Attributes attributes;
    const auto pass = [&]<typename T>(const char *name, const T & /*kind*/) {
        if (auto value = node.find<T>(name))
            attributes[name] = std::move(*value);
    };
    pass("activation_alpha", std::vector<float>());
    pass("activation_beta", std::vector<float>());
    pass("activations", std::vector<std::string>());
    pass("clip", float());
    pass("direction", std::string());
    pass("hidden_size", int64_t());
    pass("input_forget", int64_t());
    return lowerAs(node, "LSTM", inputs, std::move(attributes), 3);
}

} // namespace

OperatorTable qLinearOperators()
{
    return {
        {"com.microsoft.DynamicQuantizeLSTM", dynamicQuantizeLstm,
         "Only the weights are quantised; the input and the state stay float32"},
        {"com.microsoft.QLinearAdd", qLinearBinary<ops::Binary::Kind::Add>},
        {"com.microsoft.QLinearAveragePool",
         [](NodeContext &node) { return qLinearOf("AveragePool", node); }},
        {"com.microsoft.QLinearConcat", qLinearConcat},
        {"com.microsoft.QLinearGlobalAveragePool",
         [](NodeContext &node) { return qLinearOf("GlobalAveragePool", node); }},
        {"com.microsoft.QLinearLeakyRelu",
         [](NodeContext &node) { return qLinearOf("LeakyRelu", node); }},
        {"com.microsoft.QLinearMul", qLinearBinary<ops::Binary::Kind::Mul>},
        {"com.microsoft.QLinearReduceMean",
         [](NodeContext &node) { return qLinearOf("ReduceMean", node); }},
        {"com.microsoft.QLinearSigmoid",
         [](NodeContext &node) { return qLinearOf("Sigmoid", node); }},
        {"com.microsoft.QLinearSoftmax", qLinearSoftmax},
        {"com.microsoft.QLinearWhere", qLinearWhere},
    };
}

} // namespace onnxinfer::importer
