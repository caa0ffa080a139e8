// What the GPU leaves to the CPU, and the reasons that it gives.
#include "tests/gpu/gpu_harness.h"
#include "tests/support/refusal.h"

namespace onnxinfer::test {
namespace {

/// One node after another. "MatMul" has an input for weights, or it would absorb a function.
ModelBuilder chainOf(std::initializer_list<std::string> types)
{
    ModelBuilder model;
    std::string last = "x";
    model.input(last, floats({4, 8})).input("w", floats({8, 8}));
    for (const std::string &type : types) {
        model.node(type, type == "MatMul" ? std::vector<std::string>{last, "w"} : std::vector{last},
                   {last + "_"});
        last += "_";
    }
    model.output(last);
    return model;
}

Plan planOf(const ModelBuilder &model)
{
    return {optimised(*load(model)), gpuThenCpu()};
}

TEST(GpuPartitions, ARefusedNodeDividesTheModel)
{
    const ModelBuilder model = chainOf({"MatMul", "Sin", "MatMul"});
    const Plan plan = planOf(model);
    EXPECT_EQ(devicesOf(plan), "gpu cpu gpu");
    EXPECT_EQ(reasonsOf(plan), "not on gpu: Vulkan's Sin is too imprecise\n");
    EXPECT_EQ(differenceFromReference(*load(model), gpuThenCpu()), "");
}

TEST(GpuPartitions, LightWorkBetweenRefusedNodesStaysOnTheCpu)
{
    const Plan plan = planOf(chainOf({"MatMul", "Sin", "Softmax", "Cos", "Abs"}));
    EXPECT_EQ(devicesOf(plan), "gpu cpu");
    EXPECT_THAT(reasonsOf(plan), mentions("Sin is too", "Cos is too", "too little work"));
}

TEST(GpuPartitions, LightWorkThatIsTheWholeModelRunsOnTheGpu)
{
    EXPECT_EQ(devicesOf(planOf(chainOf({"Abs"}))), "gpu");
}

TEST(GpuPartitions, BranchesShareTheirPartitions)
{
    ModelBuilder model;
    model.input("x", floats({4, 8})).input("w", floats({8, 8}));
    for (const std::string type : {"Sin", "Cos", "Tan"}) {
        model.input(type + "w", floats({8, 8}))
            .node("MatMul", {"x", type + "w"}, {type + "a"})
            .node(type, {type + "a"}, {type + "b"})
            .node("MatMul", {type + "b", "w"}, {type})
            .output(type);
    }
    EXPECT_EQ(devicesOf(planOf(model)), "gpu cpu gpu");
}

TEST(GpuPartitions, EachRefusalNamesItsCause)
{
    const auto expectReason = [](const ModelBuilder &model, const char *words) {
        EXPECT_THAT(reasonsOf(planOf(model)), mentions("not on gpu: ", words));
    };
    const TensorType bytes{DataType::UInt8, {4}};
    expectReason(oneNode("CumSum", {floats({4})}, {Tensor::of<int64_t>({}, {0})}), "no shader for");
    expectReason(oneNode("Add", {bytes, bytes}, {}, {}, bytes.element), "no arithmetic in uint8");
    expectReason(oneNode("Cast", {bytes}, {}, {{"to", 3}}, DataType::Int8), "may wrap around");
    expectReason(oneNode("Mod", {floats({4}), floats({4})}, {}, {{"fmod", 1}}), "remainders");
    expectReason(oneNode("Gather", {floats({4}), {DataType::Int64, {2}}}), "out of range");
    expectReason(oneNode("Transpose", {floats(Shape(11, 2))}), "beyond the 6 axes");
    expectReason(oneNode("ReduceSum", {floats({1 << 22})}), "too many terms");
}

} // namespace
} // namespace onnxinfer::test
