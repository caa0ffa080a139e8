// Random models, optimised and run on the CPU, against the plain graph on the reference kernels.
#include "tests/engine/random_model.h"

#include <gtest/gtest.h>
#include <hwy/targets.h>

namespace onnxinfer::test {
namespace {

using Recipe = std::function<void(RandomModel &model)>;

std::string faultOf(const RandomModel &random, const Accelerators &accelerators)
{
    try {
        const auto model = load(random.builder());
        const Graph graph = optimised(*model);
        if (graph.typesOf(graph.outputs) != typesOf(model->outputs()))
            return "an output does not have the shape that ONNX gives it";
        return differenceFromReference(*model, accelerators);
    } catch (const std::exception &error) {
        return error.what();
    }
}

/// The seeds count up from --gtest_random_seed, so that flag repeats a failure or tries new models.
void checkModels(int count, const Recipe &recipe, const Accelerators &accelerators = cpuOnly())
{
    const int first = GTEST_FLAG_GET(random_seed);
    for (int seed = first; seed < first + count; ++seed) {
        RandomModel model(seed);
        recipe(model);
        ASSERT_EQ(faultOf(model, accelerators), "") << "--gtest_random_seed=" << seed << "\n"
                                                    << model.listing();
    }
}

void checkOnImages(int count, RandomModel::Step step)
{
    checkModels(count, [&](RandomModel &model) { model.output((model.*step)(model.image())); });
}

void checkOnAnyShapes(int count, RandomModel::Step step)
{
    checkModels(count, [&](RandomModel &model) { model.output((model.*step)(model.anyInput())); });
}

void growNetwork(RandomModel &model)
{
    using M = RandomModel;
    model.grow(model.image(), 8,
               {&M::convBlock, &M::convBlock, &M::residual, &M::concatChannels, &M::concatChannels,
                &M::sliceChannels, &M::sliceChannels, &M::shuffleChannels, &M::squeezeAndExcite,
                &M::conv, &M::pool, &M::resize, &M::pad, &M::activation, &M::arithmetic});
}

/// Each instruction set has loops of its own, and the baseline gives convolutions to XNNPACK.
class RandomConvolutions : public testing::TestWithParam<int64_t> {
    void SetUp() override { hwy::SetSupportedTargetsForTest(GetParam()); }
    void TearDown() override { hwy::SetSupportedTargetsForTest(0); }
};

INSTANTIATE_TEST_SUITE_P(Targets, RandomConvolutions,
                         testing::ValuesIn(hwy::SupportedAndGeneratedTargets()),
                         [](const auto &target) { return hwy::TargetName(target.param); });

TEST_P(RandomConvolutions, Alone)
{
    checkOnImages(200, &RandomModel::conv);
}

TEST_P(RandomConvolutions, WithWhatFusesIntoThem)
{
    checkModels(100, [](RandomModel &model) {
        using M = RandomModel;
        Value x = model.image();
        x = model.conv(model.random.oneIn(3) ? model.pad(x) : x);
        for (int steps = 0; steps < 3; ++steps)
            x = (model.*model.random.pick({&M::batchNorm, &M::activation, &M::arithmetic}))(x);
        model.output(x);
    });
    checkOnImages(60, &RandomModel::residual);
}

TEST_P(RandomConvolutions, OfMapsThatTakeSeveralBands)
{
    checkModels(12, [](RandomModel &model) {
        const int64_t height = model.random.between(20, 40);
        const Value x = model.input({1, model.random.pick({3, 9}), height, 1100 / height});
        model.output(model.activation(model.conv(x)));
    });
}

TEST_P(RandomConvolutions, OfManyFiltersAndWeights)
{
    checkModels(8, [](RandomModel &model) {
        const Value x = model.input({1, model.random.pick({65, 520}), 3, 3});
        const int64_t filters = model.random.pick({63, 65, 129, 200});
        const Value y = model.activation(model.sameConv(x, filters));
        model.output(model.node("Add", {y, model.input(y.shape)}, y.shape));
    });
}

TEST(RandomModels, Pools)
{
    checkOnImages(150, &RandomModel::pool);
}

TEST(RandomModels, Resizes)
{
    checkOnImages(80, &RandomModel::resize);
}

TEST(RandomModels, MatrixProducts)
{
    checkOnAnyShapes(100, &RandomModel::matMul);
}

TEST(RandomModels, Reductions)
{
    checkOnAnyShapes(150, &RandomModel::reduce);
}

TEST(RandomModels, Softmaxes)
{
    checkOnAnyShapes(60, &RandomModel::softmax);
}

TEST(RandomModels, BroadcastArithmetic)
{
    checkOnAnyShapes(150, &RandomModel::arithmetic);
}

TEST(RandomModels, FunctionsOfOneElement)
{
    checkOnAnyShapes(60, &RandomModel::activation);
    // Those that jump, explode or give NaN, and so stay out of longer models.
    for (const char *type : {"Ceil", "Floor", "Round", "Exp", "Log", "Sqrt", "Sin", "Cos"}) {
        checkModels(3, [&](RandomModel &model) {
            const Value x = model.anyInput();
            model.output(model.node(type, {x}, x.shape));
        });
    }
}

TEST(RandomModels, MovementsOfElements)
{
    checkModels(200, [](RandomModel &model) {
        using M = RandomModel;
        model.grow(model.anyInput(), 6,
                   {&M::concat, &M::concat, &M::slice, &M::slice, &M::transpose, &M::transpose,
                    &M::reshape, &M::reshape, &M::pad, &M::gather, &M::activation});
    });
}

TEST(RandomModels, QuantisationAndSelectionAmongMovements)
{
    checkModels(200, [](RandomModel &model) {
        using M = RandomModel;
        model.grow(model.anyInput(), 7,
                   {&M::quantise, &M::quantise, &M::quantise, &M::topK, &M::select, &M::concat,
                    &M::slice, &M::transpose, &M::reshape, &M::pad});
    });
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

TEST(RandomModels, TensorsLargeEnoughToShareAmongThreads)
{
    using M = RandomModel;
    for (const M::Step step : {&M::conv, &M::residual, &M::pool, &M::resize, &M::matMul, &M::reduce,
                               &M::softmax, &M::arithmetic, &M::concat, &M::transpose}) {
        checkModels(3, [&](RandomModel &model) {
            Random &random = model.random;
            const Value x = model.input(
                {1, random.pick({8, 9}), random.between(47, 51), random.between(47, 51)});
            model.output((model.*step)(x));
        });
    }
}

TEST(RandomModels, RowsWiderThanABlock)
{
    using M = RandomModel;
    for (const M::Step step : {&M::reduce, &M::softmax, &M::arithmetic, &M::activation, &M::concat,
                               &M::slice, &M::transpose}) {
        checkModels(3, [&](RandomModel &model) {
            const Value x =
                model.input({model.random.between(2, 5), model.random.between(4095, 9000)});
            model.output((model.*step)(x));
        });
    }
}

TEST(RandomModels, ConvolutionalNetworks)
{
    checkModels(80, growNetwork);
}

TEST(RandomModels, GraphsOfEveryKindOfOperator)
{
    checkModels(120, [](RandomModel &model) {
        using M = RandomModel;
        model.grow(model.image(), 8,
                   {&M::conv, &M::batchNorm, &M::activation, &M::pool, &M::resize, &M::matMul,
                    &M::reduce, &M::softmax, &M::arithmetic, &M::concat, &M::slice, &M::transpose,
                    &M::reshape, &M::pad, &M::gather});
    });
}

TEST(RandomModels, NetworksSharedAmongAccelerators)
{
    const auto even = [](const Node &node) { return node.type.shape.back() % 2 == 0; };
    const auto unary = [](const Node &node) { return node.inputs.size() == 1; };
    checkModels(30, growNetwork, {pickyAccelerator(unary), pickyAccelerator(even), cpuOnly()[0]});
}

} // namespace
} // namespace onnxinfer::test
