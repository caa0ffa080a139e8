// Random models, optimised and run on the CPU, against the plain graph on the reference kernels.
#include "tests/engine/recipes.h"

#include <gtest/gtest.h>
#include <hwy/targets.h>

namespace onnxinfer::test {
namespace {

void checkKind(const ModelKind &kind)
{
    SCOPED_TRACE(kind.name);
    for (const Recipe &recipe : kind.recipes)
        checkModels(kind.count, recipe);
}

/// Each instruction set has loops of its own, and the baseline gives convolutions to XNNPACK.
class RandomConvolutions : public testing::TestWithParam<int64_t> {
    void SetUp() override { hwy::SetSupportedTargetsForTest(GetParam()); }
    void TearDown() override { hwy::SetSupportedTargetsForTest(0); }
};

INSTANTIATE_TEST_SUITE_P(Targets, RandomConvolutions,
                         testing::ValuesIn(hwy::SupportedAndGeneratedTargets()),
                         [](const auto &target) { return hwy::TargetName(target.param); });

TEST_P(RandomConvolutions, MatchTheReference)
{
    std::ranges::for_each(convolutionKinds(), checkKind);
}

using RandomKinds = testing::TestWithParam<ModelKind>;

INSTANTIATE_TEST_SUITE_P(, RandomKinds, testing::ValuesIn(otherKinds()),
                         testing::PrintToStringParamName());

TEST_P(RandomKinds, MatchTheReference)
{
    checkKind(GetParam());
}

TEST(RandomModels, NetworksGiveTheSameWhenCutIntoStages)
{
    const int first = GTEST_FLAG_GET(random_seed);
    for (int seed = first; seed < first + 60; ++seed) {
        const auto grown = [&](bool staged) {
            using M = RandomModel;
            RandomModel model(seed);
            model.staged = staged;
            model.grow(model.image(), 10,
                       {&M::passOn, &M::passOn, &M::passOn, &M::convBlock, &M::residual,
                        &M::concatChannels, &M::pool, &M::arithmetic});
            return load(model.builder());
        };
        const auto plain = grown(false);
        Random random(seed);
        Tensors inputs;
        for (const TensorInfo &input : plain->inputs())
            inputs.push_back(random.tensor(input.type.shape));
        EXPECT_EQ(difference(runOnCpu(*grown(true), inputs), runOnReference(*plain, inputs),
                             {1e-3, 1e-3}),
                  "")
            << "--gtest_random_seed=" << seed;
    }
}

TEST(RandomModels, NetworksSharedAmongAccelerators)
{
    const auto even = [](const Node &node) { return node.type.shape.back() % 2 == 0; };
    const auto unary = [](const Node &node) { return node.inputs.size() == 1; };
    checkModels(30, growNetwork, {pickyAccelerator(unary), pickyAccelerator(even), cpuOnly()[0]});
}

} // namespace
} // namespace onnxinfer::test
