// Random 8-bit networks on the integer kernels, against the reference kernels and the float path.
#include "accelerators/cpu/extensions.h"
#include "tests/engine/harness.h"
#include "tests/support/files.h"

#include <fmt/core.h>
#include <gtest/gtest.h>
#include <hwy/targets.h>

#include <cmath>

namespace onnxinfer::test {
namespace {

/// Every value is the result of a DequantizeLinear, as in the files of a quantiser.
class QuantisedNetwork {
public:
    enum class Form : uint8_t {
        /// QLinearConv, or Conv between pairs.
        Any,
        /// The same numbers. With scales that are powers of two, float32 computes them exactly.
        ExactPairs,
        /// As ExactPairs, but with float weights, which no integer kernel takes.
        ExactFloats,
    };

    struct Value {
        std::string name; ///< Its integers, scale and zero point have the suffixes q, s and z.
        Shape shape;
        float scale;
    };

    QuantisedNetwork(uint64_t seed, Form form)
        : random(seed), form_(form), element_(random.pick({DataType::UInt8, DataType::Int8}))
    {
    }

    Random random;

    Value input(const Shape &shape)
    {
        const std::string name = newName();
        builder_.input(name, floats(shape));
        return requantised(name, shape, 0.03f);
    }

    Value image()
    {
        return input(
            {random.pick({1, 1, 2}), channels(), random.between(1, 9), random.between(1, 9)});
    }

    std::shared_ptr<const OnnxModel> finish(const Value &result)
    {
        return load(builder_.output(result.name));
    }

    Value conv(const Value &x)
    {
        const int64_t depth = x.shape[1];
        const int64_t groups = random.pick<int64_t>({1, 1, depth, depth, depth % 2 == 0 ? 2 : 1});
        const int64_t filters = groups == 1 ? channels() : groups * random.pick({1, 1, 1, 3});
        const int64_t size = random.pick({1, 3, 3, 5, 0});
        Shape kernel;
        Shape strides;
        Shape dilations;
        Shape pads(4);
        Shape shape{x.shape[0], filters};
        for (int axis = 0; axis < 2; ++axis) {
            kernel.push_back(size > 0 ? size : random.between(1, 6));
            strides.push_back(random.pick({1, 1, 2}));
            dilations.push_back(random.pick({1, 1, 1, 2}));
            const int64_t spare = x.shape[2 + axis] - (kernel[axis] - 1) * dilations[axis] - 1;
            pads[axis] = random.pick({0, 0, 1, 2});
            pads[2 + axis] = std::max<int64_t>(random.pick({0, 0, 1}), -spare - pads[axis]);
            shape.push_back((spare + pads[axis] + pads[2 + axis]) / strides[axis] + 1);
        }
        return layer(
            "Conv", x, {filters, depth / groups, kernel[0], kernel[1]}, shape,
            {{"group", groups}, {"strides", strides}, {"dilations", dilations}, {"pads", pads}});
    }

    Value sameConv(const Value &x, int64_t filters, int64_t size, int64_t groups = 1)
    {
        return layer("Conv", x, {filters, x.shape[1] / groups, size, size},
                     {x.shape[0], filters, x.shape[2], x.shape[3]},
                     {{"group", groups}, {"pads", Shape(4, size / 2)}});
    }

    Value classifier(const Value &x)
    {
        const Shape pooled{x.shape[0], x.shape[1], 1, 1};
        const Value mean = requantised(node("GlobalAveragePool", {x.name}), pooled, x.scale);
        const Value row = keeping(mean, node("Flatten", {mean.name}), {pooled[0], pooled[1]});
        const int64_t classes = channels();
        return layer("Gemm", row, {classes, pooled[1]}, {pooled[0], classes}, {{"transB", 1}});
    }

    Value silu(const Value &x)
    {
        const Value gate = requantised(node("Sigmoid", {x.name}), x.shape, 0.008f);
        return requantised(node("Mul", {x.name, gate.name}), x.shape, x.scale / 2);
    }

