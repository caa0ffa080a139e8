// The stated limits on a model.
#include "tests/engine/staging.h"
#include "tests/support/files.h"
#include "tests/support/refusal.h"

#include <onnx/onnx_pb.h>

namespace onnxinfer::test {
namespace {

TEST(ModelLimits, SubgraphsNestOnlySoDeep)
{
    const auto nested = [](int depth) {
        ModelBuilder graph = branch("Neg", {"x"});
        for (int level = 0; level < depth; ++level) {
            ModelBuilder outer;
            outer.node("If", {"flag"}, {"result"}).subgraph("then_branch", graph);
            graph = std::move(outer.subgraph("else_branch", branch("Abs", {"x"})).output("result"));
        }
        return std::move(graph.input("x", floats({1})).input("flag", kFlag));
    };
    const Tensors inputs{row({2}), truth(true)};
    EXPECT_EQ(
        difference(
            runOnCpu(*load(nested(kDeepestNesting), {.subgraphDepth = kDeepestNesting}), inputs),
            Tensors{row({-2})}),
        "");
    for (const int depth : {65, 150})
        EXPECT_THAT(refusal([&] { load(nested(depth)); }),
                    mentions("depth limit of 64", "max-subgraph-depth"));
}

TEST(ModelLimits, MemoryCountsWhatIsHeldAtOnce)
{
    const auto withLimit = [](int megabytes) {
        ModelBuilder model;
        model.input("x", floats({1 << 18})).output("y");
        std::vector<std::string> parts;
        for (const char *type : {"Sin", "Cos", "Tanh", "Exp", "Abs", "Erf"})
            model.node(type, {"x"}, {parts.emplace_back(type)});
        const auto loaded = load(model.node("Max", parts, {"y"}), {.memoryMb = megabytes});
        const size_t before = loaded->quota().used();
        runOnCpu(*loaded, Tensors{Tensor(floats({1 << 18}))});
        EXPECT_EQ(loaded->quota().used(), before);
    };
    withLimit(16);
    EXPECT_THAT(refusal([&] { withLimit(2); }), mentions("limit is 2 MiB", "max-memory-mb"));
}

TEST(ModelLimits, ASizeFromTheDataIsHeldToThem)
{
    ModelBuilder model;
    model.input("shape", {DataType::Int64, {1}})
        .node("ConstantOfShape", {"shape"}, {"y"})
        .output("y");
    const auto loaded = load(model, {.tensorMb = 1});
    EXPECT_EQ(runOnCpu(*loaded, Tensors{list({1 << 18})})[0].count(), 1 << 18);
    EXPECT_THAT(refusal([&] { runOnCpu(*loaded, Tensors{list({(1 << 18) + 1})}); }),
                mentions("'ConstantOfShape_y'", "takes 2 MiB", "max-tensor-mb"));
}

TEST(ModelLimits, SizeCountsExternalWeights)
{
    const ScratchFolder folder;
    folder.write("weights.bin", std::string(2 << 20, '\0'));
    const auto file = ModelBuilder()
                          .externalConstant("w", floats({1 << 19}), "weights.bin")
                          .output("w")
                          .save(folder.path() / "net.onnx");
    EXPECT_EQ(OnnxModel(file, {.modelMb = 3}).outputs().size(), 1u);
    EXPECT_THAT(refusal([&] { const OnnxModel model(file, {.modelMb = 2}); }),
                mentions("max-model-mb"));
}

} // namespace
} // namespace onnxinfer::test
