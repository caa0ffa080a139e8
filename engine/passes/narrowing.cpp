#include "engine/ops/bounds.h"
#include "engine/ops/picking.h"
#include "engine/ops/reduce.h"
#include "engine/ops/unary_kinds.h"
#include "engine/passes/passes.h"
#include "engine/passes/rewriter.h"

#include <map>
#include <numeric>
#include <unordered_map>

namespace onnxinfer::passes {
namespace {

using ops::kByteValues;

/// A value whose elements are table[bytes].
struct Coded {
    NodeId bytes;
    Tensor table;
};

/// first, first + 1, ...
Tensor countingTable(int first, DataType element)
{
    std::vector<int32_t> values(kByteValues);
    std::iota(values.begin(), values.end(), first);
    return Tensor::of({kByteValues}, values).as(element);
}

/// By the reference kernel, so that a table is exact.
Tensor evaluated(const Op &op, const std::vector<Tensor> &inputs)
{
    std::vector<TensorType> types(inputs.size());
    std::ranges::transform(inputs, types.begin(), &Tensor::type);
    Tensor result(op.infer(types));
    op.evaluate(inputs, result);
    return result;
}

bool sameTables(const Tensor &a, const Tensor &b)
{
    return a.type() == b.type() && std::equal(a.bytes(), a.bytes() + a.byteSize(), b.bytes());
}

bool neverFalls(const Tensor &table)
{
    const std::vector<double> values = table.toVector<double>();
    return std::ranges::adjacent_find(values, [](double a, double b) { return !(a <= b); }) ==
           values.end();
}

/// Builds each function of quantised values anew, as a Lookup. What no reader then needs is
/// dropped.
class Narrower {
public:
    std::optional<NodeId> operator()(Rewriter &graph, const Node &node)
    {
        graph_ = &graph;
        if (const auto rounding = ops::byteRounding(node))
            return build({rounded(node.inputs[0], *rounding, kReach),
                          countingTable(-rounding->zero, DataType::Float32)});
        if (node.as<ops::Unary>() || node.as<ops::Cast>() || node.as<ops::Binary>())
            return tabulated(node);

        const std::optional<Coded> input =
            node.inputs.empty() ? std::nullopt : find(node.inputs[0]);
        if (!input)
            return std::nullopt;
        if (const auto *reduce = node.as<ops::Reduce>())
            return averaged(*reduce, *input, node.type.shape);
        if (const auto *pool = node.as<ops::Pool>(); pool && pool->kind == ops::Pool::Kind::Average)
            return averaged(*pool, *input);
        const std::optional<NodeId> bytes = picked(node, *input);
        return bytes ? std::optional(build({*bytes, input->table})) : std::nullopt;
    }

private:
    /// How many nodes a rounding may move up the graph.
    static constexpr int kReach = 6;

    Rewriter &graph() const { return *graph_; }

    std::optional<Coded> find(NodeId id) const
    {
        const Node &node = graph()[id];
        if (node.type.element == DataType::UInt8 && !node.constant())
            return Coded{id, identity_};
        if (const auto *lookup = node.as<ops::Lookup>())
            return Coded{node.inputs[0], lookup->table};
        return std::nullopt;
    }

    /// The same value from the bytes that came before any look-up.
    Coded fromSource(const Coded &value) const
    {
        const auto entry = sources_.find(value.bytes);
        if (entry == sources_.end())
            return value;
        return {entry->second.bytes, evaluated(ops::Lookup{value.table}, {entry->second.table})};
    }

    NodeId build(const Coded &value)
    {
        if (sameTables(value.table, identity_))
            return value.bytes;
        const NodeId id = graph().add(ops::Lookup{value.table}, {value.bytes});
        if (value.table.element() == DataType::UInt8)
            sources_.emplace(id, fromSource(value));
        return id;
    }

    /// For a node whose inputs are single numbers or functions of the same bytes.
    std::optional<NodeId> tabulated(const Node &node)
    {
        std::vector<Coded> values;
        for (const NodeId id : node.inputs) {
            if (const auto value = find(id))
                values.push_back(*value);
            else if (graph()[id].type.count() != 1 || !graph().value(id))
                return std::nullopt;
        }
        if (values.size() == 2 && values[0].bytes != values[1].bytes)
            values = {fromSource(values[0]), fromSource(values[1])};
        if (values.empty() || values.front().bytes != values.back().bytes)
            return std::nullopt;

        std::vector<Tensor> operands;
        auto next = values.begin();
        for (const NodeId id : node.inputs) {
            const std::optional<Tensor> number = graph().value(id);
            operands.push_back(number ? number->reshaped({1}) : next++->table);
            if (!number && graph().element(id) != DataType::UInt8)
                graph().absorbOrigins(id);
        }
        return build({values[0].bytes, evaluated(node.op, operands)});
    }

    /// For a node that only picks among its inputs' elements, the same choice among their bytes.
    std::optional<NodeId> picked(const Node &node, const Coded &input) const
    {
        if (node.as<ops::Pad>())
            return padded(node, input);
        if (!ops::picksElements(node) || (node.as<ops::Pool>() && !neverFalls(input.table)))
            return std::nullopt;
        if (const auto *slice = node.as<ops::Slice>())
            return graph().slice(input.bytes, *slice);
        std::vector<NodeId> parts;
        for (const NodeId id : node.inputs) {
            const std::optional<Coded> part = find(id);
            if (!part || !sameTables(part->table, input.table))
                return std::nullopt;
            parts.push_back(part->bytes);
        }
        return graph().add(node.op, std::move(parts));
    }