    Value residual(const Value &x)
    {
        const Value branch = sameConv(x, x.shape[1], 1);
        const std::string sum = node(random.pick({"Add", "Sub"}), {x.name, branch.name});
        return requantised(clamped(sum), x.shape, 0.04f);
    }

    Value excite(const Value &x)
    {
        const Value gate =
            input({x.shape[0], random.pick<int64_t>({x.shape[1], x.shape[1], 1}), 1, 1});
        return requantised(node("Mul", {x.name, gate.name}), x.shape, 0.06f);
    }

    Value shuffle(const Value &x)
    {
        const int64_t groups = random.between(2, 5);
        std::vector<std::string> parts{x.name};
        while (std::ssize(parts) < groups)
            parts.push_back(sameConv(x, x.shape[1], 1).name);
        const Shape shape{x.shape[0], groups * x.shape[1], x.shape[2], x.shape[3]};
        std::string y = node("Concat", parts, {{"axis", 1}});
        y = node("Reshape",
                 {y, constant(list({shape[0], groups, x.shape[1], shape[2], shape[3]}))});
        y = node("Transpose", {y}, {{"perm", Shape{0, 2, 1, 3, 4}}});
        return slice(requantised(node("Reshape", {y, constant(list(shape))}), shape, x.scale));
    }

    Value slice(const Value &x)
    {
        Shape shape = x.shape;
        shape[1] = random.between(1, std::min<int64_t>(shape[1], 70));
        const int64_t first = random.between(0, x.shape[1] - shape[1]);
        return keeping(x,
                       node("Slice", {x.name, constant(list({first})),
                                      constant(list({first + shape[1]})), constant(list({1}))}),
                       shape);
    }

    Value pool(const Value &x)
    {
        // A table that falls must not change places with the maximum.
        const std::string from = random.oneIn(4) ? node("Neg", {x.name}) : x.name;
        const Shape shape{x.shape[0], x.shape[1], (x.shape[2] + 1) / 2, (x.shape[3] + 1) / 2};
        return keeping(
            x,
            node(from == x.name && random.oneIn(2) ? "AveragePool" : "MaxPool", {from},
                 {{"kernel_shape", Shape{3, 3}}, {"strides", Shape{2, 2}}, {"pads", Shape(4, 1)}}),
            shape);
    }

    Value enlarge(const Value &x)
    {
        const Shape shape{x.shape[0], x.shape[1], x.shape[2] + 1, x.shape[3] + 2};
        return keeping(x,
                       random.oneIn(2)
                           ? node("Resize", {x.name, "", "", constant(list(shape))})
                           : node("Pad", {x.name, constant(list({0, 0, 1, 1, 0, 0, 0, 1}))}),
                       shape);
    }

private:
    using Attributes = std::vector<ModelBuilder::Attribute>;

    int64_t channels() { return random.pick({1, 3, 4, 7, 16, 17, 30, 48, 66}); }
    std::string newName() { return fmt::format("v{}", names_++); }

    std::string constant(const Tensor &value)
    {
        std::string name = newName();
        builder_.constant(name, value);
        return name;
    }

    std::string node(const std::string &type, const std::vector<std::string> &inputs,
                     const Attributes &attributes = {})
    {
        std::string name = newName();
        builder_.node(type, inputs, {name}, attributes);
        return name;
    }

    std::string clamped(const std::string &x)
    {
        switch (random.between(0, 3)) {
        case 0: return node("Relu", {x});
        case 1: return node("Clip", {x, constant(scalar(-0.7f)), constant(scalar(1.3f))});
        default: return x;
        }
    }

    float scaleNear(float scale)
    {
        scale *= random.tensor({}, 0.8f, 1.2f).values<float>()[0];
        return form_ == Form::Any ? scale : std::exp2(std::round(std::log2(scale)));
    }

    /// Counted from the type's lowest value.
    Tensor steps(Shape shape, DataType element, float lowest = 0, float highest = 256)
    {
        const Tensor values = random.tensor(std::move(shape), lowest, highest);
        for (float &value : values.values<float>())
            value = std::floor(value) - (element == DataType::Int8 ? 128.0f : 0.0f);
        return values.as(element);
    }

