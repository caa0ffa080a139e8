// Attention, and the rotary embedding of its positions.
#include "engine/onnx/operators/operands.h"
#include "engine/onnx/operators/operators.h"
#include "engine/ops/linear_attention.h"
#include "engine/ops/matmul.h"

#include <cmath>

namespace onnxinfer::importer {
namespace {

/// What a score gains where a query may not see a key.
constexpr double kUnseen = -std::numeric_limits<double>::infinity();

/// [B, T, heads x width] as [B, T, heads, width].
Expression splitIntoHeads(Expression x, int64_t heads)
{
    const Shape shape = x.shape();
    require(shape.size() == 3 && heads > 0 && shape[2] % heads == 0,
            "it cannot split {} into {} heads", toString(shape), heads);
    return x.reshape({shape[0], shape[1], heads, shape[2] / heads});
}

/// An input as [B, heads, T, width]. If it has three axes, `attribute` counts its heads.
Expression byHead(const NodeContext &node, size_t index, std::string_view attribute)
{
    const Expression x = node.operand(index);
    return x.rank() == 4
               ? x
               : splitIntoHeads(x, node.required<int64_t>(attribute)).transpose({0, 2, 1, 3});
}

/// Undoes byHead() for the node's first input.
Expression packedAsInput(const NodeContext &node, Expression y)
{
    const Shape shape = y.shape();
    return node.operand().rank() == 4
               ? y
               : y.transpose({0, 2, 1, 3})
                     .reshape({shape[0], shape[2], elementCount(Shape{shape[1], shape[3]})});
}

/// All that is added to scores of `shape`, [B, heads, queries, keys], if anything is.
std::optional<Expression> attentionBias(const NodeContext &node, const Shape &shape,
                                        int64_t pastKeys)
{
    GraphBuilder &graph = node.graph;
    const Expression zero = node.operand().number(0);
    std::optional<Expression> bias;
    const auto hide = [&](Expression where) {
        bias = where.select(zero.number(kUnseen), bias.value_or(zero));
    };

    if (node.hasInput(3)) {
        Expression mask = node.operand(3);
        mask = mask.element() == DataType::Bool ? mask.select(zero, zero.number(kUnseen))
                                                : mask.cast(zero.element());
        mask = {graph, graph.withRank(mask.id(), 4)};
        // Only opset 23 repeats a mask of one key.
        if (const int64_t keys = mask.shape().back();
            keys < shape[3] && node.operand(3).rank() > 0 && (keys != 1 || node.opset > 23))
            mask = paddedAlong(graph, mask, mask.rank() - 1, 0, shape[3] - keys, kUnseen);
        require(
            std::ranges::equal(mask.shape(), shape,
                               [](int64_t from, int64_t to) { return from == 1 || from == to; }),
            "its attn_mask {} does not fit its scores {}", toString(node.operand(3).shape()),
            toString(shape));
        bias = mask;
    }

    const Expression keys = laidAlong(countTo(graph, shape[3]), 3, 4);
    Expression queries = laidAlong(countTo(graph, shape[2]), 2, 4) + double(pastKeys);
    if (node.hasInput(6)) {
        require(!node.hasInput(4), "it has both past_key and nonpad_kv_seqlen");
        const Expression valid = laidAlong(
            operandOfShape(node, 6, "nonpad_kv_seqlen", {shape[0]}).cast(DataType::Int64), 0, 4);
        hide(valid.less(keys + 1));
        queries = queries + (valid + -double(shape[2]));
    }
    const int64_t left = node.integer("left_window_size", -1);
    const int64_t right = node.integer("right_window_size", -1);
    require(left >= -1 && right >= -1, "its window sizes {} and {} must be -1 or more", left,
            right);
    if (left >= 0)
        hide(keys.number(double(left)).less(queries - keys));
    if (const int64_t ahead = node.flag("is_causal") ? 0 : right; ahead >= 0)
        hide(keys.number(double(ahead)).less(keys - queries));
    return bias;
}

/// `left` is [B, heads, rows, depth]. Neighbouring heads share one matrix of `right`.
Expression sharedProduct(GraphBuilder &graph, Expression left, Expression right)
{
    Shape shape = left.shape();
    const int64_t matrices = right.shape()[1];
    const Expression stacked = left.reshape(
        {shape[0], matrices, elementCount(Shape{shape[1] / matrices, shape[2]}), shape[3]});
    shape[3] = right.shape()[3];
    return Expression(graph, graph.add(ops::MatMul{}, {stacked.id(), right.id()})).reshape(shape);
}

Outputs attention(NodeContext &node)
{
    GraphBuilder &graph = node.graph;
    const Expression queries = byHead(node, 0, "q_num_heads");
    Expression keys = byHead(node, 1, "kv_num_heads");
    Expression values = byHead(node, 2, "kv_num_heads");
    require(node.hasInput(4) == node.hasInput(5), "it needs both past_key and past_value, or none");
    int64_t pastKeys = 0;
    if (node.hasInput(4)) {
        pastKeys = operandOfRank(node, 4, "past_key", 4).shape()[2];
        keys = joinedAlong(graph, 2, {node.operand(4), keys});
        values = joinedAlong(graph, 2, {operandOfRank(node, 5, "past_value", 4), values});
    }
    const Shape q = queries.shape();
    const Shape k = keys.shape();
    const Shape v = values.shape();
    require(q[0] == k[0] && k[1] > 0 && q[1] % k[1] == 0 && q[3] == k[3] &&
                std::equal(k.begin(), k.end() - 1, v.begin()),
            "its queries {}, keys {} and values {}, each as [batch,heads,length,width], do not fit",
            toString(q), toString(k), toString(v));

    const auto scale = node.find<float>("scale");
    const Expression raw =
        sharedProduct(graph, queries * (scale ? *scale : 1 / std::sqrt(double(q[3]))),
                      keys.transpose({0, 1, 3, 2}));
    const double cap = node.real("softcap", 0);
    const Expression capped = cap > 0 ? (raw * (1 / cap)).map(ops::Unary::Kind::Tanh) * cap : raw;

    Expression biased = capped;
    Expression logits = capped;
    std::optional<Expression> sighted;
    if (const auto bias = attentionBias(node, raw.shape(), pastKeys)) {
        // A query that sees no key gives zeros. Its softmax must stay finite for that.
        const Expression blind =
            bias->reduce(ops::Reduce::Kind::Max, {3}).equal(raw.number(kUnseen));
        biased = capped + *bias;
        logits = capped + blind.select(raw.number(0), *bias);
        if (const auto known = graph.value(blind.id());
            !known || std::ranges::count(known->values<bool>(), true) > 0)
            sighted = blind.select(raw.number(0), raw.number(1));
    }
    const auto unlessBlind = [&](Expression x) { return sighted ? x * *sighted : x; };
    constexpr int64_t onnxDouble = 11;
    if (node.integer("softmax_precision", 0) == onnxDouble)
        logits = logits.cast(DataType::Float64);
    const Expression weights =
        Expression(graph, graph.add(ops::Softmax{3}, {logits.id()})).cast(raw.element());
    const Expression y = unlessBlind(sharedProduct(graph, weights, values.cast(raw.element())));

    const std::array stages{raw, capped, biased, unlessBlind(weights)};
    const int64_t stage = node.integer("qk_matmul_output_mode", 0);
    require(stage >= 0 && stage < std::ssize(stages),
            "its qk_matmul_output_mode {} is not supported", stage);
    return std::vector{packedAsInput(node, y), keys, values, stages[stage]};
}

Outputs rotaryEmbedding(NodeContext &node)
{
    GraphBuilder &graph = node.graph;
    const Expression x = byHead(node, 0, "num_heads");
    const Shape shape = x.shape();
    const int64_t stated = node.integer("rotary_embedding_dim", 0);
    const int64_t width = stated != 0 ? stated : shape[3];
    require(width >= 0 && width <= shape[3] && width % 2 == 0,
            "it cannot rotate {} of the {} elements of a head in pairs", width, shape[3]);
    const int64_t pairs = width / 2;
    const bool interleaved = node.flag("interleaved");
    const int pairAxis = interleaved ? 4 : 3;
    const auto paired = [&](Shape outer, int64_t members) {
        outer[3] = pairs;
        outer.insert(outer.begin() + pairAxis, members);
        return outer;
    };
    const auto table = [&](size_t index, std::string_view role) {
        Expression angles = node.operand(index);
        if (node.hasInput(3))
            angles = operandOfRank(node, index, role, 2)
                         .gather(0, operandOfRank(node, 3, "position_ids", 2));
        const Shape found = angles.shape();
        require(found.size() == 3 && (found[0] == shape[0] || found[0] == 1) &&
                    found[1] == shape[2] && found[2] == pairs,
                "its {} gives {} for its tokens, but must give {}", role, toString(found),
                toString(Shape{shape[0], shape[2], pairs}));
        return angles.reshape(paired({found[0], 1, shape[2], 0}, 1));
    };
    const Expression cosine = table(1, "cos_cache");
    const Expression sine = table(2, "sin_cache");
    const Expression both = x.slice(3, 0, width).reshape(paired(shape, 2));
    const Expression first = both.slice(pairAxis, 0, 1);
    const Expression second = both.slice(pairAxis, 1, 1);
    Expression y = joinedAlong(graph, pairAxis,
                               {first * cosine - second * sine, first * sine + second * cosine})
                       .reshape({shape[0], shape[1], shape[2], width});
    if (width < shape[3])
        y = joinedAlong(graph, 3, {y, x.slice(3, width, shape[3] - width)});
    return packedAsInput(node, y);
}

/// What the decay and beta inputs make of the core operator's Retention and Rates. `keys` is
/// [B, T, H, K].
std::vector<NodeId> updateRuleOperands(const NodeContext &node, const Shape &keys)
{
    const auto [gated, delta] =
        node.choice<std::pair<bool, bool>>("update_rule", {{"gated_delta", {true, true}},
                                                           {"gated", {true, false}},
                                                           {"delta", {false, true}},
                                                           {"linear", {false, false}}});
    require(node.hasInput(4) == gated && node.hasInput(5) == delta,
            "its update_rule takes {} decay and {} beta", gated ? "a" : "no", delta ? "a" : "no");
    const auto perToken = [&](size_t index, std::string_view role, int64_t few, int64_t many) {
        const int64_t width = operandOfRank(node, index, role, 3).shape()[2] == few ? few : many;
        return operandOfShape(node, index, role, {keys[0], keys[1], width}).cast(DataType::Float32);
    };
    const Expression retention =
        gated ? splitIntoHeads(perToken(4, "decay", keys[2], keys[2] * keys[3]), keys[2])
                    .map(ops::Unary::Kind::Exp)
              : node.operand().number(1).cast(DataType::Float32);
    std::vector operands{retention.broadcast(keys).id()};
    if (delta)
        operands.push_back(
            perToken(5, "beta", 1, keys[2]).broadcast({keys[0], keys[1], keys[2]}).id());
    return operands;
}

Outputs linearAttention(NodeContext &node)
{
    const auto queryHeads = node.required<int64_t>("q_num_heads");
    const auto keyHeads = node.required<int64_t>("kv_num_heads");
    const int64_t stated = node.integer("v_num_heads", 0);
    const int64_t heads = stated != 0 ? stated : keyHeads;
    const auto split = [&](size_t index, int64_t count) {
        return splitIntoHeads(node.operand(index).cast(DataType::Float32), count);
    };
    const Expression queries = split(0, queryHeads);
    const Expression keys = split(1, keyHeads);
    const Expression values = split(2, heads);
    const int64_t batch = queries.shape()[0];
    const int64_t tokens = queries.shape()[1];
    const int64_t depth = queries.shape()[3];
    const int64_t width = values.shape()[3];
    require(depth > 0 && width > 0 && keys.shape() == Shape{batch, tokens, keyHeads, depth} &&
                values.shape() == Shape{batch, tokens, heads, width} && heads % keyHeads == 0 &&
                (stated != 0 ? queryHeads == keyHeads : queryHeads % keyHeads == 0),
            "its queries {}, keys {} and values {}, each as [batch,length,heads,width], do not fit",
            toString(queries.shape()), toString(keys.shape()), toString(values.shape()));
    const int64_t readers = queryHeads / keyHeads;
    const Expression initial = operandOrZeros(node, 3, "past_state", {batch, heads, depth, width});
    const Shape outputShape{batch, tokens, elementCount(Shape{heads, readers, width})};
    if (queries.count() == 0)
        return std::vector{node.operand().reshape(outputShape), initial,
                           initial.number(0).broadcast({batch, tokens, heads, depth, width})};

    const auto perState = [&](Expression x, int64_t count) {
        return x.reshape({batch, tokens, keyHeads, 1, count * depth})
            .broadcast({batch, tokens, keyHeads, heads / keyHeads, count * depth});
    };
    const double scale = node.real("scale", 0);
    const Shape keyShape{batch, tokens, heads, depth};
    std::vector inputs{
        perState(queries * (scale != 0 ? scale : 1 / std::sqrt(double(depth))), readers)
            .reshape({batch, tokens, heads, readers, depth})
            .id(),
        perState(keys, 1).reshape(keyShape).id(), values.id(),
        initial.cast(DataType::Float32).id()};
    std::ranges::copy(updateRuleOperands(node, keyShape), std::back_inserter(inputs));
    const ops::LinearAttention op{.keepsAll = node.hasOutput(2)};
    const Expression all(node.graph, node.graph.add(op, inputs));

    const int64_t kept = op.keepsAll ? tokens : 1;
    const auto part = [&](int64_t start, int64_t count, int64_t rows) {
        return all.slice(2, start, count * rows)
            .reshape({batch, heads, count, rows, width})
            .transpose({0, 2, 1, 3, 4});
    };
    const Expression states = part(tokens * readers, kept, depth).cast(initial.element());
    return std::vector{part(0, tokens, readers).reshape(outputShape).cast(node.operand().element()),
                       states.slice(1, kept - 1, 1).reshape(initial.shape()), states};
}

} // namespace

OperatorTable attentionOperators()
{
    return {
        {"Attention", attention, "The softmax is never less precise than float32"},
        {"LinearAttention", linearAttention},
        {"RotaryEmbedding", rotaryEmbedding},
    };
}

} // namespace onnxinfer::importer