    static bool keepsAllElements(const Node &node)
    {
        return node.as<ops::Reshape>() || node.as<ops::Transpose>() || node.as<ops::Concat>();
    }

    std::optional<NodeId> padded(const Node &pad, const Coded &input) const
    {
        const std::optional<Tensor> filler = graph().value(pad.inputs[1]);
        const size_t size = sizeOf(input.table.element());
        for (int byte = 0; filler && byte < kByteValues; ++byte) {
            if (std::equal(filler->bytes(), filler->bytes() + size,
                           input.table.bytes() + byte * size))
                return graph().add(pad.op, {input.bytes, graph().scalar(byte, input.bytes)});
        }
        return std::nullopt;
    }

    /// For a mean over neighbouring axes that have channels after them.
    std::optional<NodeId> averaged(const ops::Reduce &reduce, const Coded &input,
                                   const Shape &result) const
    {
        const std::optional<ops::Coding> coding = ops::Lookup{input.table}.coding();
        if (reduce.kind != ops::Reduce::Kind::Mean || !coding || reduce.axes.empty())
            return std::nullopt;
        const auto [first, last] = std::ranges::minmax(reduce.axes);
        const Shape shape = graph().shape(input.bytes);
        const int64_t outer = splitAt(shape, first).outer;
        const int64_t inner = splitAt(shape, last).inner;
        if (last - first + 1 != std::ssize(reduce.axes) || inner == 1)
            return std::nullopt;
        const int64_t length = elementCount(shape) / outer / inner;
        const NodeId rows = graph().reshape(input.bytes, {outer, length, inner});
        return graph().reshape(graph().add(ops::ByteMean{*coding, {{.size = length}}}, {rows}),
                               result);
    }

    std::optional<NodeId> averaged(const ops::Pool &pool, const Coded &input) const
    {
        const std::optional<ops::Coding> coding = ops::Lookup{input.table}.coding();
        if (!coding || pool.window.size() > 2 || !pool.alwaysMeetsInput())
            return std::nullopt;
        return graph().add(ops::ByteMean{*coding, pool.window}, {input.bytes});
    }

    bool isMadeOfBytes(NodeId id, int reach) const
    {
        const auto holds = [&](NodeId part) { return isMadeOfBytes(part, reach - 1); };
        return find(id) || (reach > 0 && keepsAllElements(graph()[id]) &&
                            std::ranges::any_of(graph()[id].inputs, holds));
    }

    /// Bytes for the float32 `id`, by way of as few floats as can be.
    NodeId rounded(NodeId id, const ops::Rounding &rounding, int reach)
    {
        // Some quantisers give each reader a pair of its own.
        if (const auto known = rounded_.find({id, rounding}); known != rounded_.end())
            return known->second;
        const NodeId bytes = roundedAnew(id, rounding, reach);
        return rounded_[{id, rounding}] = bytes;
    }

    NodeId roundedAnew(NodeId id, const ops::Rounding &rounding, int reach)
    {
        const Node node = graph()[id];
        if (const std::optional<Coded> value = find(id)) {
            graph().absorbOrigins(id);
            return build({value->bytes, evaluated(ops::ToBytes{rounding}, {value->table})});
        }
        if (const auto bounds = ops::boundsOf(graph(), id); bounds && reach > 0) {
            graph().absorbOrigins(id);
            return rounded(node.inputs[0],
                           {rounding.step, rounding.zero, rounding.apply(bounds->lowest),
                            rounding.apply(bounds->highest)},
                           reach - 1);
        }
        if (isMadeOfBytes(id, reach)) {
            std::vector<NodeId> parts;
            parts.reserve(node.inputs.size());
            for (const NodeId part : node.inputs)
                parts.push_back(rounded(part, rounding, reach - 1));
            graph().setOrigins(node.origins);
            return graph().add(node.op, std::move(parts));
        }
        const std::optional<NodeId> fused = combined(id, rounding);
        return fused ? *fused : graph().add(ops::ToBytes{rounding}, {id});
    }

    /// For a sum or a product of two quantised values.
    std::optional<NodeId> combined(NodeId id, const ops::Rounding &rounding) const
    {
        using Kind = ops::Binary::Kind;
        const Node &node = graph()[id];
        const auto *op = node.as<ops::Binary>();
        if (!op || (op->kind != Kind::Add && op->kind != Kind::Sub && op->kind != Kind::Mul))
            return std::nullopt;
        std::vector<NodeId> bytes;
        std::vector<ops::Coding> codings;
        for (const NodeId input : node.inputs) {
            const std::optional<Coded> value = find(input);
            const auto coding = value ? ops::Lookup{value->table}.coding() : std::nullopt;
            if (!coding || !ops::ByteBinary::fillsRows(graph().shape(input), node.type.shape))
                return std::nullopt;
            bytes.push_back(value->bytes);
            codings.push_back(*coding);
        }
        graph().absorbOrigins(id);
        return graph().add(ops::ByteBinary{op->kind, codings[0], codings[1], rounding}, bytes);
    }

    Rewriter *graph_ = nullptr;
    Tensor identity_ = countingTable(0, DataType::UInt8);
    /// For each Lookup of the new graph that gives uint8.
    std::unordered_map<NodeId, Coded> sources_;
    std::map<std::pair<NodeId, ops::Rounding>, NodeId> rounded_;
};

} // namespace

Graph narrowToBytes(const Graph &graph)
{
    Narrower narrower;
    return Rewriter::apply(graph, std::ref(narrower));
}

} // namespace onnxinfer::passes
