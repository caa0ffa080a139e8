// The CPU's products in 16 bits, on each of its loops, against the reference kernels.
#include "accelerators/cpu/conv/loops.h"
#include "accelerators/cpu/cpu.h"
#include "accelerators/cpu/extensions.h"
#include "engine/ops/builder.h"
#include "engine/passes/storage.h"
#include "engine/runtime/thread_pool.h"
#include "tests/engine/harness.h"

#include <fmt/core.h>
#include <gmock/gmock.h>
#include <hwy/targets.h>

#include <cmath>

namespace onnxinfer::test {
namespace {

struct NarrowLoops {
    int64_t target;
    cpu::Factors factors;
    cpu::Hidden hidden;
    const char *name;

    void use() const
    {
        hwy::SetSupportedTargetsForTest(target);
        cpu::hideExtensions(hidden);
    }
};

constexpr NarrowLoops kUsualLoops{0, cpu::Factors::Float32, cpu::Hidden::Nothing, ""};

std::vector<NarrowLoops> narrowLoops()
{
    using enum cpu::Factors;
    using enum cpu::Hidden;
    std::vector<NarrowLoops> found;
    for (const int64_t target : hwy::SupportedAndGeneratedTargets()) {
        for (const NarrowLoops &loops : {NarrowLoops{target, BFloat16, All, "Portable"},
                                         {target, BFloat16, Tiles, "BFloat16"},
                                         {target, Float16, Tiles, "Float16"},
                                         {target, BFloat16, Nothing, "Tiles"}}) {
            loops.use();
            const cpu::VectorShape shape = cpu::convVectorShape(loops.factors);
            if (shape.lanes > 0 && (loops.hidden == All || hasInstructionsFor(loops.factors)) &&
                (loops.hidden != Nothing || shape.spareWindows > 0))
                found.push_back(loops);
        }
    }
    kUsualLoops.use();
    return found;
}

class NarrowKernels : public testing::TestWithParam<NarrowLoops> {
protected:
    void SetUp() override { GetParam().use(); }
    void TearDown() override { kUsualLoops.use(); }

    /// Halves from -1 to 1. Both types hold them, and float16 the sums of 64 of their products.
    Tensor fewBits(Shape shape)
    {
        Tensor values = random.tensor(std::move(shape), -2.4f, 2.4f);
        for (float &value : values.values<float>())
            value = std::round(value) / 2;
        values.values<float>()[0] = 0.5f;
        return values;
    }

    /// Expects the same on one thread and two, and so many steps in 16 bits.
    static Tensors run(const OnnxModel &model, const Tensors &inputs, int narrowSteps)
    {
        const auto cpu =
            cpu::createNarrowAccelerator(GetParam().factors, [](const Node &) { return true; });
        const auto plan = std::make_shared<Plan>(passes::fuseTransformerSteps(optimised(model)),
                                                 Accelerators{cpu});
        const Graph &graph = plan->partitions()[0].graph;
        for (NodeId id = 0; id < graph.size(); ++id)
            narrowSteps -= graph[id].isComputed() && plan->compiled(0).kernelName(id) == "16-bit";
        EXPECT_EQ(narrowSteps, 0);
        Session alone(plan, std::make_shared<ThreadPool>(1), 1);
        Session together(plan, std::make_shared<ThreadPool>(2), 2);
        Tensors outputs = runGuarded(alone, inputs);
        EXPECT_EQ(difference(runGuarded(together, inputs), outputs), "");
        return outputs;
    }

    /// The error that is allowed is a share of the largest output.
    void check(const ModelBuilder &builder, int narrowSteps, double error)
    {
        const auto model = load(builder);
        Tensors inputs;
        for (const TensorInfo &input : model->inputs())
            inputs.push_back(fewBits(input.type.shape));
        const Tensors expected = runOnReference(*model, inputs);
        EXPECT_EQ(difference(run(*model, inputs, narrowSteps), expected,
                             {.absolute = error * largestIn(expected)}),
                  "");
    }

