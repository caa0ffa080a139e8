// Products, windows and lines on shapes that lead to each way of dividing them, in every tiling.
#include "tests/engine/heavy_model.h"
#include "tests/engine/quantised_block.h"
#include "tests/gpu/gpu_harness.h"

#include <gmock/gmock.h>

#include <cmath>

namespace onnxinfer::test {
namespace {

class Tilings : public testing::TestWithParam<Pose> {
protected:
    void SetUp() override { gpuControls().pose = GetParam(); }

    void expectConvolution(const char *type, const Shape &input, const Shape &weights,
                           const Attributes &attributes = {})
    {
        SCOPED_TRACE(toString(input) + " with " + toString(weights));
        const float bound = 1.5f / std::sqrt(float(elementCount(std::span(weights).subspan(1))));
        expectRightOnGpu(
            oneNode(type, {floats(input)}, {random.tensor(weights, -bound, bound)}, attributes));
    }

    Random random{0};
};

// The Pi 5 has the tiling of any integrated GPU.
INSTANTIATE_TEST_SUITE_P(, Tilings, testing::Values(Pose::Own, Pose::Pi5, Pose::Discrete),
                         testing::PrintToStringParamName());

TEST_P(Tilings, WholeTilesThatOverhangTheMapAndTheFilters)
{
    // Enough of them to keep a discrete GPU busy.
    expectConvolution("Conv", {1, 5, 243, 241}, {35, 5, 1, 1});
    expectConvolution("Conv", {1, 3, 243, 241}, {35, 3, 2, 2}, {{"pads", Shape{1, 0, 0, 1}}});
}

TEST_P(Tilings, ProductsThatInvocationsShare)
{
    for (const int64_t channels : {70, 1031})
        expectConvolution("Conv", {1, channels, 1, 3}, {10, channels, 1, 1});
    expectConvolution("Conv", {1, 130, 3, 3}, {21, 130, 3, 3}, {{"pads", Shape(4, 1)}});
    expectRightOnGpu(oneNode("MatMul", {floats({2, 3, 517}), floats({2, 517, 5})}));
}

TEST_P(Tilings, LinesThatInvocationsShare)
{
    expectRightOnGpu(oneNode("Softmax", {floats({3, 1001})}));
    expectRightOnGpu(oneNode("GlobalAveragePool", {floats({2, 7, 33, 31})}));
    expectRightOnGpu(oneNode("ArgMax", {floats({777, 5})}, {}, {}, DataType::Int64));
}

TEST_P(Tilings, GroupedAndDilatedConvolutions)
{
    expectConvolution("Conv", {2, 9, 11, 10}, {15, 3, 3, 3},
                      {{"group", 3}, {"dilations", Shape{2, 3}}, {"pads", Shape{2, 3, 1, 0}}});
    expectConvolution("Conv", {1, 5, 7, 6}, {10, 1, 3, 3}, {{"group", 5}});
}

TEST_P(Tilings, RunsOfPixelsUnderAWindow)
{
    const Shape large{1, 10, 211, 213};
    expectConvolution("Conv", large, {10, 1, 3, 3}, {{"group", 10}, {"pads", Shape(4, 1)}});
    expectRightOnGpu(oneNode("MaxPool", {floats(large)}, {}, {{"kernel_shape", Shape{2, 3}}}));
    expectConvolution("Conv", {1, 6, 47, 49}, {6, 1, 5, 5},
                      {{"group", 6}, {"strides", Shape{2, 2}}, {"pads", Shape(4, 2)}});
}

TEST_P(Tilings, ConvolutionsOfOneAndThreeAxes)
{
    expectConvolution("Conv", {2, 5, 37}, {6, 5, 4},
                      {{"strides", Shape{3}}, {"pads", Shape{2, 1}}});
    expectConvolution("Conv", {1, 3, 5, 6, 7}, {5, 3, 3, 2, 3},
                      {{"strides", Shape{2, 1, 2}}, {"pads", Shape{1, 0, 1, 1, 1, 0}}});
}

TEST_P(Tilings, TransposedConvolutions)
{
    expectConvolution("ConvTranspose", {1, 6, 5, 7}, {6, 5, 2, 2}, {{"strides", Shape{2, 2}}});
    expectConvolution("ConvTranspose", {1, 4, 2, 3, 2}, {4, 3, 2, 2, 2},
                      {{"strides", Shape(3, 2)}});
    expectConvolution("ConvTranspose", {2, 6, 4, 5}, {6, 2, 3, 3},
                      {{"group", 2},
                       {"strides", Shape{2, 3}},
                       {"pads", Shape{1, 0, 1, 1}},
                       {"output_padding", Shape{1, 2}}});
}

TEST_P(Tilings, Attention)
{
    expectRightOnGpu(attention(
        std::array{floats({2, 3, 19, 10}), floats({2, 3, 10, 21}), floats({2, 3, 21, 7})}));
}

TEST(GpuLayers, OfBytesTakeTheirActivationsAndResiduals)
{
    using enum QuantisedBlock::Placement;
    for (const auto placement : {NncfDepthwise, TensorRt}) {
        const Tensors inputs = QuantisedBlock::inputs();
        const Tensors expected = runOnReference(*QuantisedBlock(placement, true).model(), inputs);
        const auto expectOnGpu = [](const Plan &plan) {
            ASSERT_EQ(plan.partitions().size(), 1U);
            EXPECT_TRUE(plan.usesDevice());
        };
        const Tensors got = runOn(gpuThenCpu(), *QuantisedBlock(placement, false).model(), inputs,
                                  {.beginPlan = expectOnGpu});
        EXPECT_LT(QuantisedBlock::shareThatDiffers(got, expected), 0.02);
    }
}

TEST(GpuWeights, AreHeldOnceAtTwentySizes)
{
    for (const bool isQuantised : {false, true}) {
        SCOPED_TRACE(isQuantised);
        expectWeightsHeldOnce(heavyModelOfFreeSize(isQuantised), gpuThenCpu());
    }
}

} // namespace
} // namespace onnxinfer::test
