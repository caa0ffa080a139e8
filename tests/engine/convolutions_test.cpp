// The CPU's special ways to convolve, each on shapes that lead to it, against the reference
// kernels.
#include "engine/runtime/thread_pool.h"
#include "tests/engine/harness.h"

#include <gmock/gmock.h>
#include <hwy/targets.h>

#include <cmath>

namespace onnxinfer::test {
namespace {

using ::testing::Contains;

struct ConvLayer {
    int64_t filters;
    int64_t size = 3;
    int64_t stride = 1;
    int64_t groups = 1;
    /// Top, left, bottom, right. Empty keeps the size.
    Shape pads;
};

/// One layer after another, from the input "x".
class ConvStack {
public:
    ConvStack(Random &random, const Shape &input) : random_(random), channels_(input[1])
    {
        model_.input("x", floats(input));
    }

    ConvStack &conv(const ConvLayer &layer)
    {
        const int64_t depth = channels_ / layer.groups;
        const float bound = 1.5f / std::sqrt(float(depth * layer.size * layer.size));
        model_.constant(last_ + "w", random_.tensor({layer.filters, depth, layer.size, layer.size},
                                                    -bound, bound));
        model_.constant(last_ + "b", random_.tensor({layer.filters}));
        channels_ = layer.filters;
        return add("Conv", {last_ + "w", last_ + "b"},
                   {{"strides", Shape(2, layer.stride)},
                    {"group", layer.groups},
                    {"pads", layer.pads.empty() ? Shape(4, layer.size / 2) : layer.pads}});
    }

    ConvStack &add(const std::string &type, std::vector<std::string> others = {},
                   const std::vector<ModelBuilder::Attribute> &attributes = {})
    {
        others.insert(others.begin(), last_);
        last_ += "_";
        model_.node(type, others, {last_}, attributes);
        return *this;
    }

    ConvStack &activate() { return add(random_.pick({"Relu", "Identity", "HardSwish"})); }

    /// Compares with the reference, and returns the kernels that one thread runs.
    std::vector<std::string> check()
    {
        const auto model = load(model_.output(last_));
        EXPECT_EQ(differenceFromReference(*model), "");
        Session session(std::make_shared<Plan>(optimised(*model), cpuOnly()),
                        std::make_shared<ThreadPool>(1), 1);
        std::vector<std::string> kernels;
        session.run(
            Tensors{Tensor(model->inputs()[0].type)}, Tensors{Tensor(session.outputTypes()[0])}, {},
            [&](const Node &, std::string_view kernel, double) { kernels.emplace_back(kernel); });
        return kernels;
    }

private:
    Random &random_;
    ModelBuilder model_{14};
    std::string last_ = "x";
    int64_t channels_;
};

std::vector<int64_t> targetsWithOwnLoops()
{
    std::vector<int64_t> targets = hwy::SupportedAndGeneratedTargets();
    std::erase_if(targets, [](int64_t target) { return target != HWY_AVX2 && target != HWY_AVX3; });
    return targets;
}

class OwnConvolutions : public testing::TestWithParam<int64_t> {
protected:
    void SetUp() override { hwy::SetSupportedTargetsForTest(GetParam()); }
    void TearDown() override { hwy::SetSupportedTargetsForTest(0); }

    Shape anyPads(int64_t most)
    {
        Shape pads(4);
        std::ranges::generate(pads, [&] { return random.between(0, most); });
        return pads;
    }

