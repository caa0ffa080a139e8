// ONNX Runtime's attention operators, as encoders use them: without a cache of earlier keys.
#include "engine/onnx/operators/quantisation.h"

namespace onnxinfer::importer {
namespace {

void requireEncoderForm(const NodeContext &node, std::initializer_list<size_t> cacheInputs)
{
    require(std::ranges::none_of(cacheInputs, [&](size_t index) { return node.hasInput(index); }) &&
                !node.flag("do_rotary"),
            "past keys and rotary embedding are not supported; export the model without ONNX "
            "Runtime's attention fusion");
}

/// What a mask of keys adds to the scores, which are [batch, heads, queries, keys].
Expression keyMaskPenalty(const NodeContext &node, Expression mask, Expression keys)
{
    const Shape shape = mask.shape();
    const int64_t batch = keys.shape()[0];
    const int64_t length = keys.shape().end()[-2];
    mask = mask.cast(DataType::Int64);
    if (shape == Shape{batch})
        mask = countTo(node.graph, length).less(mask.reshape({batch, 1, 1, 1}));
    else if (shape == Shape{batch, length})
        mask = mask.number(0).less(mask).reshape({batch, 1, 1, length});
    else if (shape.size() == 3 && shape[2] == length)
        mask = mask.number(0).less(mask).reshape({shape[0], 1, shape[1], length});
    else
        fail("its mask is {}, but must be [{}], [{},{}] or [{},queries,{}]", toString(shape), batch,
             batch, length, batch, length);
    return mask.select(keys.number(0), keys.number(node.real("mask_filter_value", -10000)));
}

/// Each is [batch, tokens, heads x width].
Expression attendAcrossHeads(const NodeContext &node, const std::array<Expression, 3> &qkv,
                             std::optional<Expression> mask, std::optional<Expression> bias)
{
    const auto &[queries, keys, values] = qkv;
    if (mask) {
        const Expression penalty = keyMaskPenalty(node, *mask, keys);
        bias = bias ? *bias + penalty : penalty;
    }
    const bool causal = node.flag("unidirectional");
    require(!causal || queries.shape()[1] == keys.shape()[1],
            "it is unidirectional, but its queries are {} and its keys {}",
            toString(queries.shape()), toString(keys.shape()));
    const auto heads = node.required<int64_t>("num_heads");
    Attributes attributes{
        {"q_num_heads", heads}, {"kv_num_heads", heads}, {"is_causal", int64_t{causal ? 1 : 0}}};
    if (const float scale = node.real("scale", 0); scale != 0)
        attributes["scale"] = scale;
    return lowerAs(node, "Attention", {queries, keys, values, bias}, std::move(attributes))[0];
}

/// Cuts the last axis into the parts for queries, keys and values.
std::array<Expression, 3> splitProjections(Expression x, const Shape &widths)
{
    const int64_t total = x.shape().back();
    require(widths.size() == 3 &&
                std::ranges::all_of(widths, [&](int64_t w) { return w >= 0 && w <= total; }) &&
                widths[0] + widths[1] + widths[2] == total,
            "{} cannot be cut into queries, keys and values of {}", toString(x.shape()),
            toString(widths));
    const int axis = x.rank() - 1;
    return {x.slice(axis, 0, widths[0]), x.slice(axis, widths[0], widths[1]),
            x.slice(axis, widths[0] + widths[1], widths[2])};
}

Expression attendToProjections(const NodeContext &node, Expression projected,
                               std::optional<Expression> mask, std::optional<Expression> bias)
{
    require(projected.rank() == 3, "it needs [batch,tokens,width], but gets {}",
            toString(node.operand().shape()));
    const Shape widths =
        node.find<Shape>("qkv_hidden_sizes").value_or(Shape(3, projected.shape()[2] / 3));
    return attendAcrossHeads(node, splitProjections(projected, widths), mask, bias);
}

Outputs projectedAttention(NodeContext &node)
{
    requireEncoderForm(node, {4, 6});
    const Expression projected = lowerAs(node, "MatMul", {node.operand(0), node.operand(1)})[0];
    return attendToProjections(node, node.hasInput(2) ? projected + node.operand(2) : projected,
                               optionalOperand(node, 3), optionalOperand(node, 5));
}

Outputs quantisedAttention(NodeContext &node)
{
    requireEncoderForm(node, {8});
    const Expression projected =
        lowerAs(node, "com.microsoft.MatMulIntegerToFloat",
                {node.operand(0), node.operand(1), node.operand(3), node.operand(4),
                 optionalOperand(node, 6), optionalOperand(node, 7), node.operand(2)})[0];
    return attendToProjections(node, projected, optionalOperand(node, 5), std::nullopt);
}

Outputs multiHeadAttention(NodeContext &node)
{
    requireEncoderForm(node, {6, 7, 8, 9});
    for (size_t index = 0; index < 3; ++index)
        require(node.hasInput(index) && node.operand(index).rank() == 3,
                "its queries, keys and values must be three tensors of [batch,tokens,width]; "
                "export the model without packing them");
    std::array qkv{node.operand(0), node.operand(1), node.operand(2)};
    if (node.hasInput(3)) {
        const auto biases =
            splitProjections(node.operand(3).reshape({node.operand(3).count()}),
                             {qkv[0].shape()[2], qkv[1].shape()[2], qkv[2].shape()[2]});
        std::ranges::transform(qkv, biases, qkv.begin(), std::plus());
    }
    return attendAcrossHeads(node, qkv, optionalOperand(node, 4), optionalOperand(node, 5));
}

} // namespace

OperatorTable fusedAttentionOperators()
{
    constexpr std::string_view note = "Without past keys or rotary embedding";
    return {
        {"com.microsoft.Attention", projectedAttention, note},
        {"com.microsoft.MultiHeadAttention", multiHeadAttention,
         "Without past keys, and with queries, keys and values apart"},
        {"com.microsoft.QAttention", quantisedAttention, note},
    };
}

} // namespace onnxinfer::importer
