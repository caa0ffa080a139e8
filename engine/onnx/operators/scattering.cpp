// Operators that update the elements at given indices.
#include "engine/onnx/operators/indices.h"
#include "engine/onnx/operators/operators.h"

namespace onnxinfer::importer {
namespace {

using ScatterKind = ops::Scatter::Kind;

/// Empty for the mean, which the core does not have.
std::optional<ScatterKind> scatterKindOf(const NodeContext &node)
{
    return node.choice<std::optional<ScatterKind>>("reduction", {{"none", ScatterKind::Replace},
                                                                 {"add", ScatterKind::Add},
                                                                 {"mul", ScatterKind::Mul},
                                                                 {"min", ScatterKind::Min},
                                                                 {"max", ScatterKind::Max},
                                                                 {"mean", std::nullopt}});
}

/// Divides before it adds, so that nothing overflows. Integers round down.
Expression scatterMean(GraphBuilder &graph, Expression data, Expression indices, Expression updates)
{
    const auto sum = [&](Expression old, Expression added) {
        return Expression(
            graph, graph.add(ops::Scatter{ScatterKind::Add}, {old.id(), indices.id(), added.id()}));
    };
    const DataType type = data.element();
    require(type != DataType::Bool, "booleans have no mean");
    const DataType wide = isFloat(type)              ? DataType::Float64
                          : type == DataType::UInt64 ? type
                                                     : DataType::Int64;
    data = data.cast(wide);
    updates = updates.cast(wide);
    const Expression one = data.number(1);
    const Expression counts = sum(one.broadcast(data.shape()), one.broadcast(updates.shape()));
    const Expression divisors(graph, graph.add(ops::GatherElements{}, {counts.id(), indices.id()}));
    const Expression shares = sum(data / counts, updates / divisors);
    if (isFloat(type))
        return shares.cast(type);

    using enum ops::Binary::Kind;
    const Expression rest =
        sum(data.combine(Remainder, counts), updates.combine(Remainder, divisors));
    return (shares + (rest - rest.combine(Modulo, counts)) / counts).cast(type);
}

/// The operands have the three axes of ops::Scatter.
Expression scatterAsNamed(const NodeContext &node, Expression data, Expression indices,
                          Expression updates)
{
    GraphBuilder &graph = node.graph;
    const auto kind = scatterKindOf(node);
    if (!kind)
        return scatterMean(graph, data, indices, updates);
    return {graph, graph.add(ops::Scatter{*kind}, {data.id(), indices.id(), updates.id()})};
}

/// `whole` with the box that starts at `corner` replaced by `part`, which is not empty.
Expression pasted(GraphBuilder &graph, Expression whole, Expression part, const Shape &corner,
                  int axis = 0)
{
    if (axis == whole.rank())
        return part;
    const int64_t start = corner[axis];
    const int64_t end = start + part.shape()[axis];
    const int64_t length = whole.shape()[axis];
    std::vector<NodeId> pieces;
    if (start > 0)
        pieces.push_back(whole.slice(axis, 0, start).id());
    pieces.push_back(
        pasted(graph, whole.slice(axis, start, end - start), part, corner, axis + 1).id());
    if (end < length)
        pieces.push_back(whole.slice(axis, end, length - end).id());
    return {graph, graph.concat(pieces, axis)};
}

Outputs scatterElements(NodeContext &node)
{
    const Expression data = node.operand();
    const Expression indices = indexOperand(node, 1);
    const Expression updates = node.operand(2);
    const int axis = normaliseAxis(node.integer("axis", 0), data.rank());
    require(updates.shape() == indices.shape(), "its indices {} and updates {} differ in shape",
            toString(indices.shape()), toString(updates.shape()));
    const Expression part = reachedBy(indices, data, axis);
    if (updates.count() == 0)
        return data;
    const Expression updated = scatterAsNamed(node, aroundAxis(part, axis),
                                              aroundAxis(indices, axis), aroundAxis(updates, axis));
    return pasted(node.graph, data, updated.reshape(part.shape()), Shape(data.rank()));
}

struct IndexBox {
    Shape corner;
    Shape lengths;
};

/// The box in `space` whose elements lie at `positions`, in that order, if there is one.
std::optional<IndexBox> boxAt(std::span<const int64_t> positions, const Shape &space)
{
    const Strides strides = denseStrides(space);
    IndexBox box;
    for (size_t axis = 0; axis < space.size(); ++axis) {
        const int64_t first = positions.front() / strides[axis] % space[axis];
        const int64_t last = positions.back() / strides[axis] % space[axis];
        box.corner.push_back(first);
        box.lengths.push_back(std::max<int64_t>(last - first + 1, 0));
    }
    if (elementCount(box.lengths) != std::ssize(positions))
        return std::nullopt;
    bool matches = true;
    auto next = positions.begin();
    forEachOffset(box.lengths, std::array{strides}, [&](const auto &at) {
        matches = *next++ == positions.front() + at[0] && matches;
    });
    return matches ? std::optional(box) : std::nullopt;
}

Outputs scatterNd(NodeContext &node)
{
    GraphBuilder &graph = node.graph;
    const Expression data = node.operand();
    const Expression indices = indexOperand(node, 1);
    const Expression updates = node.operand(2);
    const Shape shape = data.shape();
    Shape expected = indices.shape();
    require(!expected.empty() && expected.back() <= data.rank(),
            "its indices {} do not fit its data {}", toString(expected), toString(shape));
    const Shape space(shape.begin(), shape.begin() + expected.back());
    const Shape slice(shape.begin() + expected.back(), shape.end());
    expected.pop_back();
    expected.insert(expected.end(), slice.begin(), slice.end());
    require(updates.shape() == expected, "its indices {} and data {} need updates of {}, not {}",
            toString(indices.shape()), toString(shape), toString(expected),
            toString(updates.shape()));
    if (updates.count() == 0)
        return data;

    const Expression positions(graph, graph.add(ops::Locate{space}, {indices.id()}));
    // PyTorch spells out an assignment to a slice index by index.
    const auto known = graph.value(positions.id());
    if (known && scatterKindOf(node) == ScatterKind::Replace) {
        if (auto box = boxAt(known->values<int64_t>(), space)) {
            box->corner.resize(shape.size());
            box->lengths.insert(box->lengths.end(), slice.begin(), slice.end());
            return pasted(graph, data, updates.reshape(box->lengths), box->corner);
        }
    }
    const int64_t inner = elementCount(slice);
    return scatterAsNamed(node, data.reshape({1, elementCount(space), inner}),
                          positions.reshape({1, positions.count(), 1}),
                          updates.reshape({1, positions.count(), inner}))
        .reshape(shape);
}

Outputs tensorScatter(NodeContext &node)
{
    GraphBuilder &graph = node.graph;
    const Expression cache = node.operand();
    const Expression update = node.operand(1);
    const int axis = normaliseAxis(node.integer("axis", -2), cache.rank());
    const bool circular = node.choice<bool>("mode", {{"linear", false}, {"circular", true}});
    const int64_t length = cache.shape()[axis];
    Shape shape = cache.shape();
    if (update.rank() == cache.rank())
        shape[axis] = std::min(length, update.shape()[axis]);
    require(axis > 0 && update.shape() == shape, "its update {} does not fit {} along axis {}",
            toString(update.shape()), toString(cache.shape()), axis);
    if (update.count() == 0)
        return cache;
    if (!node.hasInput(2))
        return pasted(graph, cache, update, Shape(cache.rank()));

    const int64_t batch = shape[0];
    const int64_t outer = splitAt(shape, axis).outer;
    Expression places = indexOperand(node, 2).reshape({batch, 1, 1}) + countTo(graph, shape[axis]);
    if (circular)
        places = places.combine(ops::Binary::Kind::Modulo, places.number(double(length)));
    places = places.broadcast({batch, outer / batch, shape[axis]}).reshape({outer, shape[axis], 1});
    const NodeId updated = graph.add(
        ops::Scatter{}, {aroundAxis(cache, axis).id(), places.id(), aroundAxis(update, axis).id()});
    return graph.reshape(updated, cache.shape());
}

} // namespace

OperatorTable scatteringOperators()
{
    constexpr std::string_view lastWins = "Of updates that replace one element, the last wins";
    return {
        {"Scatter", scatterElements, lastWins},
        {"ScatterElements", scatterElements, lastWins},
        {"ScatterND", scatterNd, lastWins},
        {"TensorScatter", tensorScatter},
    };
}

} // namespace onnxinfer::importer
