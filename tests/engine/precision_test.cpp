// Which layers a lower precision comes to, on a processor whose times are made up.
#include "accelerators/cpu/conv/loops.h"
#include "accelerators/cpu/cpu.h"
#include "engine/stream/stream.h"
#include "tests/engine/harness.h"
#include "tests/support/files.h"

#include <gmock/gmock.h>
#include <onnx/onnx_pb.h>

namespace onnxinfer::test {
namespace {

/// The real kernels. It reports half the time for a layer in 16 bits, or twice if it is "slow".
class StagedTimes final : public Accelerator {
public:
    static inline int opened = 0;

    explicit StagedTimes(NodeFilter chosen)
        : real_(cpu::createNarrowAccelerator(cpu::Factors::BFloat16, std::move(chosen)))
    {
        ++opened;
    }

    std::string_view device() const override { return "cpu"; }
    std::optional<std::string> refusal(const Graph &, const Node &) const override { return {}; }
    std::unique_ptr<CompiledPartition> compile(const Graph &partition) const override
    {
        return std::make_unique<Compiled>(real_->compile(partition));
    }

private:
    struct Running final : Executable {
        explicit Running(std::unique_ptr<Executable> real) : real(std::move(real)) {}

        void run(TensorList inputs, TensorList outputs, const RunContext &context) override
        {
            const Profiler staged = [&](const Node &node, std::string_view kernel, double) {
                const bool isSlow = !node.origins.empty() && node.origins[0].ends_with("slow");
                if (context.profiler)
                    context.profiler(node, kernel, kernel != "16-bit" ? 2 : isSlow ? 4 : 1);
            };
            real->run(inputs, outputs, {context.team, context.stop, staged});
        }

        std::unique_ptr<Executable> real;
    };

    struct Compiled final : CompiledPartition {
        explicit Compiled(std::unique_ptr<CompiledPartition> real) : real(std::move(real)) {}

        std::string_view kernelName(NodeId node) const override { return real->kernelName(node); }
        std::unique_ptr<Executable> instantiate(int threads) const override
        {
            return std::make_unique<Running>(real->instantiate(threads));
        }

        std::unique_ptr<CompiledPartition> real;
    };

    std::shared_ptr<const Accelerator> real_;
};

std::optional<NarrowCpu> onlyBFloat16(Precision precision)
{
    if (precision == Precision::Fp16)
        return std::nullopt;
    return NarrowCpu{"bfloat16", "staged", [](NodeFilter chosen) {
                         return std::make_shared<StagedTimes>(std::move(chosen));
                     }};
}

class LowerPrecision : public testing::Test {
protected:
    void SetUp() override
    {
        if (cpu::convVectorShape(cpu::Factors::BFloat16).lanes == 0)
            GTEST_SKIP() << "this processor has no loops for bfloat16";
    }

    /// One layer after another. That called "delicate" works far from zero, like coordinates.
    void save(const std::vector<std::string> &layers, const std::string &sharedName = "") const
    {
        constexpr int64_t width = 8;
        Random random(5);
        ModelBuilder model;
        model.input("x", floats({kFreeAxis, width})).constant("far", scalar(3000));
        std::string last = "x";
        for (const std::string &name : layers) {
            const Tensor weights = random.tensor({width, width}, -0.7f, 0.7f);
            if (name == "delicate") {
                // Its rows cancel in pairs, so the offset leaves no trace but its rounding.
                for (int64_t i = 0; i < weights.count() / 2; ++i)
                    weights.values<float>()[weights.count() / 2 + i] = -weights.values<float>()[i];
                model.node("Add", {last, "far"}, {"moved"}).node("Abs", {"moved"}, {"offset"});
                last = "offset";
            }
            model.constant(name + "w", weights).node("MatMul", {last, name + "w"}, {name});
            if (!sharedName.empty() && name != layers.back())
                model.proto().mutable_graph()->mutable_node()->rbegin()->set_name(sharedName);
            model.node("Sin", {name}, {last = name + "y"});
        }
        model.output(last).save(file_);
    }

    std::shared_ptr<const Model> open(const std::string &settings) const
    {
        return std::make_shared<const Model>(providers_, file_,
                                             Settings("device=cpu " + settings, kUserSource));
    }

    /// At another size than the trial's.
    static std::vector<std::string> narrowLayersOf(const std::shared_ptr<const Model> &model)
    {
        std::vector<std::string> names;
        const auto note = [&](const Node &node, std::string_view kernel, double) {
            if (kernel == "16-bit")
                names.push_back(node.origins[0]);
        };
        Stream(model).run({{"x", Tensor(floats({5, 8}))}}, {.observer = {.step = note}});
        return names;
    }

private:
    Providers providers_{cpu::createAccelerator, {}, onlyBFloat16};
    ScratchFolder folder_;
    std::filesystem::path file_ = folder_.path() / "model.onnx";
};

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

TEST_F(LowerPrecision, TakesTheLayersThatAreQuickerAndStayClose)
{
    save({"first", "slow", "delicate", "last"});
    const auto model = open("precision=reduced");
    EXPECT_THAT(narrowLayersOf(model), ElementsAre("MatMul_first", "MatMul_last"));
    EXPECT_THAT(model->precisionOutcome(), HasSubstr("2 of 4 layers run in bfloat16"));
    EXPECT_THAT(model->precisionOutcome(), HasSubstr("1 more would move the outputs too far"));
}

TEST_F(LowerPrecision, KeepsAllInFloat32AndSaysWhy)
{
    for (const auto &[layer, precision, reason] :
         {std::array{"delicate", "bf16", "moved its outputs too far"},
          {"slow", "bf16", "was no quicker"},
          {"first", "fp16", "has no float16 arithmetic"}}) {
        save({layer});
        const auto model = open(std::string("precision=") + precision);
        EXPECT_THAT(narrowLayersOf(model), IsEmpty());
        EXPECT_THAT(model->precisionOutcome(), HasSubstr(reason));
    }
}

TEST_F(LowerPrecision, LeavesLayersThatANameDoesNotTellApart)
{
    save({"first", "second", "last"}, "twin");
    EXPECT_THAT(narrowLayersOf(open("precision=reduced")), ElementsAre("MatMul_last"));
}

TEST_F(LowerPrecision, IsNeverTheDefault)
{
    save({"first"});
    const auto model = open("");
    EXPECT_THAT(model->tryReducedPrecision(), HasSubstr("1 of 1 layers"));
    EXPECT_THAT(narrowLayersOf(model), IsEmpty());
    EXPECT_THAT(narrowLayersOf(open("precision=fp32")), IsEmpty());
}

TEST_F(LowerPrecision, IsTriedOnceUntilTheFileOrItsInputChanges)
{
    save({"first"});
    open("precision=reduced");
    StagedTimes::opened = 0;
    EXPECT_THAT(narrowLayersOf(open("precision=bf16")), ElementsAre("MatMul_first"));
    EXPECT_EQ(StagedTimes::opened, 1);
    open("precision=bf16 scale=2");
    EXPECT_GT(StagedTimes::opened, 2);

    save({"first", "second"});
    EXPECT_THAT(narrowLayersOf(open("precision=bf16")),
                ElementsAre("MatMul_first", "MatMul_second"));
}

} // namespace
} // namespace onnxinfer::test
