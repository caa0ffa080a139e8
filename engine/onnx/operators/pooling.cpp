// Pooling, and its inverse. The core pools channels last.
#include "engine/onnx/operators/operands.h"
#include "engine/onnx/operators/operators.h"
#include "engine/onnx/operators/windows.h"
#include "engine/ops/pool.h"

#include <utility>

namespace onnxinfer::importer {
namespace {

/// Which of the padding is made of real zeros, and so counts towards an average.
enum class CountedPadding : uint8_t { None, Stated, All };

/// How much more padding ceil_mode needs for a last, partial window. That window must start inside
/// the input.
int64_t ceilOverhang(const ops::WindowAxis &axis, int64_t length)
{
    const int64_t room = length + axis.padBefore + axis.padAfter - axis.extent();
    const int64_t overhang = (axis.stride - room % axis.stride) % axis.stride;
    return room + overhang < length + axis.padBefore ? overhang : 0;
}

/// Takes and gives channels first.
Expression pooled(const NodeContext &node, ops::Pool::Kind kind, Expression input,
                  CountedPadding padding = CountedPadding::None)
{
    GraphBuilder &graph = node.graph;
    NodeId x = toChannelsLast(graph, input.id());
    const Shape shape = graph.shape(x);
    ops::Window window = readWindow(node, shape, node.required<Shape>("kernel_shape"));

    ops::Pad zeros{Shape(shape.size()), Shape(shape.size())};
    for (size_t i = 0; i < window.size(); ++i) {
        const int64_t overhang = node.flag("ceil_mode") ? ceilOverhang(window[i], shape[i + 1]) : 0;
        if (padding != CountedPadding::None) {
            zeros.before[i + 1] = std::exchange(window[i].padBefore, 0);
            zeros.after[i + 1] = std::exchange(window[i].padAfter, 0);
        }
        (padding == CountedPadding::All ? zeros.after[i + 1] : window[i].padAfter) += overhang;
    }
    if (zeros.before != Shape(shape.size()) || zeros.after != Shape(shape.size()))
        x = graph.add(zeros, {x, graph.scalar(0, x)});
    return {graph, toChannelsFirst(graph, graph.add(ops::Pool{kind, window}, {x}))};
}

Outputs averagePool(NodeContext &node)
{
    // ONNX counts the overhang of ceil_mode too. PyTorch, whose models are the ones that have it,
    // does not, nor does ONNX Runtime. But PyTorch has no dilated average, so there ONNX decides.
    const bool dilated = std::ranges::any_of(node.find<Shape>("dilations").value_or(Shape{}),
                                             [](int64_t dilation) { return dilation > 1; });
    const CountedPadding counted = dilated ? CountedPadding::All : CountedPadding::Stated;
    return pooled(node, ops::Pool::Kind::Average, node.operand(),
                  node.flag("count_include_pad") ? counted : CountedPadding::None);
}

/// The places of the maxima in the flattened input.
Expression indicesOfMaxima(const NodeContext &node, Expression x)
{
    Expression indices = pooled(node, ops::Pool::Kind::ArgMax, x.cast(interpolatedAs(x.element())));
    const Shape shape = x.shape();
    const Shape reversed(shape.rbegin(), shape.rend() - 2);
    const int64_t pixels = elementCount(reversed);
    if (node.flag("storage_order")) {
        Axes order = axisRange(0, x.rank() - 2);
        std::ranges::reverse(order);
        const Expression columnMajor = countTo(node.graph, pixels).reshape(reversed);
        indices = columnMajor.transpose(order).reshape({pixels}).gather(0, indices);
    }
    Shape planes(shape.size(), 1);
    std::copy_n(shape.begin(), 2, planes.begin());
    return indices + countTo(node.graph, elementCount(planes)).reshape(planes) * double(pixels);
}

Outputs maxPool(NodeContext &node)
{
    const Expression input = node.operand();
    // Bytes go through float32, as only that has a tuned kernel.
    const Expression x = sizeOf(input.element()) == 1 ? input.cast(DataType::Float32) : input;
    std::vector outputs{pooled(node, ops::Pool::Kind::Max, x).cast(input.element())};
    if (node.hasOutput(1))
        outputs.push_back(indicesOfMaxima(node, x));
    return outputs;
}

/// The p-th root of what `sum` makes of the p-th powers of the input's magnitudes.
template <typename Sum>
Expression lpNorm(const NodeContext &node, const Sum &sum)
{
    const double p = node.opset < 2 ? node.real("p", 2) : double(node.integer("p", 2));
    require(p > 0, "its p is {}, but must be positive", p);
    const Expression x = node.operand();
    if (p == 2)
        return sum(x * x).map(ops::Unary::Kind::Sqrt);
    const auto power = [](Expression base, double exponent) {
        return exponent == 1 ? base : base.combine(ops::Binary::Kind::Pow, base.number(exponent));
    };
    return power(sum(power(x.map(ops::Unary::Kind::Abs), p)), 1 / p);
}

Outputs lpPool(NodeContext &node)
{
    return lpNorm(node, [&](Expression powers) {
        const Expression mean = pooled(node, ops::Pool::Kind::Average, powers, CountedPadding::All);
        return mean * double(elementCount(node.required<Shape>("kernel_shape")));
    });
}

Outputs globalLpPool(NodeContext &node)
{
    return lpNorm(node, [](Expression powers) {
        return powers.reduce(ops::Reduce::Kind::Sum, axisRange(2, powers.rank()));
    });
}

Outputs maxUnpool(NodeContext &node)
{
    GraphBuilder &graph = node.graph;
    const Expression x = node.operand();
    const Expression indices = operandOfShape(node, 1, "indices", x.shape());
    const ops::Window window = readWindow(node, graph.shape(toChannelsLast(graph, x.id())),
                                          node.required<Shape>("kernel_shape"));
    Shape shape = x.shape();
    for (size_t i = 0; i < window.size(); ++i) {
        const ops::WindowAxis &axis = window[i];
        shape[i + 2] = elementCount(Shape{shape[i + 2], axis.stride}) - axis.stride + axis.size -
                       axis.padBefore - axis.padAfter;
    }
    shape = node.findList("output_shape", 2).value_or(shape);
    require(std::ssize(shape) == x.rank(), "its output_shape has {} numbers for its input {}",
            shape.size(), toString(x.shape()));
    const Expression zeros = x.number(0).broadcast({elementCount(shape)});
    return lowerAs(node, "ScatterElements",
                   {zeros, indices.reshape({x.count()}), x.reshape({x.count()})})[0]
        .reshape(shape);
}

} // namespace

OperatorTable poolingOperators()
{
    return {
        {"AveragePool", averagePool,
         "The overhang of `ceil_mode` is not counted, as in PyTorch, unless the window is dilated"},
        {"GlobalLpPool", globalLpPool},
        {"LpPool", lpPool},
        {"MaxPool", maxPool},
        {"MaxUnpool", maxUnpool},
    };
}

} // namespace onnxinfer::importer
