// What the guard takes for a wrong result, and what for a quiet scene.
#include "engine/ops/builder.h"
#include "engine/runtime/plausibility.h"

#include <gtest/gtest.h>

#include <cmath>

namespace onnxinfer {
namespace {

Tensor row(const std::vector<float> &values)
{
    return Tensor::of({std::ssize(values)}, values);
}

TEST(RelativeError, IsTheRootOfTheSummedSquaresOverTheExpected)
{
    EXPECT_DOUBLE_EQ(relativeError(row({3, 5}), row({3, 4})), 1.0 / 5);
    EXPECT_EQ(relativeError(row({3, NAN}), row({3, 4})), HUGE_VAL);
}

TEST(RelativeError, IsSmallForAnEmptyHeatMapThatRoundsToZero)
{
    EXPECT_LT(
        relativeError(row(std::vector<float>(100000)), row(std::vector<float>(100000, 1e-4f))),
        0.01);
}

TEST(RelativeError, SeesScoresThatAreLostBesideCoordinates)
{
    GraphBuilder builder;
    const TensorType half{DataType::Float32, {2}};
    const NodeId joined = builder.concat({builder.input(half), builder.input(half)}, 0);
    const Graph graph = std::move(builder).finish({joined});
    const Tensor expected = row({600, 400, 0, 0.8f});
    EXPECT_GT(relativeError(graph, graph.outputs[0], row({600, 400, 0, 0}), expected), 1);
    EXPECT_LT(relativeError(graph, graph.outputs[0], row({602, 399, 0, 0.79f}), expected), 0.02);
}

TEST(Plausibility, DoubtsABlankResultAgainAlthoughAnEarlierOneWasRight)
{
    const auto blank = Plausibility::looksOf(std::vector{row({0, 0})});
    const auto lively = Plausibility::looksOf(std::vector{row({0, 1})});
    Plausibility plausibility;
    plausibility.learn(lively);
    plausibility.learn(blank);
    EXPECT_TRUE(plausibility.admits(blank));
    EXPECT_TRUE(plausibility.admits(lively));
    EXPECT_FALSE(plausibility.admits(blank));

    plausibility.learn(blank);
    int unchecked = 0;
    while (unchecked < 1000 && plausibility.admits(blank))
        ++unchecked;
    EXPECT_EQ(unchecked, 100);
}

} // namespace
} // namespace onnxinfer
