// Element types, precisions, and the values that GLSL leaves undefined.
#include "tests/engine/recipes.h"
#include "tests/gpu/gpu_harness.h"

#include <gmock/gmock.h>

#include <cmath>

namespace onnxinfer::test {
namespace {

constexpr float kInfinity = std::numeric_limits<float>::infinity();
constexpr float kNan = std::numeric_limits<float>::quiet_NaN();
/// Vulkan lets exp() be off by 3 + 2|x| units of the last place.
constexpr Tolerance kFunctionTolerance{.relative = 3e-5, .absolute = 1e-30};

Tensor awkwardFloats()
{
    const std::vector values{kNan,    kInfinity, -kInfinity, 0.0f,   -0.0f, 1.0f,   -1.0f,
                             0.5f,    -0.5f,     2.0f,       -2.0f,  2.5f,  3.0f,   -3.0f,
                             1e-6f,   -1e-6f,    0.3f,       -0.26f, 20.0f, -20.0f, 100.0f,
                             -100.0f, 1e20f,     -1e20f,     3e38f};
    return Tensor::of({std::ssize(values)}, values);
}

void expectEachRight(std::initializer_list<const char *> types, const Tensors &inputs,
                     const Attributes &attributes = {}, DataType result = DataType::Float32)
{
    for (const char *type : types) {
        SCOPED_TRACE(type);
        expectRightOnGpu(oneNode(type, typesOf(inputs), {}, attributes, result), inputs,
                         kFunctionTolerance);
    }
}

/// Rows of two, with every pair of the awkward values.
Tensor awkwardPairs()
{
    const std::vector<float> values = awkwardFloats().toVector<float>();
    std::vector<float> pairs;
    for (const float first : values) {
        for (const float second : values)
            pairs.insert(pairs.end(), {first, second});
    }
    return Tensor::of({std::ssize(pairs) / 2, 2}, pairs);
}

TEST(AwkwardFloats, QuotientsAreRoundedAsOnTheCpu)
{
    Random random(0);
    const auto numbers = [&](int lowestPower, int highestPower) {
        Tensor values = random.tensor({1 << 16}, 1, 2);
        for (float &value : values.values<float>())
            value = std::ldexp(random.oneIn(2) ? value : -value,
                               int(random.between(lowestPower, highestPower)));
        return values;
    };
    // No quotient is subnormal, which a GPU may flush.
    for (const Tensors &inputs : {Tensors{numbers(-60, 60), numbers(-60, 60)},
                                  Tensors{numbers(100, 127), numbers(124, 127)},
                                  Tensors{numbers(-3, 3), numbers(-126, -120)}})
        expectRightOnGpu(oneNode("Div", typesOf(inputs)), inputs, {});
}

TEST(AwkwardFloats, InFunctions)
{
    expectEachRight({"Abs",     "Ceil", "Elu",         "Erf",       "Exp",
                     "Floor",   "Gelu", "HardSigmoid", "HardSwish", "LeakyRelu",
                     "Log",     "Neg",  "Reciprocal",  "Relu",      "Round",
                     "Sigmoid", "Sign", "Softplus",    "Sqrt",      "Tanh"},
                    {awkwardFloats()});
    expectEachRight({"IsNaN", "IsInf"}, {awkwardFloats()}, {}, DataType::Bool);
}

TEST(AwkwardFloats, InArithmeticAndComparisons)
{
    const Tensor row = awkwardFloats();
    const Tensors operands{row.reshaped({row.count(), 1}), row};
    expectEachRight({"Add", "Sub", "Mul", "Div", "Pow", "Min", "Max"}, operands);
    expectEachRight({"Equal", "Less", "GreaterOrEqual"}, operands, {}, DataType::Bool);
}

TEST(AwkwardFloats, InLines)
{
    const Tensor pairs = awkwardPairs();
    expectEachRight({"Softmax"}, {pairs});
    for (const int last : {0, 1})
        expectEachRight({"ArgMin", "ArgMax"}, {pairs}, {{"axis", 1}, {"select_last_index", last}},
                        DataType::Int64);
    for (const char *type : {"ReduceMin", "ReduceMax"})
        expectRightOnGpu(oneNode(type, {pairs.type()}, {list({1})}), Tensors{pairs}, {});
}

TEST(AwkwardFloats, SpreadNoFurtherThanTheirWindows)
{
    // Five channels, so that a vector has lanes of padding.
    const Tensor image = Random(0).tensor({1, 5, 9, 9});
    image.values<float>()[0] = kNan;
    image.values<float>()[40] = kInfinity;
    image.values<float>().back() = -kInfinity;
    const Attributes window{{"kernel_shape", Shape{3, 3}}, {"pads", Shape(4, 1)}};
    const Tolerance rounding{1e-5, 1e-5};
    for (const char *type : {"MaxPool", "AveragePool"})
        expectRightOnGpu(oneNode(type, {image.type()}, {}, window), Tensors{image}, rounding);
    expectRightOnGpu(oneNode("Conv", {image.type()}, {Random(1).tensor({3, 5, 3, 3})}, window),
                     Tensors{image}, rounding);
}

TEST(AwkwardFloats, InAttention)
{
    // Five channels and five keys, so that vectors and blocks have padding.
    Random random(0);
    const Tensors inputs{random.tensor({4, 6, 5}), random.tensor({4, 5, 5}),
                         random.tensor({4, 5, 3})};
    const auto queries = inputs[0].values<float>();
    queries[0] = kNan;
    queries[5] = kInfinity;
    queries[10] = 1e30f;
    // A key that some queries must ignore, and a value at the last key.
    inputs[1].values<float>()[25] = -kInfinity;
    inputs[2].values<float>().back() = kInfinity;
    expectRightOnGpu(attention(typesOf(inputs)), inputs, {1e-5, 1e-5});
}

TEST(AwkwardFloats, InQuantisation)
{
    const Tensor values = awkwardFloats();
    expectRightOnGpu(oneNode("QuantizeLinear", {values.type()},
                             {scalar(0.2f), Tensor::of<int8_t>({}, {3})}, {}, DataType::Int8),
                     Tensors{values}, {});
}

struct Element {
    DataType type;
    /// ONNX's number for it.
    int code;
};

constexpr Element kExactElements[] = {
    {DataType::Bool, 9},  {DataType::Int8, 3},   {DataType::UInt8, 2},
    {DataType::Int16, 5}, {DataType::UInt16, 4}, {DataType::Float16, 10},
};
constexpr Element kWideElements[] = {
    {DataType::Int32, 6},   {DataType::Int64, 7},    {DataType::UInt32, 12},
    {DataType::UInt64, 13}, {DataType::Float64, 11},
};

/// 21 of them, so that the last word is part empty.
Tensor valuesAtEveryEdge()
{
    return Tensor::of<float>({3, 7}, {0,     1,     -1,   1.5f, -2.7f,   127,       128,
                                      -128,  -129,  255,  256,  32767,   -32768,    65504,
                                      65520, 65535, 2049, 2051, 6.1e-5f, kInfinity, kNan});
}

TEST(ElementTypes, ComeInAndGoOut)
{
    for (const auto &[type, code] : kExactElements) {
        SCOPED_TRACE(toString(type));
        const Tensor values = valuesAtEveryEdge();
        const Tensors narrow{values.as(type)};
        expectRightOnGpu(oneNode("Cast", {values.type()}, {}, {{"to", code}}, type),
                         Tensors{values}, {});
        expectRightOnGpu(oneNode("Cast", typesOf(narrow), {}, {{"to", 1}}), narrow, {});
        expectRightOnGpu(oneNode("Transpose", typesOf(narrow), {}, {}, type), narrow, {});
    }
}

TEST(ElementTypes, WideIntegersGoOutWhereTheyAreKnownToBeSmall)
{
    const Tensors narrow{valuesAtEveryEdge().as(DataType::Int16)};
    for (const auto &[type, code] : std::span(kWideElements).first(2))
        expectRightOnGpu(oneNode("Cast", typesOf(narrow), {}, {{"to", code}}, type), narrow, {});
}

TEST(ElementTypes, ThoseThatFloat32DoesNotHoldStayOnTheCpu)
{
    const Accelerators accelerators = gpuThenCpu();
    for (const auto &[type, code] : kWideElements) {
        const Plan plan(optimised(*load(oneNode("Transpose", {{type, {3, 7}}}, {}, {}, type))),
                        accelerators);
        EXPECT_THAT(reasonsOf(plan),
                    testing::HasSubstr(std::string("does not hold every ") += toString(type)));
    }
}

TEST(HalfPrecision, AConvolutionReadsRoundedValuesAndSumsInFloat32)
{
    const auto rounded = [](const Tensor &tensor) {
        return tensor.as(DataType::Float16).as(DataType::Float32);
    };
    Random random(0);
    const Tensors image{random.tensor({1, 10, 9, 7})};
    for (const int64_t groups : {1, 2, 10}) {
        const Tensor weights = random.tensor({10, 10 / groups, 3, 3});
        const auto convolution = [&](const Tensor &filters) {
            return load(oneNode("Conv", typesOf(image), {filters},
                                {{"group", groups}, {"pads", Shape(4, 1)}}));
        };
        const Tensors got = runOn(gpuOnly({.storesHalves = true}), *convolution(weights), image);
        const Tensors expected =
            runOnReference(*convolution(rounded(weights)), Tensors{rounded(image[0])});
        const Tolerance tolerance{1e-5, 1e-5};
        EXPECT_EQ(difference(got, expected, tolerance), "") << groups << " groups";
        EXPECT_NE(difference(got, runOnReference(*convolution(weights), image), tolerance), "");
    }
}

TEST(HalfPrecision, LeavesAloneWhatNoConvolutionReads)
{
    // Float16 ends at 65,504.
    const Tensors large{Random(0).tensor({1, 4, 5, 5}, 1e5f, 1e6f)};
    const auto model = load(oneNode("Sqrt", typesOf(large)));
    EXPECT_EQ(difference(runOn(gpuOnly({.storesHalves = true}), *model, large),
                         runOnReference(*model, large), {.relative = 1e-6}),
              "");
}

TEST(HalfPrecision, RandomNetworksStayNearFloat32)
{
    const Accelerators accelerators = gpuThenCpu({.storesHalves = true, .chooseMethod = anyMethod});
    const int first = GTEST_FLAG_GET(random_seed);
    const int count = 80 / thinning(20);
    for (int seed = first; seed < first + count; ++seed) {
        RandomModel random(seed);
        growNetwork(random);
        const auto model = load(random.builder());
        const Tensors inputs = inputsFor(*model);
        const Tensors expected = runOnReference(*model, inputs);
        // Each of up to ten layers rounds its data and weights by 2^-11 of their size.
        const Tolerance tolerance{.absolute = 20.0 / 2048 * largestIn(expected)};
        EXPECT_EQ(difference(runOn(accelerators, *model, inputs), expected, tolerance), "")
            << "--gtest_random_seed=" << seed << "\n"
            << random.listing();
    }
    EXPECT_GE(runsOn(accelerators), count / 2);
}

} // namespace
} // namespace onnxinfer::test
