// Operators that keep some elements, so that the data decides the size of the result.
#include "engine/onnx/operators/indices.h"
#include "engine/onnx/operators/operators.h"
#include "engine/ops/arithmetic.h"
#include "engine/ops/element_types.h"

namespace onnxinfer::importer {
namespace {

Tensor indexList(int64_t count)
{
    return Tensor({DataType::Int64, {count}});
}

/// The flat positions of the elements that are not zero.
Tensor truePositions(const Tensor &tensor)
{
    const Tensor truth = tensor.as(DataType::Bool);
    const auto flags = truth.values<bool>();
    Tensor positions = indexList(std::ranges::count(flags, true));
    auto next = flags.begin();
    for (int64_t &position : positions.values<int64_t>()) {
        next = std::find(next, flags.end(), true);
        position = next++ - flags.begin();
    }
    return positions;
}

Outputs nonZero(NodeContext &node)
{
    const Shape shape = node.operand().shape();
    const Tensor positions = truePositions(node.knownInput(0));
    const int64_t count = positions.count();
    const Tensor result({DataType::Int64, {std::ssize(shape), count}});
    const auto coordinates = result.values<int64_t>();
    for (int64_t i = 0; int64_t rest : positions.values<int64_t>()) {
        for (size_t axis = shape.size(); axis-- > 0; rest /= shape[axis])
            coordinates[axis * count + i] = rest % shape[axis];
        ++i;
    }
    return node.graph.constant(result);
}

/// `x` and the axis that the node names; without one, `x` is flattened.
std::pair<Expression, int> alongNamedAxis(const NodeContext &node, Expression x)
{
    if (const auto axis = node.find<int64_t>("axis"))
        return {x, normaliseAxis(*axis, x.rank())};
    return {x.reshape({x.count()}), 0};
}

Outputs compress(NodeContext &node)
{
    require(node.operand(1).rank() == 1, "its condition must have one axis, but is {}",
            toString(node.operand(1).shape()));
    const auto [x, axis] = alongNamedAxis(node, node.operand());
    const Tensor positions = truePositions(node.knownInput(1));
    // As in ONNX Runtime, a condition that is too long is cut short.
    const auto all = positions.values<int64_t>();
    const int64_t count = std::ranges::lower_bound(all, x.shape()[axis]) - all.begin();
    return x.gather(axis,
                    Expression(node.graph, node.graph.constant(positions)).slice(0, 0, count));
}

/// Compares the rows of a matrix, given by their numbers, as words in a dictionary.
class RowOrder {
public:
    explicit RowOrder(const Tensor &matrix) : data_(matrix.bytes()), width_(matrix.shape()[1])
    {
        ops::visitArithmetic(matrix.element(), [&]<typename T>(T) { compare_ = compareRows<T>; });
    }

    bool operator()(int64_t first, int64_t second) const { return compare_(*this, first, second); }

private:
    template <typename T>
    static bool compareRows(const RowOrder &order, int64_t first, int64_t second)
    {
        const auto row = [&](int64_t index) {
            return reinterpret_cast<const T *>(order.data_) + index * order.width_;
        };
        return std::lexicographical_compare(row(first), row(first + 1), row(second),
                                            row(second + 1), ops::arithmetic::sortsBefore<T>);
    }

    const std::byte *data_;
    int64_t width_;
    bool (*compare_)(const RowOrder &, int64_t, int64_t) = nullptr;
};

Outputs unique(NodeContext &node)
{
    GraphBuilder &graph = node.graph;
    const auto [x, axis] = alongNamedAxis(node, {graph, graph.constant(node.knownInput(0))});
    const auto [outer, length, inner] = splitAt(x.shape(), axis);
    const Tensor slices = node.runtime.valueOf(
        aroundAxis(x, axis).transpose({1, 0, 2}).reshape({length, outer * inner}).id());
    const RowOrder before(slices);
    const Tensor ascending = indexList(length);
    const auto order = ascending.values<int64_t>();
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order,
                      [&](int64_t a, int64_t b) { return a < b ? !before(b, a) : before(a, b); });

    // Each holds the places of equal slices, the earliest first.
    std::vector<std::span<const int64_t>> runs;
    for (auto first = order.begin(); first != order.end();) {
        const auto end =
            std::find_if(first, order.end(), [&](int64_t other) { return before(*first, other); });
        runs.emplace_back(first, end);
        first = end;
    }
    if (!node.flag("sorted", true))
        std::ranges::sort(runs, {}, [](const auto &run) { return run.front(); });

    const Tensor firsts = indexList(std::ssize(runs));
    const Tensor counts = indexList(std::ssize(runs));
    const Tensor places = indexList(length);
    for (int64_t i = 0; i < std::ssize(runs); ++i) {
        firsts.values<int64_t>()[i] = runs[i].front();
        counts.values<int64_t>()[i] = std::ssize(runs[i]);
        for (const int64_t index : runs[i])
            places.values<int64_t>()[index] = i;
    }
    const Expression indices(graph, graph.constant(firsts));
    return std::vector{x.gather(axis, indices).id(), indices.id(), graph.constant(places),
                       graph.constant(counts)};
}

} // namespace

OperatorTable filteringOperators()
{
    return {
        {.type = "Compress", .lower = compress, .sizedByData = true},
        {.type = "NonZero", .lower = nonZero, .sizedByData = true},
        {.type = "Unique",
         .lower = unique,
         .note = "All NaNs count as one value, which sorts last",
         .sizedByData = true},
    };
}

} // namespace onnxinfer::importer
