// Work at the edge of what a shader can do is right, and work past it goes to the CPU.
#include "accelerators/gpu/target.h"
#include "engine/base/memory_quota.h"
#include "tests/gpu/gpu_harness.h"

#include <gmock/gmock.h>

namespace onnxinfer::test {
namespace {

using gpu::kMostTrips;
using testing::HasSubstr;

constexpr uint32_t kSmallRange = 16384;

/// The largest size that the GPU takes, given one that it takes and one that it does not.
int64_t largestTaken(const std::function<ModelBuilder(int64_t)> &build, int64_t taken,
                     int64_t refused)
{
    const Accelerators accelerators = gpuThenCpu();
    const auto takes = [&](int64_t size) {
        const Graph graph = optimised(*load(build(size)));
        return std::ranges::none_of(graph.nodes, [&](const Node &node) {
            return node.isComputed() && accelerators[0]->refusal(graph, node);
        });
    };
    EXPECT_FALSE(takes(refused));
    while (refused - taken > 1) {
        const int64_t middle = (taken + refused) / 2;
        (takes(middle) ? taken : refused) = middle;
    }
    return taken;
}

/// On zeros and ones, whose sums are exact, and with a two at the end, so that no term can go
/// missing.
void expectLongestLoopRight(const std::function<ModelBuilder(int64_t)> &build, int64_t taken,
                            int64_t refused, Tolerance tolerance = {.relative = 1e-6})
{
    const ModelBuilder model = build(largestTaken(build, taken, refused));
    Tensors inputs = inputsFor(*load(model));
    for (const Tensor &input : inputs) {
        for (float &value : input.values<float>())
            value = float(value > 0);
        input.values<float>().back() = 2;
    }
    expectRightOnGpu(model, inputs, tolerance);
}

TEST(LongestLoops, OfAProduct)
{
    expectLongestLoopRight(
        [](int64_t size) { return oneNode("MatMul", {floats({1, size}), floats({size, 1})}); },
        kMostTrips, 128 * kMostTrips);
}

TEST(LongestLoops, OfAConvolution)
{
    for (const int64_t groups : {1, 6}) {
        expectLongestLoopRight(
            [&](int64_t size) {
                const Tensor ones(floats({6, 6 / groups, size, 7}));
                std::ranges::fill(ones.values<float>(), 1);
                return oneNode("Conv", {floats({1, 6, size, 10})}, {ones}, {{"group", groups}});
            },
            100, kMostTrips / 6);
    }
}

TEST(LongestLoops, OfAttention)
{
    expectLongestLoopRight(
        [](int64_t size) {
            return attention(std::array{floats({1, 4}), floats({4, size}), floats({size, 1})});
        },
        kMostTrips, 128 * kMostTrips, {.relative = 1e-4});
}

TEST(LongestLoops, OfAPool)
{
    expectLongestLoopRight(
        [](int64_t size) {
            return oneNode("AveragePool", {floats({1, 2, size, 9})}, {},
                           {{"kernel_shape", Shape{size, 8}}});
        },
        100, kMostTrips);
}

TEST(LongestLoops, OfLines)
{
    for (const std::string type : {"ReduceSum", "Softmax", "ArgMax"}) {
        SCOPED_TRACE(type);
        const DataType result = type == "ArgMax" ? DataType::Int64 : DataType::Float32;
        expectLongestLoopRight(
            [&](int64_t size) { return oneNode(type, {floats({size})}, {}, {}, result); },
            kMostTrips, 128 * kMostTrips, {.relative = type == "Softmax" ? 2e-4 : 0});
    }
}

TEST(LongestLoops, OfAResize)
{
    expectLongestLoopRight(
        [](int64_t size) {
            ModelBuilder model(18);
            model.input("x", floats({1, 1, size, 2}))
                .constant("sizes", list({1, 1, 1, 2}))
                .node("Resize", {"x", "", "", "sizes"}, {"y"},
                      {{"mode", "linear"}, {"antialias", 1}})
                .output("y");
            return model;
        },
        100, 4 * kMostTrips, {.relative = 1e-4});
}

TEST(GpuLimits, MoreWorkgroupsThanFitInARow)
{
    gpuControls().pose = Pose::Pi5;
    const int64_t count = (65535 + 2) * 4 * gpu::kUsualGroup + 1;
    const Tensor bytes({DataType::UInt8, {count}});
    uint8_t next = 0;
    std::ranges::generate(bytes.values<uint8_t>(), [&] { return next = (next + 1) % 251; });
    expectRightOnGpu(
        oneNode("Max", {bytes.type()}, {Tensor::of<uint8_t>({}, {7})}, {}, DataType::UInt8),
        Tensors{bytes}, {});
}

TEST(GpuLimits, EveryShaderTakesSeveralRowsOfWorkgroups)
{
    gpuControls().workgroups = 2;
    ModelBuilder model;
    model.input("x", floats({1, 7, 35, 31}))
        .constant("w", Random(0).tensor({9, 7, 3, 3}))
        .constant("scales", Tensor::of<float>({4}, {1, 1, 1.5f, 1.5f}))
        .node("Conv", {"x", "w"}, {"a"})
        .node("MaxPool", {"a"}, {"b"}, {{"kernel_shape", Shape{2, 2}}})
        .node("Resize", {"b", "", "scales"}, {"c"}, {{"mode", "linear"}})
        .node("Softmax", {"c"}, {"y"})
        .output("y");
    expectRightOnGpu(model);
}

TEST(GpuLimits, ATensorPastTheStorageRangeStaysOnTheCpu)
{
    gpuControls().storageRange = mebibytes(1);
    const auto product = [](int64_t rows) {
        return oneNode("MatMul", {floats({rows, 4}), floats({4, 256})});
    };
    expectRightOnGpu(product(1024));
    const Plan plan(optimised(*load(product(1025))), gpuThenCpu());
    EXPECT_EQ(devicesOf(plan), "cpu");
    EXPECT_THAT(reasonsOf(plan), HasSubstr("past the 1 MiB that shaders reach"));
}

TEST(GpuLimits, TensorsMayTogetherBePastTheStorageRange)
{
    gpuControls().storageRange = kSmallRange;
    expectRightOnGpu(oneNode("Sum", std::vector(3, floats({4096}))));
}

TEST(GpuLimits, AttentionKeepsNoScores)
{
    gpuControls().storageRange = kSmallRange;
    expectRightOnGpu(attention(std::array{floats({200, 4}), floats({4, 200}), floats({200, 4})}));
}

TEST(GpuLimits, WhatOutgrowsTheStorageRangeOnTheWayIsForeseen)
{
    gpuControls().storageRange = kSmallRange;
    const auto expectRefused = [](const ModelBuilder &model) {
        EXPECT_THAT(reasonsOf({optimised(*load(model)), gpuThenCpu()}),
                    HasSubstr("that shaders reach"));
    };
    // Each group of two channels is padded to four.
    expectRefused(oneNode("Conv", {floats({1, 4, 32, 32})}, {Random(0).tensor({2, 2, 1, 1})},
                          {{"group", 2}}));
    expectRefused(oneNode("Cast", {{DataType::UInt8, {4096}}}, {}, {{"to", 7}}, DataType::Int64));
    // A table has a place and a weight for each tap.
    const Tensor indices = Random(0).tensor({4096}, 0, 3).as(DataType::Int64);
    expectRefused(oneNode("Gather", {floats({4})}, {indices}));
    const Tensor none(floats({0}));
    expectRefused(
        oneNode("Resize", {floats({4})}, {none, none, list({2048})}, {{"mode", "linear"}}));
}

TEST(GpuLimits, MoreAxesThanAShaderIndexes)
{
    expectRightOnGpu(attention(std::vector(3, floats({1, 1, 1, 2, 2, 8, 8}))));
    expectRightOnGpu(oneNode("Transpose", {floats({3, 2, 5, 3, 2, 4, 3, 3})}));
    expectRightOnGpu(oneNode("Sub", {floats({3, 1, 2, 1, 3, 1, 5}), floats({4, 1, 3, 1, 2, 1})}));
}

} // namespace
} // namespace onnxinfer::test
