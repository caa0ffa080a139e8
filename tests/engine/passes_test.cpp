// What is left of typical graphs after the passes, and that it still computes the same.
#include "engine/ops/conv.h"
#include "engine/ops/movement.h"
#include "tests/engine/harness.h"

#include <gtest/gtest.h>

#include <cmath>

namespace onnxinfer::test {
namespace {

/// The computed nodes in order: "Conv+Clamp+residual Transpose".
std::string stepsOf(const Graph &graph)
{
    std::string steps;
    const auto addActivation = [&](const ops::Unary &activation) {
        if (!activation.isIdentity())
            steps.append("+").append(activation.name());
    };
    for (const Node &node : graph.nodes) {
        if (!node.isComputed())
            continue;
        steps.append(steps.empty() ? "" : " ").append(node.op.name());
        if (const auto *conv = node.as<ops::Conv>()) {
            addActivation(conv->activation);
            steps += node.inputs.size() > ops::Conv::Residual ? "+residual" : "";
            addActivation(conv->finalActivation);
        }
    }
    return steps;
}

/// Models that start from "x", a picture of eight channels, and end in "y".
class Passes : public testing::Test {
protected:
    Passes() { model.input("x", floats({1, 8, 6, 6})); }

    void conv(const std::string &from, const std::string &to, int64_t channels = 8)
    {
        model.constant(to + "_w", random.tensor({8, channels, 3, 3}, -0.2f, 0.2f))
            .node("Conv", {from, to + "_w"}, {to}, {{"pads", Shape{1, 1, 1, 1}}});
    }

    void batchNorm(const std::string &from, const std::string &to)
    {
        std::vector inputs{from};
        for (const char *parameter : {"_scale", "_bias", "_mean", "_variance"})
            model.constant(inputs.emplace_back(to + parameter), random.tensor({8}, 0.5f, 2));
        model.node("BatchNormalization", inputs, {to});
    }

    void withNumber(const std::string &type, const std::string &from, float number,
                    const std::string &to)
    {
        model.constant(to + "_k", scalar(number)).node(type, {from, to + "_k"}, {to});
    }

    void relu6(const std::string &from, const std::string &to)
    {
        model.constant("zero", scalar(0)).constant("six", scalar(6));
        model.node("Clip", {from, "zero", "six"}, {to});
    }

    /// Also checks the optimised model against the plain one.
    std::string steps(Layout layout = Layout::ChannelsLast)
    {
        const auto loaded = load(model.output("y"));
        EXPECT_EQ(differenceFromReference(*loaded), "");
        return stepsOf(optimised(*loaded, layout));
    }