    Random random{uint64_t(GTEST_FLAG_GET(random_seed))};
};

GTEST_ALLOW_UNINSTANTIATED_PARAMETERIZED_TEST(OwnConvolutions);
INSTANTIATE_TEST_SUITE_P(Targets, OwnConvolutions, testing::ValuesIn(targetsWithOwnLoops()),
                         [](const auto &target) { return hwy::TargetName(target.param); });

TEST_P(OwnConvolutions, WinogradTakesAnyPaddingAndPartsOfTilesAndVectors)
{
    for (int round = 0; round < 10; ++round) {
        ConvStack stack(random, {random.between(1, 2), random.pick({12, 16, 21}),
                                 random.between(9, 13), random.between(9, 19)});
        stack.conv({.filters = random.pick({7, 16, 35, 70}), .pads = anyPads(2)}).activate();
        EXPECT_THAT(stack.check(), Contains("winograd")) << round;
    }
}

TEST_P(OwnConvolutions, WinogradTakesAStrideOfTwo)
{
    for (const Shape &pads : {Shape{1, 1, 1, 1}, Shape{0, 0, 1, 1}, Shape{0, 1, 0, 0}}) {
        ConvStack stack(random, {1, 50, 17 - pads[0] - pads[2], 30});
        stack.conv({.filters = 77, .stride = 2, .pads = pads}).activate();
        EXPECT_THAT(stack.check(), Contains("winograd"));
    }
}

TEST_P(OwnConvolutions, WinogradAddsAResidualOverSeveralBlocks)
{
    for (const char *between : {"Identity", "HardSwish"}) {
        ConvStack stack(random, {1, 19, 27, 30});
        stack.conv({19}).add(between).add("Add", {"x"}).add("Relu");
        EXPECT_THAT(stack.check(), Contains("winograd"));
    }
}

TEST_P(OwnConvolutions, WinogradKeepsLargeWeightsAsTaps)
{
    for (const Shape &input : {Shape{1, 141, 7, 7}, Shape{1, 141, 4, 19}})
        EXPECT_THAT(ConvStack(random, input).conv({133}).activate().check(), Contains("winograd"));
}

TEST_P(OwnConvolutions, GroupsOfAnyWidthShareVectors)
{
    for (int round = 0; round < 24; ++round) {
        const int64_t groups = random.pick({2, 3, 5, 13});
        const int64_t width = random.pick({1, 2, 4, 8, 24});
        ConvStack stack(random, {1, groups * width, 8, 7});
        stack.conv({groups * random.pick({2, 3, 8, 32}), random.pick({1, 3}), random.between(1, 2),
                    groups});
        EXPECT_THAT(stack.activate().check(), testing::Not(Contains("xnnpack"))) << round;
    }
}

TEST_P(OwnConvolutions, DepthwiseWindowsReachOutOfMapsOfAnyWidth)
{
    for (int round = 0; round < 60; ++round) {
        const int64_t size = random.pick({3, 5, 7});
        const Shape pads = anyPads(size - 1);
        const int64_t width = std::max(random.between(1, 20), size - pads[1] - pads[3]);
        ConvStack stack(random, {1, 19, size, width});
        EXPECT_THAT(stack.conv({19, size, random.between(1, 2), 19, pads}).check(),
                    Contains("highway"));
    }
}

TEST_P(OwnConvolutions, LayersOnALargeMapRunTogether)
{
    for (const auto &[size, stride] : {std::pair{3, 1}, {3, 2}, {5, 2}}) {
        ConvStack stack(random, {1, 2, 61, 170});
        stack.conv({41, 1}).activate().conv(
            {41, size, stride, 41, stride > 1 ? anyPads(size - 1) : Shape()});
        stack.activate().conv({2, 1});
        if (stride == 1)
            stack.add("Add", {"x"});
        EXPECT_EQ(std::ranges::count(stack.check(), "with next"), 2);
    }
    ConvStack stem(random, {1, 1, 150, 300});
    stem.conv({10, 3, 2}).activate().conv({3, 1, 2});
    EXPECT_THAT(stem.check(), Contains("with next"));
}

TEST_P(OwnConvolutions, APoolRunsWithTheLayerBeforeIt)
{
    for (const auto &[size, stride] : {std::pair{2, 2}, {3, 2}, {2, 3}}) {
        ConvStack stack(random, {1, 1, 61, 170});
        stack.conv({11, 1}).activate().add(random.pick({"MaxPool", "MaxPool", "AveragePool"}), {},
                                           {{"kernel_shape", Shape(2, size)},
                                            {"strides", Shape(2, stride)},
                                            {"pads", anyPads(size - 1)},
                                            {"ceil_mode", random.between(0, 1)}});
        stack.check();
    }
    ConvStack stem(random, {1, 1, 61, 170});
    stem.conv({11, 1}).add("MaxPool", {}, {{"kernel_shape", Shape{2, 2}}});
    EXPECT_THAT(stem.check(), Contains("with next"));
}

} // namespace
} // namespace onnxinfer::test