    Value coding(const Shape &shape, float scale)
    {
        Value y{newName(), shape, scaleNear(scale)};
        const float zero = random.pick({0.0f, 97.0f, 128.0f, 140.0f});
        builder_.constant(y.name + "s", scalar(y.scale))
            .constant(y.name + "z", steps({}, element_, zero, zero + 0.5f))
            .node("DequantizeLinear", {y.name + "q", y.name + "s", y.name + "z"}, {y.name});
        return y;
    }

    Value requantised(const std::string &x, const Shape &shape, float scale)
    {
        Value y = coding(shape, scale);
        builder_.node("QuantizeLinear", {x, y.name + "s", y.name + "z"}, {y.name + "q"});
        return y;
    }

    Value keeping(const Value &like, const std::string &x, const Shape &shape)
    {
        Value y{newName(), shape, like.scale};
        builder_.node("Identity", {like.name + "s"}, {y.name + "s"})
            .node("Identity", {like.name + "z"}, {y.name + "z"})
            .node("QuantizeLinear", {x, y.name + "s", y.name + "z"}, {y.name + "q"})
            .node("DequantizeLinear", {y.name + "q", y.name + "s", y.name + "z"}, {y.name});
        return y;
    }

    Value layer(const std::string &type, const Value &x, const Shape &filters, const Shape &shape,
                const Attributes &attributes)
    {
        const DataType element = random.pick({DataType::Int8, DataType::Int8, DataType::UInt8});
        const Shape each = random.oneIn(2) ? Shape{filters[0]} : Shape{};
        const double depth = double(elementCount(filters)) / double(filters[0]);
        const Tensor scales(floats(each));
        for (float &scale : scales.values<float>())
            scale = scaleNear(0.0003f / x.scale / static_cast<float>(std::sqrt(depth)));
        // As most quantisers make them, and as XNNPACK needs them.
        const bool symmetric = random.oneIn(2);
        const std::string integers = constant(steps(filters, element, symmetric ? 1 : 0));
        const std::string scale = constant(scales);
        const float spread = symmetric ? 0 : random.pick({0.0f, 9.0f, 9.0f});
        const std::string zero = constant(steps(each, element, 128 - spread, 128.5f + spread));
        const Tensor bias = random.tensor({filters[0]}, -999, 999);

        if (form_ == Form::Any && type == "Conv" && random.oneIn(2)) {
            Value y = coding(shape, 0.03f);
            builder_.node("QLinearConv",
                          {x.name + "q", x.name + "s", x.name + "z", integers, scale, zero,
                           y.name + "s", y.name + "z", constant(bias.as(DataType::Int32))},
                          {y.name + "q"}, attributes);
            return y;
        }
        std::string weights = node("DequantizeLinear", {integers, scale, zero}, {{"axis", 0}});
        if (form_ == Form::ExactFloats)
            weights = node("Neg", {node("Neg", {weights})});
        // Not a whole number of the sums' steps.
        for (float &value : bias.values<float>())
            value = std::round(value) * x.scale * scales.values<float>()[0] * 0.25f;
        const std::string sums = node(type, {x.name, weights, constant(bias)}, attributes);
        return requantised(random.oneIn(6) ? node("LeakyRelu", {sums}, {{"alpha", 0.25f}})
                                           : clamped(sums),
                           shape, 0.03f);
    }

