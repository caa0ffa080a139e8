// Quantised models stay in bytes, wherever their quantiser put the pairs.
#include "tests/engine/quantised_block.h"

#include <gtest/gtest.h>

namespace onnxinfer::test {
namespace {

using Placement = QuantisedBlock::Placement;

/// Returns the operators.
std::string checkedAgainstFloats(Placement placement)
{
    const auto model = QuantisedBlock(placement, false).model();
    const Tensors inputs = QuantisedBlock::inputs();
    const Tensors expected = runOnReference(*QuantisedBlock(placement, true).model(), inputs);
    EXPECT_LT(QuantisedBlock::shareThatDiffers(runOnCpu(*model, inputs), expected), 0.02);
    EXPECT_LT(QuantisedBlock::shareThatDiffers(evaluate(optimised(*model, Layout::Model), inputs),
                                               expected),
              0.02);
    return operatorsOf(*model);
}

constexpr const char *kAllInBytes = "ToBytes IntegerConv Slice IntegerConv IntegerConv Concat "
                                    "Resize MaxPool IntegerConv Transpose";

TEST(Pairs, AfterEachActivationLeaveNoFloats)
{
    EXPECT_EQ(checkedAgainstFloats(Placement::Nncf), kAllInBytes);
}

TEST(Pairs, WithAScaleForEachChannelLeaveNoFloats)
{
    EXPECT_EQ(checkedAgainstFloats(Placement::NncfDepthwise), kAllInBytes);
}

TEST(Pairs, BeforeEachReaderLeaveNoFloats)
{
    EXPECT_EQ(checkedAgainstFloats(Placement::TensorRt), kAllInBytes);
}

/// The input after a pair as "xd", and 8-bit weights as "wd", both in steps of "step".
ModelBuilder quantisedOperands(Random &random, const Shape &input, const Shape &weights,
                               uint8_t zero = 0)
{
    ModelBuilder builder;
    builder.input("x", floats(input))
        .constant("w", random.tensor(weights, -99, 99).as(DataType::Int8))
        .constant("step", scalar(0x1p-6f))
        .constant("zero", Tensor::of<uint8_t>({}, {zero}))
        .node("QuantizeLinear", {"x", "step", "zero"}, {"xq"})
        .node("DequantizeLinear", {"xq", "step", "zero"}, {"xd"})
        .node("DequantizeLinear", {"w", "step"}, {"wd"});
    return builder;
}

TEST(Pairs, LeaveNoStepForABiasOrAGain)
{
    for (const float gain : {1.5f, -0.5f}) {
        Random random(3);
        ModelBuilder builder = quantisedOperands(random, {1, 5, 4}, {4, 6});
        builder.constant("factors", random.tensor({6}))
            .constant("bias", random.tensor({6}))
            .constant("gain", scalar(gain))
            .node("MatMul", {"xd", "wd"}, {"sums"})
            .node("Add", {"bias", "sums"}, {"biased"})
            .node("Mul", {"biased", "factors"}, {"scaled"})
            .node("Relu", {"scaled"}, {"active"})
            .node("Mul", {"active", "gain"}, {"louder"})
            .node("Add", {"louder", "step"}, {"y"});
        const auto model = load(builder.output("y"));
        EXPECT_EQ(operatorsOf(*model), "ToBytes IntegerConv");
        EXPECT_EQ(differenceFromReference(*model), "");
    }
}

TEST(Pairs, BeforeAFocusStemLeaveNoSlices)
{
    Random random(3);
    ModelBuilder builder = quantisedOperands(random, {1, 3, 8, 10}, {5, 12, 3, 3}, 120);
    builder.constant("ends", list({8, 10}))
        .constant("axes", list({2, 3}))
        .constant("twos", list({2, 2}));
    std::vector<std::string> phases;
    for (const Shape &start : {Shape{0, 0}, Shape{1, 0}, Shape{0, 1}, Shape{1, 1}}) {
        const std::string name = phases.emplace_back(toString(start));
        builder.constant(name + "s", list(start))
            .node("Slice", {"xd", name + "s", "ends", "axes", "twos"}, {name});
    }
    builder.node("Concat", phases, {"blocks"}, {{"axis", 1}})
        .node("Conv", {"blocks", "wd"}, {"y"}, {{"pads", Shape(4, 1)}});
    const auto model = load(builder.output("y"));
    EXPECT_EQ(operatorsOf(*model), "ToBytes IntegerConv Transpose");
    EXPECT_EQ(differenceFromReference(*model), "");
}

TEST(Pairs, OfTwoScalesDoNotRepeatTheirLayer)
{
    Random random(3);
    ModelBuilder builder = quantisedOperands(random, {1, 4, 3, 3}, {4, 4, 1, 1});
    builder.constant("coarse", scalar(0x1p-3f))
        .node("Conv", {"xd", "wd"}, {"y"})
        .node("QuantizeLinear", {"y", "step"}, {"a"})
        .node("QuantizeLinear", {"y", "coarse"}, {"b"});
    const auto model = load(builder.output("a", DataType::UInt8).output("b", DataType::UInt8));
    const std::string operators = operatorsOf(*model);
    EXPECT_EQ(operators.find("IntegerConv"), operators.rfind("IntegerConv")) << operators;
    EXPECT_EQ(differenceFromReference(*model), "");
}

} // namespace
} // namespace onnxinfer::test
