// Whichever of a step's methods wins a trial, the results are the same.
#include "accelerators/gpu/schedule.h"
#include "accelerators/gpu/vulkan/context.h"
#include "tests/gpu/gpu_harness.h"

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <cmath>
#include <set>

namespace onnxinfer::test {
namespace {

/// A step with no more than these has them all tested.
constexpr size_t kFewMethods = 8;

/// Whether convolutions read float16.
class Methods : public testing::TestWithParam<bool> {
protected:
    /// Values that float16 holds, so that both precisions have the reference's results.
    Tensor exact(const Shape &shape, float bound = 1)
    {
        return random.tensor(shape, -bound, bound).as(DataType::Float16).as(DataType::Float32);
    }

    Tensor filters(const Shape &shape)
    {
        return exact(shape, 1.5f / std::sqrt(float(elementCount(std::span(shape).subspan(1)))));
    }

    /// Takes a sample of the methods of each shader, and returns those shaders' names.
    std::set<std::string_view> expectAllRight(const ModelBuilder &builder, TensorList inputs)
    {
        const auto model = load(builder);
        const Tensors expected = runOnReference(*model, inputs);
        std::vector<std::string_view> names{""};
        size_t number = 0;
        const auto choose = [&](const gpu::Step &step) {
            if (step.methods.size() > names.size()) {
                names.resize(step.methods.size());
                std::ranges::transform(step.methods, names.begin(), &gpu::Method::name);
            }
            return number % step.methods.size();
        };
        const Accelerators accelerators =
            gpuOnly({.storesHalves = GetParam(), .chooseMethod = choose});
        const gpu::Queues &device = gpu::contextOf(accelerators[0]->domain())->queues();
        hasMatrixUnit = device.matrixUnit.has_value();
        hasHalfArithmetic = device.hasHalfArithmetic;

        std::map<std::string_view, int> met;
        const int oneIn = thinning(40);
        for (; number < names.size(); ++number) {
            const std::string_view name = names[number];
            const int rank = met[name]++;
            if (rank > 0 && names.size() > kFewMethods &&
                (rank + GTEST_FLAG_GET(random_seed)) % oneIn != 0)
                continue;
            EXPECT_EQ(difference(runOn(accelerators, *model, inputs), expected, {1e-5, 1e-5}), "")
                << "method " << number << " " << name;
            ++tested_[name];
        }
        return {names.begin(), names.end()};
    }

    void expectConvolution(const Shape &input, const Shape &weights,
                           const Attributes &attributes = {})
    {
        SCOPED_TRACE(toString(input) + " with " + toString(weights));
        const auto shaders = expectAllRight(
            oneNode("Conv", {floats(input)}, {filters(weights), exact({weights[0]})}, attributes),
            Tensors{exact(input)});
        EXPECT_TRUE(shaders.contains(GetParam() && hasMatrixUnit ? "matrices" : "staged"));
    }

    /// Of a convolution that only another reads, so that its result may be float16 too.
    void expectInnerConvolution(const Tensor &picture, const Tensor &weights)
    {
        const int64_t channels = picture.shape()[1], filters = weights.shape()[0];
        const auto identity = [](int64_t size) {
            const Tensor matrix(floats({size, size, 1, 1}));
            for (int64_t i = 0; i < matrix.count(); ++i)
                matrix.values<float>()[i] = float(i % (size + 1) == 0);
            return matrix;
        };
        ModelBuilder model;
        model.input("x", picture.type())
            .constant("before", identity(channels))
            .constant("w", weights)
            .constant("after", identity(filters))
            .node("Conv", {"x", "before"}, {"a"})
            .node("Relu", {"a"}, {"b"})
            .node("Conv", {"b", "w"}, {"c"}, {{"pads", Shape(4, 1)}})
            .node("Relu", {"c"}, {"d"})
            .node("Conv", {"d", "after"}, {"y"})
            .output("y");
        const auto shaders = expectAllRight(model, Tensors{picture});
        EXPECT_EQ(shaders.contains("halves"), GetParam() && hasHalfArithmetic && !hasMatrixUnit);
    }