    void addConv(ModelBuilder &model, const std::string &from, const std::string &to,
                 const Shape &filters, int64_t groups = 1)
    {
        const float bound = 1.5f / std::sqrt(float(filters[1] * filters[2] * filters[3]));
        model.constant(to + "w", random.tensor(filters, -bound, bound))
            .constant(to + "b", random.tensor({filters[0]}))
            .node("Conv", {from, to + "w", to + "b"}, {to},
                  {{"pads", Shape(4, filters[2] / 2)}, {"group", groups}});
    }

    /// Of a few layers, each of which rounds to 8 bits or more.
    static constexpr double kRoundingError = 0.015;

    Random random{uint64_t(GTEST_FLAG_GET(random_seed))};
};

GTEST_ALLOW_UNINSTANTIATED_PARAMETERIZED_TEST(NarrowKernels);
INSTANTIATE_TEST_SUITE_P(Targets, NarrowKernels, testing::ValuesIn(narrowLoops()),
                         [](const auto &loops) {
                             return fmt::format("{}{}", hwy::TargetName(loops.param.target),
                                                loops.param.name);
                         });

TEST_P(NarrowKernels, ConvolveExactlyWhatTheTypeHolds)
{
    for (int round = 0; round < 30; ++round) {
        SCOPED_TRACE(round);
        const Shape input{random.pick({1, 1, 2}), random.pick({1, 3, 8, 32, 35}),
                          random.between(5, 9), random.pick({5, 7, 19, 37})};
        const Shape filters{random.pick({1, 7, 16, 35, 70}), input[1], random.between(1, 3),
                            random.between(1, 3)};
        Shape pads(4);
        for (int i = 0; i < 4; ++i)
            pads[i] = random.between(0, filters[2 + i % 2] - 1);
        ModelBuilder model;
        model.input("x", floats(input))
            .constant("w", fewBits(filters))
            .constant("b", fewBits({filters[0]}))
            .node("Conv", {"x", "w", "b"}, {"sums"},
                  {{"pads", pads},
                   {"strides", Shape{random.between(1, 2), random.between(1, 2)}},
                   {"dilations", Shape{random.between(1, 2), random.between(1, 2)}}})
            .node(random.pick({"Relu", "Abs", "Identity"}), {"sums"}, {"y"});
        check(model.output("y"), 1, 0);
    }
}

TEST_P(NarrowKernels, SumDeepLayersInFloat32)
{
    // Neither type could count so far in steps of a half.
    constexpr int64_t depth = 9001;
    ModelBuilder model;
    model.input("x", floats({3, depth}))
        .input("residual", floats({3, 40}))
        .constant("w", Tensor::of({depth, 40}, std::vector(depth * 40, 0.5f)))
        .node("MatMul", {"x", "w"}, {"sums"})
        .node("Add", {"sums", "residual"}, {"y"});
    const Tensors inputs{Tensor::of({3, depth}, std::vector(depth * 3, 1.0f)),
                         Tensor::of({3, 40}, std::vector(120, 0.25f))};
    EXPECT_THAT(run(*load(model.output("y")), inputs, 1)[0].toVector<float>(),
                testing::Each(4500.75f));
}

TEST_P(NarrowKernels, RoundToTheNearestAndTiesToEven)
{
    const float last = GetParam().factors == cpu::Factors::BFloat16 ? 0x1p-7f : 0x1p-10f;
    ModelBuilder model;
    model.input("x", floats({7, 1}))
        .constant("w", Tensor::of<float>({1, 1}, {0.5f}))
        .node("MatMul", {"x", "w"}, {"y"});
    const Tensor x = Tensor::of<float>({7, 1}, {1 + 0.4f * last, 1 + 0.6f * last, 1 + 0.5f * last,
                                                -1 - 1.5f * last, 2 - 0.1f * last, INFINITY,
                                                std::bit_cast<float>(0x7fffffff)});
    EXPECT_THAT(run(*load(model.output("y")), {x}, 1)[0].toVector<float>(),
                testing::ElementsAre(0.5f, (1 + last) / 2, 0.5f, -0.5f - last, 1, INFINITY,
                                     testing::IsNan()));
}

TEST_P(NarrowKernels, PassNarrowValuesThroughSplitsAndJoins)
{
    for (const int64_t half : {5, 16, 9}) {
        SCOPED_TRACE(half);
        ModelBuilder model;
        model.input("x", floats({1, 6, 9, 11}));
        addConv(model, "x", "both", {2 * half, 6, 1, 1});
        model.node("Split", {"both"}, {"left", "right"}, {{"axis", 1}});
        addConv(model, "right", "wide", {301, half, half == 16 ? 1 : 3, half == 16 ? 1 : 3});
        addConv(model, "wide", "inner", {half + 1, 301, 3, 3});
        model.node("Concat", {"left", "right", "inner"}, {"all"}, {{"axis", 1}});
        addConv(model, "all", "y", {7, 3 * half + 1, 1, 1});
        check(model.output("y"), 4, kRoundingError);
    }
}

TEST_P(NarrowKernels, ChainWithDepthwiseLayers)
{
    ModelBuilder model;
    model.input("x", floats({1, 4, 50, 52}));
    addConv(model, "x", "wide", {42, 4, 1, 1});
    addConv(model, "wide", "mixed", {42, 1, 3, 3}, 42);
    addConv(model, "mixed", "slim", {4, 42, 1, 1});
    check(model.node("Add", {"slim", "x"}, {"y"}).output("y"), 2, kRoundingError);
}

TEST_P(NarrowKernels, MultiplyComputedMatrices)
{
    for (const Shape &size : {Shape{1, 1, 1}, Shape{70, 33, 19}, Shape{5, 901, 70}}) {
        ModelBuilder model;
        model.input("a", floats({2, size[0], size[1]}))
            .input("b", floats({1, size[1], size[2]}))
            .node("MatMul", {"a", "b"}, {"y"});
        check(model.output("y"), 1, 0);
    }
}

TEST_P(NarrowKernels, RunATransformersBlock)
{
    ModelBuilder model(17);
    model.input("x", floats({2, 37, 24}))
        .input("mask", floats({1, 37, 37}))
        .constant("gains", random.tensor({24}))
        .node("LayerNormalization", {"x", "gains"}, {"normal"});
    for (const std::string name : {"q", "k", "v"})
        model.constant(name + "w", random.tensor({24, 24}, -0.3f, 0.3f))
            .node("MatMul", {"normal", name + "w"}, {name});
    model.node("Transpose", {"k"}, {"columns"}, {{"perm", Shape{0, 2, 1}}})
        .node("MatMul", {"q", "columns"}, {"scores"})
        .node("Add", {"scores", "mask"}, {"masked"})
        .node("Softmax", {"masked"}, {"weights"})
        .node("MatMul", {"weights", "v"}, {"y"});
    check(model.output("y"), 4, kRoundingError);
}

TEST(NarrowValues, AreOnlyThoseThatEveryStepTakes)
{
    // Exp reads 16 bits, and Abs writes them.
    using Kind = ops::Unary::Kind;
    GraphBuilder builder;
    const NodeId x = builder.input(floats({2, 4}));
    const auto made = [&] { return builder.unary({Kind::Abs}, x); };
    const auto read = [&](NodeId id) { return builder.unary({Kind::Exp}, id); };
    const NodeId part = made();
    const NodeId joined = builder.concat({part, made()}, 1);
    const NodeId shared = made();
    const NodeId besideInput = made();
    const NodeId output = made();
    const std::vector outputs{read(joined),
                              read(shared),
                              builder.unary({Kind::Sqrt}, shared),
                              read(builder.concat({besideInput, x}, 1)),
                              read(output),
                              output};
    const Graph graph = std::move(builder).finish(outputs);
    const auto is = [&](Kind kind) {
        return [&, kind](NodeId id) { return graph[id].op.name() == ops::Unary{kind}.name(); };
    };

    const std::vector<bool> strict =
        passes::chooseNarrowValues(graph, {is(Kind::Exp), is(Kind::Abs)});
    EXPECT_TRUE(strict[part] && strict[joined]);
    EXPECT_EQ(std::ranges::count(strict, true), 3);
    const std::vector<bool> converting = passes::chooseNarrowValues(graph, {is(Kind::Exp)});
    EXPECT_TRUE(converting[shared] && converting[besideInput] && converting[output]);
}

} // namespace
} // namespace onnxinfer::test