    ModelBuilder model{14};
    Random random{1};
};

TEST_F(Passes, BatchNormAndReluFuseIntoAConvolution)
{
    conv("x", "a");
    batchNorm("a", "b");
    model.node("Relu", {"b"}, {"y"});
    EXPECT_EQ(steps(), "Conv+Clamp Transpose");

    const Graph graph = optimised(*load(model), Layout::ChannelsLast);
    const auto fused = std::ranges::find_if(graph.nodes, &Node::isComputed);
    EXPECT_EQ(fused->origins, (Origins{"Conv_a", "BatchNormalization_b", "Relu_y"}));
}

TEST_F(Passes, AResidualBlockIsTwoConvolutions)
{
    conv("x", "a");
    batchNorm("a", "b");
    relu6("b", "c");
    conv("c", "d");
    batchNorm("d", "e");
    model.node("Add", {"x", "e"}, {"f"}).node("Relu", {"f"}, {"y"});
    EXPECT_EQ(steps(), "Conv+Clamp Conv+residual+Clamp Transpose");
}

TEST_F(Passes, SiluIsRecognisedAndFused)
{
    conv("x", "a");
    model.node("Sigmoid", {"a"}, {"b"}).node("Mul", {"a", "b"}, {"c"});
    model.node("Add", {"c", "x"}, {"y"});
    EXPECT_EQ(steps(), "Conv+Silu+residual Transpose");
}

TEST_F(Passes, HardSwishIsRecognisedAsPaddleSpellsIt)
{
    conv("x", "a");
    withNumber("Add", "a", 3, "b");
    relu6("b", "c");
    model.node("Mul", {"a", "c"}, {"d"});
    withNumber("Div", "d", 6, "y");
    EXPECT_EQ(steps(), "Conv+HardSwish Transpose");
}

TEST_F(Passes, HardSwishIsRecognisedWithItsGateScaledFirst)
{
    withNumber("Add", "x", 3, "a");
    relu6("a", "b");
    withNumber("Div", "b", 6, "c");
    model.node("Mul", {"c", "x"}, {"y"});
    EXPECT_EQ(steps(Layout::Model), "HardSwish");
}

TEST_F(Passes, WhatOnlyResemblesHardSwishStays)
{
    withNumber("Add", "x", 3, "a");
    relu6("a", "b");
    model.node("Mul", {"a", "b"}, {"c"});
    withNumber("Div", "c", 6, "y");
    EXPECT_EQ(steps(Layout::Model), "Add Clamp Mul Div");
}

TEST_F(Passes, GeluIsRecognisedAsPyTorchSpellsIt)
{
    withNumber("Div", "x", std::sqrt(2.0f), "a");
    model.node("Erf", {"a"}, {"b"});
    withNumber("Add", "b", 1, "c");
    model.node("Mul", {"x", "c"}, {"d"});
    withNumber("Mul", "d", 0.5f, "y");
    EXPECT_EQ(steps(Layout::Model), "Gelu");
}

TEST_F(Passes, ClampsMergeEvenIfTheirRangesDoNotMeet)
{
    relu6("x", "a");
    withNumber("Min", "a", -1, "y");
    EXPECT_EQ(steps(Layout::Model), "Clamp");
}

TEST_F(Passes, ZeroPaddingBecomesTheConvolutionsOwn)
{
    model.constant("pads", list({0, 0, 0, 0, 0, 0, 1, 1})).node("Pad", {"x", "pads"}, {"a"});
    conv("a", "y");
    EXPECT_EQ(steps(), "Conv Transpose");
}

TEST_F(Passes, AValueWithTwoReadersIsNotFusedAway)
{
    conv("x", "a");
    model.node("Relu", {"a"}, {"y"}).output("a");
    EXPECT_EQ(steps(), "Conv Clamp Transpose Transpose");
}

TEST_F(Passes, BatchNormDoesNotFuseAcrossAnActivation)
{
    conv("x", "a");
    model.node("Relu", {"a"}, {"b"});
    batchNorm("b", "y");
    EXPECT_EQ(steps(), "Conv+Clamp Mul Add Transpose");
}

TEST_F(Passes, ADivisionByZeroStaysOutOfTheWeights)
{
    conv("x", "a");
    withNumber("Div", "a", 0, "y");
    EXPECT_EQ(steps(), "Conv Div Transpose");
}

TEST_F(Passes, ArithmeticOnShapesIsFolded)
{
    // x.view(x.size(0), -1).
    model.constant("first", Tensor::of<int64_t>({}, {0})).constant("axes", list({0}));
    model.constant("rest", list({-1}));
    model.node("Shape", {"x"}, {"a"}).node("Gather", {"a", "first"}, {"b"});
    model.node("Unsqueeze", {"b", "axes"}, {"c"})
        .node("Concat", {"c", "rest"}, {"d"}, {{"axis", 0}});
    model.node("Reshape", {"x", "d"}, {"y"});
    EXPECT_EQ(steps(Layout::Model), "Reshape");
}

TEST_F(Passes, ComputedWeightsAreFolded)
{
    model.constant("half", random.tensor({3, 3, 8, 8}).as(DataType::Float16));
    model.node("Cast", {"half"}, {"a"}, {{"to", 1}});
    model.node("Transpose", {"a"}, {"b"}, {{"perm", Shape{3, 2, 0, 1}}});
    withNumber("Mul", "b", 0.1f, "c");
    model.node("Conv", {"x", "c"}, {"y"});
    EXPECT_EQ(steps(), "Conv Transpose");
}

TEST_F(Passes, NodesThatDoNothingOrFeedNothingAreDropped)
{
    model.node("Identity", {"x"}, {"a"}).node("Dropout", {"a"}, {"b", "mask"});
    model.node("Exp", {"b"}, {"unread"}).node("Tanh", {"b"}, {"y"});
    EXPECT_EQ(steps(Layout::Model), "Tanh");
}

TEST_F(Passes, AFeaturePyramidIsTransposedOnlyAtItsEnds)
{
    conv("x", "a");
    model.node("MaxPool", {"a"}, {"b"}, {{"kernel_shape", Shape{2, 2}}, {"strides", Shape{2, 2}}});
    model.constant("scales", Tensor::of<float>({4}, {1, 1, 2, 2}));
    model.node("Resize", {"b", "", "scales"}, {"c"})
        .node("Concat", {"a", "c"}, {"d"}, {{"axis", 1}});
    conv("d", "e", 16);
    model.node("Softmax", {"e"}, {"y"}, {{"axis", 1}});
    const std::string network = "Conv MaxPool Resize Concat Conv Softmax Transpose";
    EXPECT_EQ(steps(), network);
    EXPECT_EQ(stepsOf(optimised(*load(model), Layout::Model)), "Transpose " + network);
}

TEST_F(Passes, ADetectorsHeadNeedsNoTranspose)
{
    conv("x", "a");
    model.node("Transpose", {"a"}, {"b"}, {{"perm", Shape{0, 2, 3, 1}}});
    model.constant("rows", list({1, -1, 4})).node("Reshape", {"b", "rows"}, {"y"});
    EXPECT_EQ(steps(), "Conv Reshape");
}

TEST_F(Passes, AClassifiersHeadIsOneFusedProduct)
{
    conv("x", "a");
    model.node("GlobalAveragePool", {"a"}, {"b"}).node("Flatten", {"b"}, {"c"});
    model.constant("w", random.tensor({10, 8})).constant("bias", random.tensor({10}));
    model.node("Gemm", {"c", "w", "bias"}, {"d"}, {{"transB", 1}}).node("Sigmoid", {"d"}, {"y"});
    EXPECT_EQ(steps(), "Conv ReduceMean Reshape Conv+Sigmoid");
}

TEST_F(Passes, SpaceToDepthBecomesALargerWindow)
{
    const auto stem = [](const std::vector<Shape> &starts) {
        ModelBuilder focus;
        focus.input("x", floats({1, 3, 8, 6}))
            .constant("ends", list({8, 6}))
            .constant("axes", list({2, 3}))
            .constant("steps", list({2, 2}))
            .constant("w", Random(1).tensor({5, 12, 3, 2}));
        std::vector<std::string> parts;
        for (const Shape &start : starts) {
            const std::string part = parts.emplace_back("part" + std::to_string(parts.size()));
            focus.constant(part + "_start", list(start))
                .node("Slice", {"x", part + "_start", "ends", "axes", "steps"}, {part});
        }
        focus.node("Concat", parts, {"deep"}, {{"axis", int64_t{1}}})
            .node("Conv", {"deep", "w"}, {"y"}, {{"pads", Shape{1, 0, 2, 1}}})
            .output("y");
        const auto loaded = load(focus);
        EXPECT_EQ(differenceFromReference(*loaded), "");
        return stepsOf(optimised(*loaded, Layout::ChannelsLast));
    };
    EXPECT_EQ(stem({{0, 0}, {1, 0}, {0, 1}, {1, 1}}), "Conv Transpose");
    EXPECT_EQ(stem({{1, 1}, {0, 1}, {0, 0}, {1, 0}}), "Conv Transpose");
    EXPECT_NE(stem({{0, 0}, {0, 0}, {0, 1}, {1, 1}}), "Conv Transpose");
}

TEST_F(Passes, AttentionIsOneStepEitherWayRound)
{
    const auto attending = [&](bool turned, int64_t softmaxAxis) {
        ModelBuilder builder;
        builder.input("q", floats({2, 3, 70, 5})).input("k", floats({1, 3, 5, 70}));
        builder.input("v", floats(turned ? Shape{2, 1, 9, 70} : Shape{2, 1, 70, 9}));
        builder.constant("root", scalar(7)).node("MatMul", {"q", "k"}, {"s"});
        builder.node("Div", {"s", "root"}, {"t"})
            .node("Softmax", {"t"}, {"p"}, {{"axis", softmaxAxis}});
        if (turned)
            builder.node("Transpose", {"p"}, {"r"}, {{"perm", Shape{0, 1, 3, 2}}});
        builder.node("MatMul", {turned ? "v" : "p", turned ? "r" : "v"}, {"y"});
        const auto loaded = load(builder.output("y"));
        EXPECT_EQ(differenceFromReference(*loaded), "");
        return stepsOf(optimised(*loaded));
    };
    EXPECT_EQ(attending(false, 3), "Div Attention");
    EXPECT_EQ(attending(true, 3), "Transpose Div Attention Transpose");
    EXPECT_EQ(attending(false, 2), "MatMul Div Softmax MatMul");
}

/// The work of all convolutions, if the optimised model agrees with the plain one.
double convolutionWork(const ModelBuilder &builder)
{
    const auto model = load(builder);
    EXPECT_EQ(differenceFromReference(*model), "");
    const Graph graph = optimised(*model, Layout::ChannelsLast);
    double work = 0;
    for (const Node &node : graph.nodes)
        work += node.as<ops::Conv>() ? node.op.work(graph.typesOf(node.inputs), node.type) : 0;
    return work;
}

TEST_F(Passes, APointwiseLayerReadsAMapBeforeItIsEnlarged)
{
    const auto neck = [&](const std::string &mode, const std::vector<std::string> &parts) {
        ModelBuilder builder;
        builder.input("x", floats({1, 8, 3, 3})).input("fine", floats({1, 2, 6, 6}));
        builder.constant("scales", Tensor::of<float>({4}, {1, 1, 2, 2}));
        builder.constant("w", random.tensor({4, 10, 1, 1})).constant("b", random.tensor({4}));
        builder.node("Resize", {"x", "", "scales"}, {"large"}, {{"mode", mode}});
        builder.node("Concat", parts, {"both"}, {{"axis", 1}})
            .node("Conv", {"both", "w", "b"}, {"c"});
        return convolutionWork(builder.node("Tanh", {"c"}, {"y"}).output("y"));
    };
    EXPECT_EQ(neck("nearest", {"large", "fine"}), 4 * (9 * 8 + 36 * 2));
    EXPECT_EQ(neck("nearest", {"fine", "large"}), 4 * (9 * 8 + 36 * 2));
    EXPECT_EQ(neck("linear", {"large", "fine"}), 4 * 36 * 10);
}

TEST_F(Passes, APointwiseLayerReadsARepeatedPixelOnce)
{
    ModelBuilder builder;
    builder.input("x", floats({1, 8, 1, 1})).input("fine", floats({1, 2, 6, 6}));
    builder.constant("sizes", list({1, 8, 6, 6})).constant("v", random.tensor({8, 2, 1, 1}));
    builder.constant("w", random.tensor({4, 16, 1, 1})).constant("b", random.tensor({4}));
    builder.node("Resize", {"x", "", "", "sizes"}, {"large"}, {{"mode", "linear"}})
        .node("Conv", {"fine", "v"}, {"mixed"})
        .node("Concat", {"large", "mixed"}, {"both"}, {{"axis", 1}})
        .node("Conv", {"both", "w", "b"}, {"y"});
    EXPECT_EQ(convolutionWork(builder.output("y")), 8 * 2 * 36 + 4 * (8 + 36 * 8));
}

TEST_F(Passes, APointwiseLayerReadsAMapAfterItIsAveraged)
{
    const auto transition = [&](const std::string &between, const std::string &pool) {
        ModelBuilder builder;
        builder.input("x", floats({1, 8, 6, 6}));
        builder.constant("w", random.tensor({4, 8, 1, 1})).constant("b", random.tensor({4}));
        builder.node("Conv", {"x", "w", "b"}, {"c"}).node(between, {"c"}, {"d"});
        builder.node(pool, {"d"}, {"y"}, {{"kernel_shape", Shape{2, 2}}, {"strides", Shape{2, 2}}});
        return convolutionWork(builder.output("y"));
    };
    EXPECT_EQ(transition("Identity", "AveragePool"), 4 * 8 * 9);
    EXPECT_EQ(transition("Relu", "AveragePool"), 4 * 8 * 36);
    EXPECT_EQ(transition("Identity", "MaxPool"), 4 * 8 * 36);
}

TEST_F(Passes, NarrowHeadsOfOneValueBecomeOneLayer)
{
    const auto layers = [&](const Shape &widths, const char *lastActivation) {
        ModelBuilder builder;
        builder.input("x", floats({1, 8, 5, 6}));
        for (std::string head; const int64_t width : widths) {
            head += "h";
            builder.constant(head + "w", random.tensor({width, 8, 1, 1}))
                .constant(head + "b", random.tensor({width}))
                .constant(head + "k", random.tensor({width, 1, 3, 3}))
                .node("Conv", {"x", head + "w", head + "b"}, {head + "c"})
                .node("Conv", {head + "c", head + "k"}, {head + "d"}, {{"group", width}})
                .node(head.size() == widths.size() ? lastActivation : "Identity", {head + "d"},
                      {head})
                .output(head);
        }
        const auto loaded = load(builder);
        EXPECT_EQ(differenceFromReference(*loaded), "");
        return std::ranges::count_if(optimised(*loaded).nodes,
                                     [](const Node &node) { return node.op.name() == "Conv"; });
    };
    EXPECT_EQ(layers({1, 4, 1, 10}, "Identity"), 2);
    EXPECT_EQ(layers({1, 4, 10}, "Tanh"), 4);
    EXPECT_EQ(layers({9, 9, 7}, "Identity"), 4);
}

TEST_F(Passes, AValueThatIsSplitAndJoinedAgainIsNeverCopied)
{
    conv("x", "wide");
    model.node("Concat", {"wide", "x"}, {"both"}, {{"axis", 1}});
    model.constant("k", random.tensor({32, 16, 1, 1})).node("Conv", {"both", "k"}, {"whole"});
    model.node("Split", {"whole"}, {"left", "right"}, {{"axis", 1}});
    conv("right", "more", 16);
    model.node("Concat", {"left", "right", "more"}, {"all"}, {{"axis", 1}});
    conv("all", "y", 40);
    const auto loaded = load(model.output("y"));
    EXPECT_EQ(differenceFromReference(*loaded), "");
    const Plan plan(optimised(*loaded), cpuOnly());
    const Graph &graph = plan.partitions()[0].graph;
    for (NodeId id = 0; id < graph.size(); ++id) {
        if (graph[id].as<ops::Slice>() || graph[id].as<ops::Concat>()) {
            EXPECT_EQ(plan.compiled(0).kernelName(id), "in place") << describe(graph[id]);
        }
    }
}

} // namespace
} // namespace onnxinfer::test