    Random random{0};
    bool hasMatrixUnit = false;
    bool hasHalfArithmetic = false;

private:
    void TearDown() override
    {
        for (const auto &[name, count] : tested_)
            fmt::print("{} methods were run: {}\n", count, name.empty() ? "unnamed" : name);
    }

    std::map<std::string_view, int> tested_;
};

INSTANTIATE_TEST_SUITE_P(, Methods, testing::Bool(),
                         [](const auto &info) { return info.param ? "Float16" : "Float32"; });

// Otherwise a driver that is tested for its matrices could lose them unnoticed.
TEST_P(Methods, IncludeMatricesWhereTheyAreExpected)
{
    expectConvolution({1, 16, 4, 4}, {16, 16, 1, 1});
    EXPECT_TRUE(hasMatrixUnit || !std::getenv("ONNXINFER_TEST_MATRICES"));
}

TEST_P(Methods, OfAProductThatOverhangsEveryBlock)
{
    expectConvolution({1, 37, 13, 11}, {70, 37, 3, 3}, {{"pads", Shape{1, 0, 1, 2}}});
}

TEST_P(Methods, OfAProductInWholeBlocks)
{
    expectConvolution({2, 256, 8, 8}, {128, 256, 1, 1});
}

TEST_P(Methods, OfGroupsWithStridesAndDilations)
{
    expectConvolution({2, 48, 11, 10}, {72, 16, 2, 3},
                      {{"group", 3},
                       {"strides", Shape{2, 1}},
                       {"dilations", Shape{2, 3}},
                       {"pads", Shape{2, 3, 1, 0}}});
}

TEST_P(Methods, OfAFewChannelsInThreeAxes)
{
    expectConvolution({1, 3, 5, 6, 7}, {5, 3, 3, 2, 3}, {{"pads", Shape{1, 0, 1, 1, 1, 0}}});
}

TEST_P(Methods, OfWholeNumbersAreExactInFloat16Arithmetic)
{
    const auto whole = [&](const Shape &shape, float low, float high) {
        return random.tensor(shape, low, high).as(DataType::Int32).as(DataType::Float32);
    };
    expectInnerConvolution(whole({1, 37, 7, 9}, 0, 4), whole({38, 37, 3, 3}, -2, 3));
}

TEST_P(Methods, OfALongSumDoNotStallInFloat16Arithmetic)
{
    // Float16 cannot add 1 to 2,048.
    const auto ones = [&](const Shape &shape) { return random.tensor(shape, 1, 1); };
    expectInnerConvolution(ones({1, 256, 3, 3}), ones({256, 256, 3, 3}));
}

TEST_P(Methods, IncludeNoneWhosePaddedWeightsAreOutOfReach)
{
    // In octets they would take 24 KiB.
    gpuControls().storageRange = 16384;
    const ModelBuilder model = oneNode("Conv", {floats({1, 3, 50})}, {filters({16, 3, 48})});
    EXPECT_TRUE(expectAllRight(model, Tensors{exact({1, 3, 50})}).contains("staged"));
}

TEST_P(Methods, ReadNothingBesideASliceAndAddAResidual)
{
    // Channels last, so that the slice is read where it lies, in float32.
    const Tensor picture = exact({1, 7, 9, 16});
    for (int64_t i = 0; i < picture.count(); ++i) {
        if (i % 16 < 4 || i % 16 >= 14)
            picture.values<float>()[i] = NAN;
    }
    ModelBuilder model;
    model.input("x", picture.type())
        .input("r", floats({1, 18, 7, 9}))
        .constant("w", filters({18, 10, 3, 3}))
        .constant("start", list({4}))
        .constant("end", list({14}))
        .constant("axis", list({1}))
        .node("Transpose", {"x"}, {"planes"}, {{"perm", Shape{0, 3, 1, 2}}})
        .node("Slice", {"planes", "start", "end", "axis"}, {"part"})
        .node("Conv", {"part", "w"}, {"a"}, {{"pads", Shape(4, 1)}})
        .node("Tanh", {"a"}, {"b"})
        .node("Add", {"b", "r"}, {"c"})
        .node("Relu", {"c"}, {"y"})
        .output("y");
    expectAllRight(model, Tensors{picture, exact({1, 18, 7, 9})});
}

TEST_P(Methods, OfABatchOfMatrices)
{
    const Tensors inputs{exact({3, 21, 75}), exact({3, 75, 19}, 0.2f)};
    EXPECT_TRUE(expectAllRight(oneNode("MatMul", typesOf(inputs)), inputs).contains("staged"));
}

TEST_P(Methods, OfAttention)
{
    // Keys that fill no whole block, and more values than a team has lanes for.
    for (const auto [keys, channels, values] :
         {std::array{301, 10, 7}, {70, 32, 133}, {1, 3, 40}}) {
        // Large scores, so that the peak of a row rises from block to block.
        const Tensors inputs{exact({2, 3, 9, channels}, 3), exact({1, 3, channels, keys}, 3),
                             exact({2, 1, keys, values})};
        expectAllRight(attention(typesOf(inputs)), inputs);
    }
}

TEST_P(Methods, OfAConvolutionOfBytesAreExact)
{
    const auto bytes = [&](const Shape &shape) {
        return random.tensor(shape, 0, 256).as(DataType::UInt8);
    };
    const auto byte = [](uint8_t value) { return Tensor::of<uint8_t>({}, {value}); };
    for (const int64_t channels : {3, 40}) {
        const Tensors picture{bytes({1, channels, 9, 7})};
        // Scales that are powers of two, so that many results are ties.
        const Tensors constants{scalar(0.5f),
                                byte(131),
                                bytes({21, channels, 3, 3}),
                                scalar(0.125f),
                                byte(120),
                                scalar(128),
                                byte(77),
                                exact({21}, 5000).as(DataType::Int32)};
        expectAllRight(oneNode("QLinearConv", typesOf(picture), constants, {{"pads", Shape(4, 1)}},
                               DataType::UInt8),
                       picture);
    }
}

TEST_P(Methods, OfALongSumOfBytesLoseNothingToTheirZero)
{
    // With the zero left in, the sums would pass 2^24.
    constexpr int64_t depth = 4608;
    const Tensor row({DataType::UInt8, {1, depth}});
    std::ranges::fill(row.values<uint8_t>(), 131);
    row.values<uint8_t>()[7] = 132;
    const auto byte = [](uint8_t value) { return Tensor::of<uint8_t>({}, {value}); };
    const Tensors constants{
        scalar(1), byte(131), random.tensor({depth, 16}, 100, 256).as(DataType::UInt8),
        scalar(1), byte(128), scalar(1),
        byte(100)};
    expectAllRight(oneNode("QLinearMatMul", {row.type()}, constants, {}, DataType::UInt8),
                   Tensors{row});
}

TEST_P(Methods, OfAMatrixProductRoundNothingBesideAnOperandInFloat16)
{
    const Tensors inputs{random.tensor({5, 8}, 1e5f, 2e5f),
                         random.tensor({8, 8}, 0, 1).as(DataType::Float16)};
    ModelBuilder model;
    model.input("x", inputs[0].type())
        .input("halves", inputs[1].type())
        .node("Cast", {"halves"}, {"w"}, {{"to", 1}})
        .node("MatMul", {"x", "w"}, {"y"})
        .output("y");
    expectAllRight(model, inputs);
}

TEST_P(Methods, OfWindowsAndLines)
{
    const Tensors picture{exact({1, 6, 9, 11})};
    expectAllRight(oneNode("Conv", typesOf(picture), {filters({6, 1, 3, 3})},
                           {{"group", 6}, {"pads", Shape(4, 1)}}),
                   picture);
    const Tensors rows{exact({70, 130})};
    expectAllRight(oneNode("Softmax", typesOf(rows)), rows);
}

} // namespace
} // namespace onnxinfer::test
