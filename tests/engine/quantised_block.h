// A detector's block, with its pairs of QuantizeLinear and DequantizeLinear where quantisers put
// them.
#pragma once

#include "tests/engine/harness.h"

#include <cmath>

namespace onnxinfer::test {

/// Scales are powers of two, so float32 computes the layers' sums exactly.
class QuantisedBlock {
public:
    enum class Placement : uint8_t {
        /// One pair after each activation, with one scale for all that is joined.
        Nncf,
        /// The same, with a scale for each channel before a depthwise layer.
        NncfDepthwise,
        /// A pair of its own before each layer, and before the other side of a sum.
        TensorRt,
    };

    /// With float weights, no layer is an integer one, and all means just what ONNX says.
    QuantisedBlock(Placement placement, bool hasFloatWeights, int64_t height = 12,
                   int64_t width = 14)
        : hasFloatWeights_(hasFloatWeights)
    {
        model_.input("x", floats({1, kChannels, height, width}));
        const bool isEarly = placement != Placement::TensorRt;
        const auto early = [&](const Name &x) { return isEarly ? pair(x) : x; };
        const auto late = [&](const Name &x) { return isEarly ? x : pair(x); };

        const Name both = early(silu(conv(pair("x"), kChannels, 2 * kChannels, 1)));
        model_.node("Split", {both}, {"left", "right"}, {{"axis", 1}});
        Name y = silu(conv(late("right"), kChannels, kChannels, 3));
        y = placement == Placement::NncfDepthwise
                ? silu(conv(pairForEachChannel(y), 1, kChannels, 3))
                : silu(conv(pair(y), kChannels, kChannels, 3));
        y = early(node("Add", {late("right"), y}));
        y = node("Concat", {"left", "right", y}, {{"axis", 1}});
        y = node("Resize", {y, "", constant(Tensor::of<float>({4}, {1, 1, 2, 2}))});
        y = node("MaxPool", {y}, {{"kernel_shape", Shape{3, 3}}, {"pads", Shape(4, 1)}});
        model_.output(conv(late(y), 3 * kChannels, 5, 1));
    }

    std::shared_ptr<const OnnxModel> model() const { return load(model_); }

    static Tensors inputs() { return {Random(1).tensor({1, kChannels, 12, 14}, -3, 3)}; }

    /// Of the outputs that are not the expected ones. An activation's last bit can tip a rounding.
    static double shareThatDiffers(const Tensors &got, const Tensors &expected)
    {
        const auto x = got[0].values<float>();
        const auto y = expected[0].values<float>();
        double count = 0;
        for (size_t i = 0; i < y.size(); ++i)
            count += std::abs(x[i] - y[i]) <= 1e-4f ? 0 : 1;
        return count / double(y.size());
    }

private:
    using Name = std::string;
    static constexpr int64_t kChannels = 24;

    Name newName() { return "v" + std::to_string(names_++); }

    Name constant(const Tensor &value)
    {
        Name name = newName();
        model_.constant(name, value);
        return name;
    }

    Name node(const std::string &type, const std::vector<Name> &inputs,
              const std::vector<ModelBuilder::Attribute> &attributes = {})
    {
        Name name = newName();
        model_.node(type, inputs, {name}, attributes);
        return name;
    }

    Name silu(const Name &x) { return node("Mul", {x, node("Sigmoid", {x})}); }

    Name pair(const Name &x, const Tensor &scales = scalar(0x1p-5f))
    {
        const Name scale = constant(scales);
        const Name zero =
            constant(Tensor::of(scales.shape(), std::vector<int8_t>(scales.count(), -30)));
        return node("DequantizeLinear", {node("QuantizeLinear", {x, scale, zero}), scale, zero});
    }

    Name pairForEachChannel(const Name &x)
    {
        const Tensor scales(floats({kChannels}));
        for (float &scale : scales.values<float>())
            scale = random_.pick({0x1p-4f, 0x1p-5f, 0x1p-6f});
        return pair(x, scales);
    }

    Name conv(const Name &x, int64_t channels, int64_t filters, int64_t size)
    {
        const float scale = channels * size * size > 100 ? 0x1p-10f : 0x1p-8f;
        const Tensor steps =
            random_.tensor({filters, channels, size, size}, -127, 127).as(DataType::Int8);
        const Tensor numbers = steps.as(DataType::Float32);
        for (float &number : numbers.values<float>())
            number *= scale;
        const Name weights =
            hasFloatWeights_ ? constant(numbers)
                             : node("DequantizeLinear", {constant(steps), constant(scalar(scale))});
        return node("Conv", {x, weights, constant(random_.tensor({filters}))},
                    {{"pads", Shape(4, size / 2)}, {"group", channels == 1 ? filters : 1}});
    }

    bool hasFloatWeights_;
    Random random_{7};
    ModelBuilder model_{13};
    int names_ = 0;
};

} // namespace onnxinfer::test
