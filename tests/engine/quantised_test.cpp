// Quantised models and ONNX Runtime's own operators, which ONNX's suites say little about.
#include "tests/engine/harness.h"
#include "tests/support/refusal.h"

#include <cmath>
#include <limits>

namespace onnxinfer::test {
namespace {

class QuantisedModels : public testing::Test {
protected:
    using NodeAttributes = std::vector<ModelBuilder::Attribute>;

    static Tensor byte(uint8_t value) { return Tensor::of<uint8_t>({}, {value}); }

    Tensor bytes(Shape shape, float lowest = 0)
    {
        return random.tensor(std::move(shape), lowest, 256).as(DataType::UInt8);
    }

    /// One node. Its first operand is computed, and the others too unless they are `constant`.
    static Tensor result(const std::string &type, const Tensors &operands, DataType element,
                         const NodeAttributes &attributes = {}, bool constant = true)
    {
        ModelBuilder model(21);
        std::vector<std::string> names;
        Tensors inputs;
        for (const Tensor &operand : operands) {
            const std::string &name = names.emplace_back("x" + std::to_string(names.size()));
            if (constant && !inputs.empty())
                model.constant(name, operand);
            else
                model.input(name, inputs.emplace_back(operand).type());
        }
        model.node(type, names, {"y"}, attributes).output("y", element);
        return runOnCpu(*load(model), inputs)[0];
    }