    Form form_;
    DataType element_;
    ModelBuilder builder_{19};
    int names_ = 0;
};

using Network = QuantisedNetwork;

struct InstructionSet {
    int64_t target;
    bool hidesExtensions;
};

std::vector<InstructionSet> instructionSets()
{
    std::vector<InstructionSet> sets;
    for (const int64_t target : hwy::SupportedAndGeneratedTargets()) {
        sets.push_back({target, false});
        if (target == HWY_AVX2 || target == HWY_AVX3 || target == HWY_NEON)
            sets.push_back({target, true});
    }
    // Only the loops on bytes are generated for it.
    if ((hwy::SupportedTargets() & HWY_SSE4) != 0)
        sets.push_back({HWY_SSE4, false});
    return sets;
}

class IntegerKernels : public testing::TestWithParam<InstructionSet> {
protected:
    /// The seeds count up from --gtest_random_seed.
    static void check(int count, const std::function<Network::Value(Network &)> &recipe)
    {
        const int first = GTEST_FLAG_GET(random_seed);
        for (int seed = first; seed < first + count; ++seed) {
            Network network(seed, Network::Form::Any);
            const auto model = network.finish(recipe(network));
            ASSERT_EQ(differenceFromReference(*model), "")
                << "--gtest_random_seed=" << seed << ": " << operatorsOf(*model);
        }
    }

private:
    void SetUp() override
    {
        hwy::SetSupportedTargetsForTest(GetParam().target);
        cpu::hideExtensions(GetParam().hidesExtensions ? cpu::Hidden::All : cpu::Hidden::Nothing);
    }

