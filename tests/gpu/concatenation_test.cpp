// Pieces are computed in their places, where a vector's store could spill into a neighbour.
#include "tests/gpu/gpu_harness.h"

#include <fmt/core.h>
#include <gmock/gmock.h>

namespace onnxinfer::test {
namespace {

/// Of the steps that run.
std::vector<std::string> operatorsOf(const OnnxModel &model, TensorList inputs, bool halves)
{
    std::vector<std::string> names;
    const Observer observer{.step = [&](const Node &node, std::string_view, double) {
        names.emplace_back(node.op.name());
    }};
    EXPECT_EQ(difference(runOn(gpuOnly({.storesHalves = halves}), model, inputs, observer),
                         runOnReference(model, inputs)),
              "");
    return names;
}

/// Convolutions of one picture, joined and convolved again. They run last to first.
ModelBuilder joinedBranches(const Shape &widths)
{
    // Small whole numbers, which float16 holds.
    Random random(0);
    const auto wholeWeights = [&](const Shape &shape) {
        return random.tensor(shape, -2, 2).as(DataType::Int8).as(DataType::Float32);
    };
    ModelBuilder model;
    model.input("x", floats({1, 4, 3, 5}));
    std::vector<std::string> pieces;
    int64_t channels = 0;
    for (const int64_t width : widths) {
        const std::string name = fmt::format("piece{}", pieces.size());
        // Each has a limit of its own, or they would become one layer.
        model.constant(name + "w", wholeWeights({width, 4, 1, 1}))
            .constant(name + "limit", scalar(float(20 + channels)))
            .node("Conv", {"x", name + "w"}, {name + "sums"})
            .node("Min", {name + "sums", name + "limit"}, {name});
        pieces.insert(pieces.begin(), name);
        channels += width;
    }
    model.node("Concat", pieces, {"joined"}, {{"axis", 1}})
        .constant("w", wholeWeights({8, channels, 1, 1}))
        .node("Conv", {"joined", "w"}, {"y"})
        .output("y");
    return model;
}

TEST(Concatenation, AtOddOffsetsCopiesNothingAndSparesNeighbours)
{
    const Tensors image{
        Random(1).tensor({1, 4, 3, 5}, -9, 9).as(DataType::Int8).as(DataType::Float32)};
    for (const Shape &widths : {Shape{5, 2, 3}, Shape{4, 4, 1}, Shape{3, 8}}) {
        for (const bool halves : {false, true}) {
            SCOPED_TRACE(toString(widths) + (halves ? " in float16" : ""));
            const auto kernels = operatorsOf(*load(joinedBranches(widths)), image, halves);
            EXPECT_THAT(kernels, testing::Contains("Conv"));
            EXPECT_THAT(kernels, testing::Not(testing::Contains("Concat")));
        }
    }
}

TEST(Concatenation, OfFlattenedMapsCopiesNothing)
{
    ModelBuilder model;
    model.input("large", floats({1, 4, 6, 3}))
        .input("small", floats({1, 2, 3, 3}))
        .constant("flat", list({1, -1, 3}));
    for (const std::string map : {"large", "small"})
        model.node("Abs", {map}, {map + "Size"})
            .node("Reshape", {map + "Size", "flat"}, {map + "Rows"});
    model.node("Concat", {"largeRows", "smallRows"}, {"rows"}, {{"axis", 1}})
        .node("ReduceMax", {"rows"}, {"y"})
        .output("y");
    const auto loaded = load(model);
    EXPECT_THAT(operatorsOf(*loaded, inputsFor(*loaded), false),
                testing::Not(testing::Contains("Concat")));
}

TEST(Concatenation, OfPiecesThatAreSharedNestedAndOutputs)
{
    ModelBuilder model;
    model.input("x", floats({2, 3}))
        .constant("k", Random(0).tensor({2, 1}))
        .node("Abs", {"x"}, {"a"})
        .node("Tanh", {"x"}, {"b"})
        .node("Concat", {"a", "k", "b", "a"}, {"inner"}, {{"axis", 1}})
        .node("Concat", {"x", "inner", "b"}, {"outer"}, {{"axis", 1}})
        .node("Concat", {"b", "a"}, {"rows"}, {{"axis", 0}});
    for (const char *name : {"a", "inner", "outer", "rows"})
        model.output(name);
    expectRightOnGpu(model);
}

} // namespace
} // namespace onnxinfer::test