    Random random{1};
};

TEST_F(QuantisedModels, MatrixSumsAreExactAtAnyDepth)
{
    for (const int64_t depth : {5, 700, 40'000}) {
        const Tensor x = bytes({1, depth}, 200);
        const Tensor w = bytes({depth, 3}, 200);
        std::vector<int64_t> sums(3);
        for (int64_t i = 0; i < w.count(); ++i)
            sums[i % 3] += int64_t{x.values<uint8_t>()[i / 3] - 1} * (w.values<uint8_t>()[i] - 2);
        for (const bool constant : {false, true}) {
            EXPECT_EQ(
                result("MatMulInteger", {x, w, byte(1), byte(2)}, DataType::Int32, {}, constant)
                    .toVector<int32_t>(),
                Tensor::of({3}, sums).toVector<int32_t>())
                << depth;
        }
    }
}

TEST_F(QuantisedModels, GroupedConvolutionSumsAreExact)
{
    constexpr int64_t depth = 101 * 9;
    const Tensor x = bytes({1, 202, 3, 3}, 200);
    const Tensor w = bytes({2, 101, 3, 3}, 200);
    std::vector<int32_t> sums(2);
    for (int64_t i = 0; i < w.count(); ++i)
        sums[i / depth] += x.values<uint8_t>()[i] * w.values<uint8_t>()[i];
    EXPECT_EQ(result("ConvInteger", {x, w}, DataType::Int32, {{"group", 2}}).toVector<int32_t>(),
              sums);
}

TEST_F(QuantisedModels, EveryConvolutionKernelRequantisesAsTheReferenceDoes)
{
    constexpr int64_t channels = 70;
    for (const int64_t groups : {int64_t{1}, int64_t{2}, channels}) {
        ModelBuilder model;
        model.input("x", floats({1, channels, 5, 11}))
            .constant("step", scalar(0.03f))
            .constant("zero", byte(120))
            .constant("w", bytes({channels, channels / groups, 3, 3}))
            .constant("w_step", random.tensor({channels}, 0.001f, 0.01f))
            .constant("bias", random.tensor({channels}, -999, 999).as(DataType::Int32))
            .node("QuantizeLinear", {"x", "step", "zero"}, {"a"})
            .node("QLinearConv",
                  {"a", "step", "zero", "w", "w_step", "zero", "step", "zero", "bias"}, {"b"},
                  {{"group", groups}, {"pads", Shape{1, 1, 1, 1}}})
            .node("MaxPool", {"b"}, {"c"}, {{"kernel_shape", Shape{1, 2}}})
            .node("Concat", {"c", "a"}, {"d"}, {{"axis", 3}})
            .node("DequantizeLinear", {"d", "step", "zero"}, {"y"});
        const auto loaded = load(model.output("y"));
        EXPECT_EQ(differenceFromReference(*loaded), "") << groups;
        EXPECT_EQ(operatorsOf(*loaded), "ToBytes IntegerConv MaxPool Concat Transpose Lookup");
    }
}

TEST_F(QuantisedModels, PairsAroundAConvolutionByFloatsFoldIntoIt)
{
    constexpr int64_t channels = 70;
    for (const int64_t groups : {int64_t{1}, int64_t{2}, channels}) {
        ModelBuilder model;
        const auto pair = [&](const std::string &from, const std::string &to) {
            model.node("QuantizeLinear", {from, "step", "zero"}, {from + "_q"})
                .node("DequantizeLinear", {from + "_q", "step", "zero"}, {to});
        };
        const Tensor weights = random.tensor({channels, channels / groups, 3, 3}, -99, 99);
        // Powers of two leave nothing to the order of rounding.
        model.input("x", floats({1, channels, 6, 6}))
            .constant("step", scalar(0x1p-5f))
            .constant("zero", byte(100))
            .constant("whole", weights.as(DataType::Int8).as(DataType::Float32))
            .constant("w_step", scalar(0x1p-10f))
            .node("Mul", {"whole", "w_step"}, {"w"});
        pair("x", "a");
        model.node("Conv", {"a", "w"}, {"b"}, {{"group", groups}}).node("Relu", {"b"}, {"c"});
        pair("c", "d");
        model.node("MaxPool", {"d"}, {"e"}, {{"kernel_shape", Shape{2, 2}}});
        pair("e", "y");
        const auto loaded = load(model.output("y"));
        EXPECT_EQ(differenceFromReference(*loaded), "") << groups;
        EXPECT_EQ(operatorsOf(*loaded), "Quantise Conv MaxPool Transpose Mul");
    }
}

TEST(QuantisedWeights, BecomeFloatsOnlyForALayerThatNeedsThem)
{
    const auto layer = [](const std::string &data) {
        const Tensor weights({DataType::Int8, {1024, 1024}});
        std::ranges::fill(weights.values<int8_t>(), 3);
        ModelBuilder model;
        model.input("x", floats({1, 1024})).constant("w", weights).constant("step", scalar(0.5f));
        model.node("QuantizeLinear", {"x", "step"}, {"q"});
        model.node("DequantizeLinear", {"q", "step"}, {"rounded"});
        model.node("DequantizeLinear", {"w", "step"}, {"k"}).node("MatMul", {data, "k"}, {"sums"});
        model.constant("wide", scalar(16)).node("QuantizeLinear", {"sums", "wide"}, {"y"});
        model.output("y", DataType::UInt8);
        return model;
    };
    // As floats, they alone would take 4 MiB.
    const Limits tight{.memoryMb = 4};
    EXPECT_NO_THROW(optimised(*load(layer("rounded"), tight)));
    EXPECT_THAT(refusal([&] { optimised(*load(layer("x"), tight)); }), mentions("max-memory-mb"));

    const Tensor ones = Tensor::of({1, 1024}, std::vector<float>(1024, 1));
    for (const char *data : {"rounded", "x"})
        EXPECT_EQ(runOnCpu(*load(layer(data)), Tensors{ones})[0].values<uint8_t>()[9],
                  1024 * 1.5 / 16);
}

TEST_F(QuantisedModels, TiesGoToEvenBeforeTheZeroPointIsAdded)
{
    const Tensor x = Tensor::of<float>({6}, {1, 3, -5, 1e9f, -1e9f, std::nanf("")});
    for (const bool constant : {false, true}) {
        EXPECT_EQ(result("QuantizeLinear", {x, scalar(2), Tensor::of<int8_t>({}, {1})},
                         DataType::Int8, {}, constant)
                      .toVector<int64_t>(),
                  (Shape{1, 3, -1, 127, -128, -128}));
    }
}

TEST_F(QuantisedModels, TheCastKernelConvertsAsTheReferenceDoes)
{
    const Tensor x = random.tensor({100}, -70'000, 70'000);
    std::ranges::copy(std::array{0.0f, -0.9f, 255.5f, 0x1p31f, -0x1p31f, 0x1p63f, 1e-6f,
                                 std::numeric_limits<float>::infinity(), std::nanf("")},
                      x.values<float>().begin());
    using enum DataType;
    for (const auto &[type, code] : {std::pair{UInt8, 2},
                                     {Int8, 3},
                                     {Int32, 6},
                                     {Int64, 7},
                                     {Bool, 9},
                                     {Float16, 10},
                                     {UInt64, 13}}) {
        const Tensors got{result("Cast", {x}, type, {{"to", code}}),
                          result("Cast", {x.as(type)}, Float32, {{"to", 1}})};
        EXPECT_EQ(difference(got, Tensors{x.as(type), x.as(type).as(Float32)}), "") << code;
    }
}

TEST_F(QuantisedModels, AFusedConvolutionAddsBeforeItsActivation)
{
    const Tensor x = Tensor::of<float>({1, 1, 3}, {-2, 1, 3});
    EXPECT_EQ(
        result("com.microsoft:FusedConv",
               {x, Tensor::of<float>({1, 1, 1}, {2}), Tensor::of<float>({1}, {1}), x},
               DataType::Float32,
               {{"activation", std::string("Clip")}, {"activation_params", std::vector{0.f, 6.f}}})
            .toVector<float>(),
        (std::vector<float>{0, 4, 6}));
}

TEST_F(QuantisedModels, FourBitWeightsStartInTheLowHalfOfAByte)
{
    const Tensor x = Tensor::of<float>({1, 3}, {1, 10, 100});
    const Tensor w = Tensor::of<uint8_t>({1, 1, 8}, {0xa9, 0xf5, 0, 0, 0, 0, 0, 0});
    EXPECT_EQ(result("com.microsoft:MatMulNBits", {x, w, Tensor::of<float>({1}, {2})},
                     DataType::Float32, {{"K", 3}, {"N", 1}, {"block_size", 16}})
                  .toVector<float>(),
              std::vector<float>{2 * (1 + 20 - 300)});
}

TEST_F(QuantisedModels, AttentionAveragesTheValuesThatItsMaskLeaves)
{
    const Tensor alike(floats({1, 3, 2}));
    const Tensor values = Tensor::of<float>({1, 3, 2}, {1, 2, 3, 6, 50, 50});
    const Tensor got =
        result("com.microsoft:MultiHeadAttention",
               {alike, alike, values, Tensor(floats({6})), Tensor::of<int32_t>({1}, {2})},
               DataType::Float32, {{"num_heads", 2}});
    EXPECT_EQ(difference(Tensors{got}, Tensors{Tensor::of<float>({1, 3, 2}, {2, 4, 2, 4, 2, 4})},
                         {.relative = 1e-5}),
              "");
}

TEST_F(QuantisedModels, WhatDoesNotFitIsRefused)
{
    const auto refusalOf = [](const std::string &type, const Tensors &operands,
                              const NodeAttributes &attributes = {}) {
        return refusal([&] { result(type, operands, DataType::Float32, attributes); });
    };
    const Tensor x = bytes({2, 5});
    EXPECT_THAT(refusalOf("DequantizeLinear", {x, random.tensor({4})}),
                mentions("4 scales", "[2,5]"));
    EXPECT_THAT(refusalOf("DequantizeLinear", {x, random.tensor({2, 2})}, {{"block_size", 2}}),
                mentions("[2,2]", "needs [2,3]"));
    EXPECT_THAT(refusalOf("MatMulInteger", {x, random.tensor({5, 2})}), mentions("float32"));
    EXPECT_THAT(refusalOf("com.microsoft:FusedGemm", {random.tensor({2, 2}), random.tensor({2, 2})},
                          {{"activation", std::string("Loop")}}),
                mentions("activation 'Loop'"));
}

} // namespace
} // namespace onnxinfer::test