    void TearDown() override
    {
        hwy::SetSupportedTargetsForTest(0);
        cpu::hideExtensions(cpu::Hidden::Nothing);
    }
};

INSTANTIATE_TEST_SUITE_P(Targets, IntegerKernels, testing::ValuesIn(instructionSets()),
                         [](const auto &set) {
                             return fmt::format("{}{}", hwy::TargetName(set.param.target),
                                                set.param.hidesExtensions ? "Alone" : "");
                         });

TEST_P(IntegerKernels, ConvolveWithAnyWindow)
{
    check(100, [](Network &network) {
        const Network::Value x = network.image();
        const Network::Value y = network.conv(network.random.oneIn(3) ? network.slice(x) : x);
        return network.random.oneIn(3) ? network.silu(y) : y;
    });
}

TEST_P(IntegerKernels, ConvolveMapsThatTakeSeveralBands)
{
    check(3, [](Network &network) {
        const Network::Value x = network.sameConv(network.input({1, 20, 37, 41}), 24, 1);
        return network.silu(network.sameConv(network.silu(network.sameConv(x, 24, 3, 24)), 5, 3));
    });
}

TEST_P(IntegerKernels, ConvolveWithManyFilters)
{
    check(2,
          [](Network &network) { return network.sameConv(network.input({1, 150, 2, 3}), 200, 3); });
}

/// The sums of a 3x3 layer as floats, and the kernel that gave them.
std::pair<Tensors, std::string> sumsOf(const Tensor &bytes, const Tensor &weights, int64_t stride,
                                       const Shape &pads, const Accelerators &accelerators)
{
    ModelBuilder builder;
    builder.input("x", bytes.type())
        .constant("w", weights)
        .constant("one", scalar(1))
        .constant("zero", Tensor::of<uint8_t>({}, {77}))
        .node("DequantizeLinear", {"x", "one", "zero"}, {"xd"})
        .node("DequantizeLinear", {"w", "one"}, {"wd"})
        .node("Conv", {"xd", "wd"}, {"y"}, {{"strides", Shape(2, stride)}, {"pads", pads}});
    std::string kernel;
    const auto note = [&](const Node &node, std::string_view name, double) {
        kernel = node.op.name() == "IntegerConv" ? name : kernel;
    };
    Tensors sums = runOn(accelerators, *load(builder.output("y")), Tensors{bytes}, {.step = note});
    return {std::move(sums), kernel};
}

TEST_P(IntegerKernels, WinogradGivesExactSums)
{
    const bool hasLoops = GetParam().target == HWY_AVX2 || GetParam().target == HWY_AVX3;
    const Accelerators reference{pickyAccelerator([](const Node &) { return true; })};
    Random random(GTEST_FLAG_GET(random_seed));
    for (int round = 0; round < 4; ++round) {
        const int64_t stride = 1 + round % 2;
        const Shape pads{round / 2, 1, 1, round % 2};
        const int64_t side = 7 * stride + 3 - pads[0] - pads[2];
        const Tensor bytes = random.tensor({1 + round / 3, 67, side, 15 * stride + 1}, 0, 256);
        const Tensor weights = random.tensor({79, 67, 3, 3}, -128.9f, 128);
        // The ends of their ranges take the points furthest.
        for (float &value : bytes.values<float>().first(round < 2 ? bytes.count() : 0))
            value = value < 128 ? 0 : 255;
        for (float &value : weights.values<float>().first(round < 2 ? weights.count() : 0))
            value = value < 0 ? -128 : 127;
        const Tensor x = bytes.as(DataType::UInt8);
        const Tensor w = weights.as(DataType::Int8);
        const auto [sums, kernel] = sumsOf(x, w, stride, pads, cpuOnly());
        EXPECT_EQ(difference(sums, sumsOf(x, w, stride, pads, reference).first), "") << round;
        // With VNNI, a stride of two is quicker directly.
        if (stride == 1 || GetParam().hidesExtensions) {
            EXPECT_EQ(kernel == "winograd", hasLoops) << round;
        }
    }
}

TEST_P(IntegerKernels, WinogradLeavesSumsThatItCouldNotHold)
{
    // 255 x 127 x 9 x 120 is just past 2^25.
    const Tensor bytes = Tensor::of({1, 120, 10, 18}, std::vector<uint8_t>(size_t{120} * 180, 255));
    const Tensor weights = Tensor::of({32, 120, 3, 3}, std::vector<int8_t>(size_t{32} * 1080, 127));
    const Tensors sums = sumsOf(bytes, weights, 1, Shape(4), cpuOnly()).first;
    EXPECT_EQ(std::ranges::count(sums[0].values<float>(), float((255 - 77) * 127 * 1080)),
              sums[0].count());
}

TEST_P(IntegerKernels, RunWholeNetworks)
{
    check(40, [](Network &network) {
        using N = Network;
        N::Value x = network.conv(network.image());
        for (int steps = 0; steps < 3; ++steps)
            x = (network.*network.random.pick({&N::silu, &N::residual, &N::excite, &N::shuffle,
                                               &N::slice, &N::pool, &N::enlarge}))(x);
        return network.random.oneIn(4) ? network.classifier(x) : x;
    });
}

TEST_P(IntegerKernels, RunAPretrainedClassifierToTheBit)
{
    REQUIRE_TEST_DATA(models, "corpus/models", "shufflenet_v2_int8.onnx");
    const OnnxModel model(models / "shufflenet_v2_int8.onnx", Limits{});
    const Tensors inputs{Random(1).tensor(model.inputs()[0].type.shape, -2, 2)};
    static const Tensors expected = runOnReference(model, inputs);
    EXPECT_EQ(difference(runOnCpu(model, inputs), expected), "");
}

TEST(IntegerLayers, KeepTheFloatMeaningOfTheirPairs)
{
    for (int seed = 0; seed < 60; ++seed) {
        Tensors results;
        for (const auto form : {Network::Form::ExactPairs, Network::Form::ExactFloats}) {
            Network network(seed, form);
            const Network::Value x = network.image();
            const auto model =
                network.finish(seed % 4 == 0 ? network.classifier(x) : network.conv(x));
            ASSERT_EQ(operatorsOf(*model).find("IntegerConv") != std::string::npos,
                      form == Network::Form::ExactPairs);
            const Tensors inputs{network.random.tensor(x.shape, -4, 4)};
            results.push_back(runOnReference(*model, inputs)[0]);
        }
        ASSERT_EQ(difference(Tensors{results[0]}, Tensors{results[1]}), "") << seed;
    }
}

TEST(IntegerLayers, PassBytesFromEndToEnd)
{
    Network network(2, Network::Form::Any);
    Network::Value x = network.silu(network.sameConv(network.input({1, 3, 8, 8}), 16, 3));
    x = network.classifier(network.residual(x));
    EXPECT_EQ(operatorsOf(*network.finish(x)),
              "ToBytes IntegerConv IntegerConv ByteBinary Reshape ByteMean ToBytes Reshape "
              "Reshape IntegerConv Lookup");
}

} // namespace
} // namespace onnxinfer::test
