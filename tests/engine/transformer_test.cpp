// The steps of a transformer that the CPU takes as one.
#include "tests/engine/harness.h"

#include <gmock/gmock.h>

namespace onnxinfer::test {
namespace {

/// Compares with the reference, and returns the operators that take a step.
std::string stepsOnCpu(const ModelBuilder &builder)
{
    const auto model = load(builder);
    EXPECT_EQ(differenceFromReference(*model), "");
    Tensors inputs;
    for (const TensorInfo &input : model->inputs())
        inputs.emplace_back(input.type);
    std::string steps;
    const auto note = [&](const Node &node, std::string_view kernel, double) {
        EXPECT_NE(kernel, "reference");
        steps.append(steps.empty() ? "" : " ").append(node.op.name());
    };
    runOn(cpuOnly(), *model, inputs, {.step = note});
    return steps;
}

ModelBuilder withParameters(int64_t channels, int opset)
{
    Random random(channels);
    ModelBuilder model(opset);
    model.input("x", floats({2, 5, channels}))
        .constant("gains", random.tensor({channels}))
        .constant("shifts", random.tensor({channels}));
    return model;
}

/// As exporters wrote it before opset 17.
ModelBuilder speltOutNorm(int64_t meanAxis, int64_t varianceAxis)
{
    ModelBuilder model = withParameters(20, 13);
    model.constant("two", scalar(2))
        .constant("epsilon", scalar(0.01f))
        .node("ReduceMean", {"x"}, {"mean"}, {{"axes", Shape{meanAxis}}})
        .node("Sub", {"x", "mean"}, {"centred"})
        .node("Pow", {"centred", "two"}, {"squares"})
        .node("ReduceMean", {"squares"}, {"variance"}, {{"axes", Shape{varianceAxis}}})
        .node("Add", {"variance", "epsilon"}, {"sum"})
        .node("Sqrt", {"sum"}, {"deviation"})
        .node("Div", {"centred", "deviation"}, {"standard"})
        .node("Mul", {"gains", "standard"}, {"scaled"})
        .node("Add", {"scaled", "shifts"}, {"y"})
        .output("y");
    return model;
}

TEST(LayerNorms, TakeOneStep)
{
    for (const int64_t channels : {3, 16, 45, 384}) {
        ModelBuilder model = withParameters(channels, 17);
        model.node("LayerNormalization", {"x", "gains", "shifts"}, {"y"}, {{"epsilon", 0.1f}});
        EXPECT_EQ(stepsOnCpu(model.output("y")), "LayerNorm");
    }
    EXPECT_EQ(stepsOnCpu(speltOutNorm(-1, -1)), "LayerNorm");
}

TEST(LayerNorms, AreNotFoundAlongOtherAxes)
{
    for (const auto &[mean, variance] : {std::pair{1, 2}, {2, 1}, {1, 1}})
        EXPECT_THAT(stepsOnCpu(speltOutNorm(mean, variance)),
                    testing::Not(testing::HasSubstr("LayerNorm")));
}

/// As DETR has it: the heads are a batch for the products, and an axis of their own for the mask.
ModelBuilder maskedAttention(const Shape &mask)
{
    ModelBuilder model;
    model.input("q", floats({6, 70, 8}))
        .input("k", floats({6, 8, 19}))
        .input("v", floats({6, 19, 5}))
        .input("mask", floats(mask))
        .constant("scale", scalar(0.2f))
        .constant("apart", list({2, 3, 70, 19}))
        .constant("together", list({6, 70, 19}))
        .node("MatMul", {"q", "k"}, {"products"})
        .node("Mul", {"products", "scale"}, {"scores"})
        .node("Reshape", {"scores", "apart"}, {"heads"})
        .node("Add", {"heads", "mask"}, {"masked"})
        .node("Reshape", {"masked", "together"}, {"batch"})
        .node("Softmax", {"batch"}, {"weights"})
        .node("MatMul", {"weights", "v"}, {"y"})
        .output("y");
    return model;
}

TEST(MaskedAttention, TakesOneStepAfterItsScale)
{
    for (const Shape &mask : {Shape{2, 1, 70, 19}, Shape{1, 3, 70, 19}, Shape{2, 1, 1, 19}})
        EXPECT_EQ(stepsOnCpu(maskedAttention(mask)), "Mul Attention");
}

TEST(MaskedAttention, NeedsWholeRowsOfItsMask)
{
    EXPECT_THAT(stepsOnCpu(maskedAttention({2, 1, 70, 1})), testing::HasSubstr("Softmax"));
}

} // namespace
} // namespace onnxinfer::test
