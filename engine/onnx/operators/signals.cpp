// Fourier transforms, and the windows and filter banks that go with them.
#include "engine/onnx/operators/operands.h"
#include "engine/onnx/operators/operators.h"
#include "engine/onnx/operators/windows.h"
#include "engine/onnx/tensor_proto.h"
#include "engine/ops/fourier.h"

#include <cmath>
#include <numbers>

namespace onnxinfer::importer {
namespace {

template <typename T>
T signalSetting(const NodeContext &node, size_t index, std::string_view role)
{
    require(node.operand(index).count() == 1, "its {} must be one number, but is {}", role,
            toString(node.operand(index).shape()));
    return node.knownInput(index).toVector<T>()[0];
}

int64_t signalLength(const NodeContext &node, size_t index, std::string_view role,
                     int64_t least = 1)
{
    const auto length = signalSetting<int64_t>(node, index, role);
    require(length >= least && length <= INT32_MAX, "its {} is {}, but must be between {} and {}",
            role, length, least, INT32_MAX);
    return length;
}

Expression signalOperand(const NodeContext &node)
{
    const Expression x = node.operand();
    require(x.rank() >= 2 && (x.shape().back() == 1 || x.shape().back() == 2),
            "its input {} must end in an axis of 1 for real numbers, or of 2 for complex ones",
            toString(x.shape()));
    return x;
}

/// Along the last axis but one, cut or filled up to `length` first.
Expression spectrumOf(GraphBuilder &graph, Expression x, int64_t length, bool inverse)
{
    require(length > 0, "it cannot transform a signal of length {}", length);
    x = withLength(graph, withLength(graph, x, x.rank() - 2, length), x.rank() - 1, 2);
    return {graph, graph.add(ops::Fourier{inverse}, {x.id()})};
}

/// The real signal of `length` that has these frequencies and their mirror images.
Expression realSignalOf(GraphBuilder &graph, Expression half, int64_t length)
{
    const int axis = half.rank() - 2;
    const Tensor copies({DataType::Int8, {std::max<int64_t>(length, 0) / 2 + 1, 1}});
    const auto counts = copies.values<int8_t>();
    std::ranges::fill(counts, 2);
    counts.front() = 1;
    if (length % 2 == 0)
        counts.back() = 1;
    const Expression doubled = withLength(graph, half, axis, copies.count()) *
                               Expression(graph, graph.constant(copies)).cast(half.element());
    return spectrumOf(graph, doubled, length, true).slice(axis + 1, 0, 1);
}

Outputs dft(NodeContext &node)
{
    const Expression input = signalOperand(node);
    const int last = input.rank() - 2;
    const int axis = normaliseAxis(node.opset < 20    ? node.integer("axis", 1)
                                   : node.hasInput(2) ? signalSetting<int64_t>(node, 2, "axis")
                                                      : -2,
                                   input.rank());
    require(axis <= last, "it cannot transform along the last axis, which holds complex numbers");
    Axes swapped = identityPermutation(input.rank());
    std::swap(swapped[axis], swapped[last]);
    const Expression x = input.transpose(swapped);

    const bool inverse = node.flag("inverse");
    const bool onesided = node.flag("onesided");
    const int64_t given = x.shape()[last];
    const int64_t length = node.hasInput(1)      ? signalLength(node, 1, "dft_length")
                           : inverse && onesided ? 2 * (given - 1)
                                                 : given;
    if (inverse && onesided)
        return realSignalOf(node.graph, x, length).transpose(swapped);
    return spectrumOf(node.graph, x, length, inverse)
        .slice(last, 0, onesided ? length / 2 + 1 : length)
        .transpose(swapped);
}

Outputs stft(NodeContext &node)
{
    // PyTorch's exporter leaves out the last axis of a real signal.
    const Shape shape = node.operand().shape();
    const Expression x =
        shape.size() == 2 ? node.operand().reshape({shape[0], shape[1], 1}) : signalOperand(node);
    require(x.rank() == 3, "its signal must have 3 axes, but is {}", toString(shape));
    const int64_t length = node.hasInput(3)   ? signalLength(node, 3, "frame_length")
                           : node.hasInput(2) ? node.operand(2).count()
                                              : shape[1];
    Expression frames =
        unfolded(node.graph, x, 1, {.size = length, .stride = signalLength(node, 1, "frame_step")});
    if (node.hasInput(2))
        frames = frames * operandOfShape(node, 2, "window", {length}).reshape({length, 1});
    return spectrumOf(node.graph, frames, length, false)
        .slice(2, 0, node.flag("onesided", true) ? length / 2 + 1 : length);
}

Expression asOutputDatatype(const NodeContext &node, Expression x)
{
    return x.cast(dataTypeFromOnnx(node.integer("output_datatype", 1)));
}

/// The sum of cosines of 0, 1 and 2 periods, with these weights.
Expression cosineWindow(const NodeContext &node, double constant, double first, double second = 0)
{
    const int64_t size = signalLength(node, 0, "size", 0);
    const auto period = static_cast<double>(node.flag("periodic", true) ? size : size - 1);
    const Expression index = countTo(node.graph, size, DataType::Float64);
    const Expression angle = index * (2 * std::numbers::pi) / index.number(period);
    return asOutputDatatype(node, angle.map(ops::Unary::Kind::Cos) * first +
                                      (angle * 2).map(ops::Unary::Kind::Cos) * second + constant);
}

Outputs hannWindow(NodeContext &node)
{
    return cosineWindow(node, 0.5, -0.5);
}

Outputs hammingWindow(NodeContext &node)
{
    if (node.opset < 29)
        return cosineWindow(node, 25.0 / 46, -21.0 / 46);
    return cosineWindow(node, node.real("alpha", 0.54f), -node.real("beta", 0.46f));
}

Outputs blackmanWindow(NodeContext &node)
{
    return cosineWindow(node, 0.42, -0.5, 0.08);
}

Outputs melWeightMatrix(NodeContext &node)
{
    const int64_t bands = signalLength(node, 0, "num_mel_bins", 0);
    const int64_t length = signalLength(node, 1, "dft_length");
    const int64_t rate = signalLength(node, 2, "sample_rate");
    const auto lowest = signalSetting<double>(node, 3, "lower_edge_hertz");
    const auto highest = signalSetting<double>(node, 4, "upper_edge_hertz");
    const int64_t bins = length / 2 + 1;
    const auto binOf = [&](double hertz) {
        return std::floor(double(length + 1) * hertz / double(rate));
    };
    require(lowest >= 0 && lowest <= highest && binOf(highest) <= double(bins),
            "its edges, {} and {} Hz, must rise within half of its sample rate {}", lowest, highest,
            rate);
    // Evenly spaced in mels. As ONNX defines them, they stop one step short of the upper edge.
    const auto corner = [&](int64_t index) {
        constexpr double knee = 700;
        const double mels = std::lerp(std::log1p(lowest / knee), std::log1p(highest / knee),
                                      double(index) / double(bands + 2));
        return std::min(static_cast<int64_t>(binOf(knee * std::expm1(mels))), bins - 1);
    };

    const Tensor matrix({DataType::Float64, {bins, bands}});
    const auto weights = matrix.values<double>();
    for (int64_t band = 0; band < bands; ++band) {
        const int64_t start = corner(band);
        const int64_t peak = corner(band + 1);
        const int64_t end = corner(band + 2);
        for (int64_t bin = start; bin < peak; ++bin)
            weights[bin * bands + band] = double(bin - start) / double(peak - start);
        weights[peak * bands + band] = 1;
        for (int64_t bin = peak + 1; bin < end; ++bin)
            weights[bin * bands + band] = double(end - bin) / double(end - peak);
    }
    return asOutputDatatype(node, {node.graph, node.graph.constant(matrix)});
}

} // namespace

OperatorTable signalOperators()
{
    return {
        {"BlackmanWindow", blackmanWindow},   {"DFT", dft},
        {"HammingWindow", hammingWindow},     {"HannWindow", hannWindow},
        {"MelWeightMatrix", melWeightMatrix}, {"STFT", stft},
    };
}

} // namespace onnxinfer::importer
