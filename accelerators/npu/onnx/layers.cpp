#include "accelerators/npu/onnx/layers.h"

#include "accelerators/npu/onnx/grids.h"
#include "accelerators/npu/onnx/operators.h"
#include "accelerators/npu/onnx/unfit.h"
#include "engine/ops/conv.h"
#include "engine/ops/integer_conv.h"

#include <cmath>

namespace onnxinfer::npu {
namespace {

using Integers = Profile::Integers;

template <typename T>
bool areAlike(const std::vector<T> &values)
{
    return std::ranges::count(values, values[0]) == std::ssize(values);
}

/// The same steps as uint8, which is how providers take those that are not symmetric.
Tensor asUnsigned(const Tensor &bytes)
{
    Tensor shifted({DataType::UInt8, bytes.shape()});
    std::ranges::transform(bytes.values<int8_t>(), shifted.values<uint8_t>().begin(),
                           [](int8_t byte) { return uint8_t(byte - INT8_MIN); });
    return shifted;
}

Tensor times(const Tensor &values, float factor)
{
    Tensor products(values.type());
    std::ranges::transform(values.values<float>(), products.values<float>().begin(),
                           [&](float x) { return x * factor; });
    return products;
}

/// The scales and zero points of a layer, as ONNX has them.
struct LayerScales {
    LayerScales(const ops::IntegerConv &op, float dataScale, float gain)
        : zeros(op.weightZeros.toVector<int8_t>())
    {
        for (int64_t m = 0; m < op.scales.count(); ++m) {
            const float scale = op.scales.values<float>()[m];
            // What is left of a bias after its whole steps is nothing, unless it had too many.
            hasOffsets |= std::abs(op.offsets.values<float>()[m]) > std::abs(scale);
            ofWeights.push_back(scale * gain / dataScale);
            ofSums.push_back(ofWeights.back() * dataScale);
        }
        areShared = areAlike(ofWeights) && areAlike(zeros);
    }

    bool isSymmetric() const { return areAlike(zeros) && zeros[0] == 0; }
    /// One number if all filters have the same, which more providers take.
    template <typename T>
    Tensor stated(const std::vector<T> &values) const
    {
        return areShared ? Tensor::of<T>({}, {values[0]})
                         : Tensor::of({std::ssize(values)}, values);
    }

