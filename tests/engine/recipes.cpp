#include "tests/engine/recipes.h"

#include <gtest/gtest.h>

namespace onnxinfer::test {
namespace {

using M = RandomModel;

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

/// For each step, a model of that step alone.
std::vector<Recipe> eachOn(const std::function<Value(M &)> &input,
                           std::initializer_list<M::Step> steps)
{
    std::vector<Recipe> recipes;
    for (const M::Step step : steps)
        recipes.emplace_back([=](M &model) { model.output((model.*step)(input(model))); });
    return recipes;
}

/// Those that jump, explode or give NaN, and so stay out of longer models.
std::vector<Recipe> unrulyFunctions()
{
    std::vector<Recipe> recipes;
    for (const char *type : {"Ceil", "Floor", "Round", "Exp", "Log", "Sqrt", "Sin", "Cos"}) {
        recipes.emplace_back([type](M &model) {
            const Value x = model.anyInput();
            model.output(model.node(type, {x}, x.shape));
        });
    }
    return recipes;
}

Value largeImage(M &model)
{
    Random &random = model.random;
    return model.input({1, random.pick({8, 9}), random.between(47, 51), random.between(47, 51)});
}

Value wideRows(M &model)
{
    return model.input({model.random.between(2, 5), model.random.between(4095, 9000)});
}

void convolveAndFuse(M &model)
{
    Value x = model.image();
    x = model.conv(model.random.oneIn(3) ? model.pad(x) : x);
    for (int steps = 0; steps < 3; ++steps)
        x = (model.*model.random.pick({&M::batchNorm, &M::activation, &M::arithmetic}))(x);
    model.output(x);
}

void convolveSeveralBands(M &model)
{
    const int64_t height = model.random.between(20, 40);
    const Value x = model.input({1, model.random.pick({3, 9}), height, 1100 / height});
    model.output(model.activation(model.conv(x)));
}

void convolveManyFilters(M &model)
{
    const Value x = model.input({1, model.random.pick({65, 520}), 3, 3});
    const int64_t filters = model.random.pick({63, 65, 129, 200});
    const Value y = model.activation(model.sameConv(x, filters));
    model.output(model.node("Add", {y, model.input(y.shape)}, y.shape));
}

void growMovements(M &model)
{
    model.grow(model.anyInput(), 6,
               {&M::concat, &M::concat, &M::slice, &M::slice, &M::transpose, &M::transpose,
                &M::reshape, &M::reshape, &M::pad, &M::gather, &M::activation});
}

void growSelections(M &model)
{
    model.grow(model.anyInput(), 7,
               {&M::quantise, &M::quantise, &M::quantise, &M::topK, &M::select, &M::concat,
                &M::slice, &M::transpose, &M::reshape, &M::pad});
}

void growEverything(M &model)
{
    model.grow(model.image(), 8,
               {&M::conv, &M::batchNorm, &M::activation, &M::pool, &M::resize, &M::matMul,
                &M::reduce, &M::softmax, &M::arithmetic, &M::concat, &M::slice, &M::transpose,
                &M::reshape, &M::pad, &M::gather});
}

} // namespace

std::ostream &operator<<(std::ostream &stream, const ModelKind &kind)
{
    return stream << kind.name;
}

std::vector<ModelKind> convolutionKinds()
{
    return {
        {"Convolutions", 200, eachOn(&M::image, {&M::conv})},
        {"ConvolutionsWithWhatFusesIntoThem", 100, {convolveAndFuse}},
        {"ResidualBlocks", 60, eachOn(&M::image, {&M::residual})},
        {"ConvolutionsOfMapsThatTakeSeveralBands", 12, {convolveSeveralBands}},
        {"ConvolutionsOfManyFiltersAndWeights", 8, {convolveManyFilters}},
    };
}

std::vector<ModelKind> otherKinds()
{
    return {
        {"Pools", 150, eachOn(&M::image, {&M::pool})},
        {"Resizes", 80, eachOn(&M::image, {&M::resize})},
        {"MatrixProducts", 100, eachOn(&M::anyInput, {&M::matMul})},
        {"Reductions", 150, eachOn(&M::anyInput, {&M::reduce})},
        {"Softmaxes", 60, eachOn(&M::anyInput, {&M::softmax})},
        {"BroadcastArithmetic", 150, eachOn(&M::anyInput, {&M::arithmetic})},
        {"Activations", 60, eachOn(&M::anyInput, {&M::activation})},
        {"UnrulyFunctions", 3, unrulyFunctions()},
        {"MovementsOfElements", 200, {growMovements}},
        {"QuantisationAndSelectionAmongMovements", 200, {growSelections}},
        {"TensorsLargeEnoughToShareAmongThreads", 3,
         eachOn(largeImage, {&M::conv, &M::residual, &M::pool, &M::resize, &M::matMul, &M::reduce,
                             &M::softmax, &M::arithmetic, &M::concat, &M::transpose})},
        {"RowsWiderThanABlock", 3,
         eachOn(wideRows, {&M::reduce, &M::softmax, &M::arithmetic, &M::activation, &M::concat,
                           &M::slice, &M::transpose})},
        {"ConvolutionalNetworks", 80, {growNetwork}},
        {"GraphsOfEveryKindOfOperator", 120, {growEverything}},
    };
}

void growNetwork(RandomModel &model)
{
    model.grow(model.image(), 8,
               {&M::convBlock, &M::convBlock, &M::residual, &M::concatChannels, &M::concatChannels,
                &M::sliceChannels, &M::sliceChannels, &M::shuffleChannels, &M::squeezeAndExcite,
                &M::conv, &M::pool, &M::resize, &M::pad, &M::activation, &M::arithmetic});
}

void checkModels(int count, const Recipe &recipe, const Accelerators &accelerators)
{
    const int first = GTEST_FLAG_GET(random_seed);
    for (int seed = first; seed < first + count; ++seed) {
        RandomModel model(seed);
        recipe(model);
        ASSERT_EQ(faultOf(model, accelerators), "") << "--gtest_random_seed=" << seed << "\n"
                                                    << model.listing();
    }
}

} // namespace onnxinfer::test
