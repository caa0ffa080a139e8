// What the guard takes for a wrong result, and what for rounding or a quiet scene.
#include "engine/ops/builder.h"
#include "engine/runtime/comparison.h"
#include "engine/runtime/plausibility.h"
#include "tests/engine/harness.h"

#include <gtest/gtest.h>

#include <cmath>

namespace onnxinfer::test {
namespace {

Tensor row(const std::vector<float> &values)
{
    return Tensor::of({std::ssize(values)}, values);
}

/// Of one output that is all of one piece.
Graph passingOn(int64_t count)
{
    GraphBuilder builder;
    const NodeId input = builder.input(floats({count}));
    return std::move(builder).finish({input});
}

double errorOf(const Comparison &comparison, const Tensor &got, const Tensor &expected)
{
    return comparison.worst({&got, 1}, {&expected, 1}).error;
}

TEST(RelativeError, IsTheRootOfTheSummedSquaresOverTheExpected)
{
    EXPECT_DOUBLE_EQ(relativeError(row({3, 5}), row({3, 4})), 1.0 / 5);
    EXPECT_EQ(relativeError(row({3, NAN}), row({3, 4})), HUGE_VAL);
}

TEST(Comparison, IsTheRelativeErrorOfAPlainOutput)
{
    const Graph graph = passingOn(2);
    EXPECT_DOUBLE_EQ(errorOf(Comparison(graph), row({3, 5}), row({3, 4})), 1.0 / 5);
    EXPECT_EQ(errorOf(Comparison(graph), row({3, NAN}), row({3, 4})), HUGE_VAL);
    EXPECT_EQ(errorOf(Comparison(graph), row({3, NAN}), row({3, NAN})), 0);
}

TEST(Comparison, LetsAnEmptyHeatMapRoundToZero)
{
    const Graph graph = passingOn(100000);
    EXPECT_NEAR(errorOf(Comparison(graph), row(std::vector<float>(100000)),
                        row(std::vector<float>(100000, 1e-4f))),
                1e-4 / 0.05, 1e-6);
}

TEST(Comparison, SeesOneObjectInAnEmptyScene)
{
    const Graph graph = passingOn(100000);
    std::vector<float> found(100000, 1e-4f), mistaken = found;
    found[10] = mistaken[11] = 0.8f;
    EXPECT_NEAR(errorOf(Comparison(graph), row(mistaken), row(found)), 0.8, 1e-3);
}

TEST(Comparison, SeesScoresBesideCoordinatesHoweverTheyWereJoined)
{
    // As YOLOX does: for each level, then the levels, and then channels last.
    ModelBuilder model;
    for (const std::string level : {"0", "1"})
        model.input("boxes" + level, floats({4, 1, 2}))
            .input("scores" + level, floats({1, 1, 2}))
            .node("Concat", {"boxes" + level, "scores" + level}, {"both" + level},
                  {{"axis", int64_t{0}}})
            .constant("flat" + level, list({5, 2}))
            .node("Reshape", {"both" + level, "flat" + level}, {"level" + level});
    model.node("Concat", {"level0", "level1"}, {"all"}, {{"axis", int64_t{1}}})
        .node("Transpose", {"all"}, {"rows"})
        .node("Abs", {"rows"}, {"y"})
        .output("y");
    const Graph graph = optimised(*load(model));
    const auto withBoxAndScore = [&](float box, float score) {
        const Tensor boxes = Tensor::of({4, 1, 2}, std::vector(8, box));
        return evaluate(graph, Tensors{boxes, Tensor::of<float>({1, 1, 2}, {0.1f, 0}), boxes,
                                       Tensor::of<float>({1, 1, 2}, {0, score})})[0];
    };
    const Comparison comparison(graph);
    EXPECT_NEAR(errorOf(comparison, withBoxAndScore(600, 0.2f), withBoxAndScore(600, 0.8f)), 0.6,
                1e-6);
    EXPECT_NEAR(errorOf(comparison, withBoxAndScore(606, 0.8f), withBoxAndScore(600, 0.8f)), 0.01,
                1e-6);
}

TEST(Comparison, HoldsALogitNearZeroAgainstItsUsualSize)
{
    const Graph graph = passingOn(1);
    const Comparison comparison(graph);
    EXPECT_DOUBLE_EQ(errorOf(comparison, row({0.5f}), row({0})), 0.5);
    EXPECT_DOUBLE_EQ(errorOf(comparison, row({10}), row({10})), 0);
    EXPECT_DOUBLE_EQ(errorOf(comparison, row({0.5f}), row({0})), 0.05);
}

TEST(Comparison, JudgesARankingByTheScoresOfWhatItChose)
{
    const Graph graph =
        optimised(*load(ModelBuilder()
                            .input("x", floats({3, 2}))
                            .node("ArgMax", {"x"}, {"y"}, {{"keepdims", int64_t{0}}})
                            .output("y", DataType::Int64)));
    const Comparison comparison(graph);
    // Both columns have a mean of 0, and the best of each leads by 4.
    const Tensors expected = evaluate(
        comparison.withScores(), Tensors{Tensor::of<float>({3, 2}, {4, -2, 3.99f, -2, -7.99f, 4})});
    const auto errorOfChoice = [&](const Shape &indices) {
        return comparison.worst(Tensors{list(indices)}, expected).error;
    };
    EXPECT_EQ(errorOfChoice({0, 2}), 0);
    EXPECT_NEAR(errorOfChoice({1, 2}), 0.01 / std::sqrt(32), 1e-6);
    EXPECT_NEAR(errorOfChoice({0, 1}), 6 / std::sqrt(32), 1e-6);
    EXPECT_EQ(errorOfChoice({0, 3}), HUGE_VAL);
}

TEST(Plausibility, DoubtsEachTurnToBlankUntilThatHasOftenBeenRight)
{
    const auto blank = Plausibility::looksOf(std::vector{row({0, 0})});
    const auto lively = Plausibility::looksOf(std::vector{row({0, 1})});
    Plausibility plausibility;
    plausibility.learn(lively);
    int doubted = 0;
    for (int turn = 0; turn < 100; ++turn) {
        EXPECT_TRUE(plausibility.admits(lively));
        if (!plausibility.admits(blank)) {
            ++doubted;
            plausibility.learn(blank);
        }
        EXPECT_TRUE(plausibility.admits(blank));
    }
    EXPECT_EQ(doubted, 8);
}

TEST(Plausibility, DoubtsAStretchOfNanInALargeOutput)
{
    std::vector<float> values(100000, 1);
    values[0] = 0;
    Plausibility plausibility;
    plausibility.learn(Plausibility::looksOf(std::vector{row(values)}));
    std::fill_n(values.begin() + 41000, 4000, NAN);
    EXPECT_FALSE(plausibility.admits(Plausibility::looksOf(std::vector{row(values)})));
}

} // namespace
} // namespace onnxinfer::test