    std::vector<int8_t> zeros;
    std::vector<float> ofWeights;
    std::vector<float> ofSums;
    bool hasOffsets = false;
    bool areShared = false;
};

Name weightsInFloats(Emitter &onnx, const ops::IntegerConv &op, const LayerScales &scales)
{
    if (!onnx.withWeights())
        return onnx.constant(op.weights);
    const Tensor weights = op.weights.as(DataType::Float32);
    const int64_t depth = op.depth();
    for (size_t m = 0; m < scales.zeros.size(); ++m) {
        for (float &weight : weights.values<float>().subspan(m * depth, depth))
            weight = (weight - float(scales.zeros[m])) * scales.ofWeights[m];
    }
    return onnx.filters(weights, kernelShape(op.window));
}

Name weightsInPairs(Emitter &onnx, const ops::IntegerConv &op, const LayerScales &scales)
{
    const auto stored = [&](const Tensor &bytes) {
        return scales.isSymmetric() ? bytes : asUnsigned(bytes);
    };
    return dequantiseConstant(onnx, onnx.filters(stored(op.weights), kernelShape(op.window)),
                              scales.stated(scales.ofWeights), stored(scales.stated(scales.zeros)));
}

Name biasInFloats(Emitter &onnx, const ops::IntegerConv &op, const LayerScales &scales, float gain)
{
    const Tensor bias = times(op.offsets, gain);
    for (size_t m = 0; m < scales.ofSums.size(); ++m)
        bias.values<float>()[m] += float(op.bias.values<int32_t>()[m]) * scales.ofSums[m];
    return onnx.constant(bias);
}

Name biasInPairs(Emitter &onnx, const Tensor &integers, const Tensor &scales)
{
    return dequantiseConstant(onnx, onnx.constant(integers), scales,
                              Tensor({DataType::Int32, scales.shape()}));
}

/// In steps of the sums. Nothing if it has more of them than 32 bits hold.
std::optional<Tensor> biasInSteps(const Tensor &bias, const Tensor &sumScales)
{
    std::vector<double> steps = bias.toVector<double>();
    for (size_t m = 0; m < steps.size(); ++m) {
        steps[m] = std::rint(steps[m] / sumScales.values<float>()[m % sumScales.count()]);
        // Quantisers saturate such a bias, and folding may have moved it by a few parts in 2^24.
        if (!(std::abs(steps[m]) <= 1.0001 * INT32_MAX))
            return std::nullopt;
        steps[m] = std::clamp<double>(steps[m], -INT32_MAX, INT32_MAX);
    }
    return Tensor::of(bias.shape(), steps).as(DataType::Int32);
}

std::string remedyFor(const Profile &profile)
{
    return fmt::format("quantise the model in floats with 'onnxinfer quantize --provider {}'",
                       profile.name);
}

} // namespace

Name writeIntegerLayer(Emitter &onnx, const ops::IntegerConv &op, const Coded &x, float gain)
{
    const Profile &profile = onnx.profile();
    const LayerScales scales(op, x.coding.scale, gain);
    // NXP's provider would read the first filter's for all, and say nothing.
    if (profile.integers == Integers::QLinear && !scales.areShared)
        throw Unfit(fmt::format("{} takes only one scale for all filters; {}", profile.name,
                                remedyFor(profile)));

    const bool isSymmetric = x.form == Coded::Form::Signed && scales.isSymmetric() &&
                             std::ranges::min(scales.ofWeights) > 0;
    if (profile.integers == Integers::SymmetricPairs && !isSymmetric)
        onnx.setCaveat("has 8 bits only without zero points, so it computes the layers that have "
                       "them in floats, which is right but slower; " +
                       remedyFor(profile));

    const Name data = dequantise(onnx, x, x.coding.scale, float(x.coding.zero));
    if (profile.integers != Integers::Pairs) {
        const Name weights =
            isSymmetric ? weightsInPairs(onnx, op, scales) : weightsInFloats(onnx, op, scales);
        return writeLayer(onnx, op.window, op.groups,
                          {data, weights, biasInFloats(onnx, op, scales, gain)});
    }
    Name y = writeLayer(onnx, op.window, op.groups,
                        {data, weightsInPairs(onnx, op, scales),
                         biasInPairs(onnx, op.bias, scales.stated(scales.ofSums))});
    if (!scales.hasOffsets)
        return y;
    Shape shape(op.window.size() + 2, 1);
    shape[1] = op.offsets.count();
    return onnx.node("Add", {y, onnx.constant(times(op.offsets, gain).reshaped(shape))});
}

std::optional<Coded> writeRoundedLayer(Emitter &onnx, const ops::IntegerConv &op, const Coded &x,
                                       float gain, Coding result)
{
    const LayerScales scales(op, x.coding.scale, gain);
    if (onnx.profile().integers != Integers::QLinear || !scales.areShared || scales.hasOffsets)
        return std::nullopt;
    const auto zeroOf = [&](int zero) {
        return onnx.constant(Tensor::of<uint8_t>({}, {uint8_t(zero)}));
    };
    std::vector<Name> inputs{x.name,
                             onnx.number(x.coding.scale),
                             zeroOf(x.coding.zero),
                             onnx.filters(asUnsigned(op.weights), kernelShape(op.window)),
                             onnx.number(scales.ofWeights[0]),
                             zeroOf(scales.zeros[0] - INT8_MIN),
                             onnx.number(result.scale),
                             zeroOf(result.zero),
                             onnx.constant(op.bias)};
    return Coded{writeLayer(onnx, op.window, op.groups, std::move(inputs), "QLinearConv"), result};
}

Name writeLayerOfSteps(Emitter &onnx, const ChannelsFirst &layer, const Coded &x, float factor,
                       float gain)
{
    const ops::Conv &op = *layer.op.as<ops::Conv>();
    const Tensor weights = times(layer.constants[0], factor * gain / x.coding.scale);
    const Tensor bias = times(layer.constants[1], gain);
    const Name data = dequantise(onnx, x, x.coding.scale, float(x.coding.zero));
    const Shape kernel = kernelShape(op.window);

    std::optional<Grid> grid;
    if (x.coding.element == DataType::UInt16) {
        for (const auto find : {findBytes, findBytesOfEachFilter, nearestWords})
            grid = grid ? grid : find(weights);
    }
    const Tensor sumScales = grid ? times(grid->scales, x.coding.scale) : Tensor();
    const auto steps = grid ? biasInSteps(bias, sumScales) : std::nullopt;
    if (!steps)
        return writeLayer(onnx, op.window, op.groups,
                          {data, onnx.filters(weights, kernel), onnx.constant(bias)});
    return writeLayer(
        onnx, op.window, op.groups,
        {data,
         dequantiseConstant(onnx, onnx.filters(grid->integers, kernel), grid->scales, grid->zeros),
         biasInPairs(onnx, *steps, sumScales)});
}

} // namespace onnxinfer::npu
