// The onnxinfer command with --device gpu.
#include "tests/engine/harness.h"
#include "tests/tools/command.h"
#include "tests/vulkan/support.h"

#include <gmock/gmock.h>

#include <bit>

namespace onnxinfer::test {
namespace {

class GpuCommand : public Command {
protected:
    /// The values of shift.onnx's output for two rows of zeros, which end the file.
    void expectShiftedZeros() const
    {
        EXPECT_THAT(read("output_0.npy"), testing::EndsWith(bytesOf<float>({1, 2, 3, 1, 2, 3})));
    }
};

TEST_F(GpuCommand, CheckNamesTheHardwareAndWhyANodeIsNotOnIt)
{
    gpuControls().pose = Pose::Pi5;
    ModelBuilder()
        .input("x", {DataType::Float32, {4, 4}})
        .node("MatMul", {"x", "x"}, {"square"})
        .node("Sin", {"square"}, {"y"})
        .output("y")
        .save(folder.path() / "wave.onnx");
    // Which method it names is a matter of timing.
    expectWords(succeed("check wave.onnx --device gpu"),
                {"The device is Posed Raspberry Pi 5", "run on gpu", "MatMul (", "run on cpu",
                 "not on gpu: Vulkan's Sin is too imprecise", "device=gpu"});

    Json report = Json::parse(succeed("check wave.onnx --device gpu --json"));
    ASSERT_EQ(report["partitions"].size(), 2u);
    EXPECT_EQ(report["partitions"][0]["device"], "gpu");
    EXPECT_EQ(report["partitions"][0]["nodes"], Json{"MatMul_square"});
}

TEST_F(GpuCommand, CheckSaysWhyAutoChoseAsItDid)
{
    gpuControls().pose = Pose::Discrete;
    expectWords(succeed("check shift.onnx"), {"chosen because a trial took", "Posed discrete GPU"});
}

TEST_F(GpuCommand, RunWritesWhatTheGpuComputed)
{
    succeed("run shift.onnx --shape x=2x3 --device gpu --no-fallback --out .");
    expectShiftedZeros();
    EXPECT_GT(gpuControls().submissions, 0u);
}

TEST_F(GpuCommand, RunWarnsOfALostGpuOrFails)
{
    gpuControls().loseDevice();
    const Outcome outcome = onnxinfer("run shift.onnx --shape x=2x3 --device gpu --out .");
    EXPECT_EQ(outcome.status, 0);
    expectWords(outcome.errors, {"warning: running on the CPU", "was lost"});
    expectShiftedZeros();
    expectFailure(1, "run shift.onnx --device gpu --no-fallback --out .",
                  {"cannot run on the gpu", "was lost"});
}

TEST_F(GpuCommand, BenchProfilesEachShader)
{
    savePictureModel("picture.onnx");
    Json report = Json::parse(succeed("bench picture.onnx --shape images=1x3x16x16 --device gpu "
                                      "--precision fp16 --profile --runs 2 --json"));
    EXPECT_EQ(report["device"], "gpu");
    expectWords(report["hardware"], {"llvmpipe"});
    const auto conv = std::ranges::find_if(
        report["profile"], [](const Json &step) { return step["kernel"] == "tiled"; });
    ASSERT_NE(conv, report["profile"].end());
    EXPECT_EQ((*conv)["nodes"], Json{"Conv_map"});
    EXPECT_GT((*conv)["median_ms"], 0);
}

class GpuVerify : public Command {
protected:
    static constexpr float kAlpha = 0.75f;

    /// Only the second and third layers have that constant.
    void SetUp() override
    {
        ModelBuilder model;
        model.input("x0", floats({1, 3, 8, 8}));
        const std::array<int64_t, 5> channels{3, 8, 23, 8, 4};
        for (size_t i = 1; i < channels.size(); ++i) {
            const std::string n = std::to_string(i);
            model.constant("w" + n, Random(i).tensor({channels[i], channels[i - 1], 1, 1}))
                .node("Conv", {"x" + std::to_string(i - 1), "w" + n}, {"sum" + n})
                .node("Elu", {"sum" + n}, {"x" + n}, {{"alpha", i == 2 || i == 3 ? kAlpha : 1.0f}});
        }
        model.output("x4").save(folder.path() / "m.onnx");
    }

    Json reportOf(const std::string &flags, int status) const
    {
        const Outcome outcome = onnxinfer("verify m.onnx --json " + flags);
        EXPECT_EQ(outcome.status, status) << outcome.output << outcome.errors;
        return Json::parse(outcome.output);
    }
};

TEST_F(GpuVerify, SaysRightWithAllThatABugReportNeeds)
{
    expectWords(succeed("verify m.onnx --device gpu --precision reduced"),
                {"RIGHT: llvmpipe", "That is rounding", "8  on the gpu", "Mesa", "float16",
                 "a software driver", "A run takes", "precision=reduced"});
}

TEST_F(GpuVerify, NamesTheFirstLayerWhoseShaderIsBroken)
{
    gpuControls().unsoundConstant = std::bit_cast<uint32_t>(kAlpha);
    const Json report = reportOf("--device gpu", 3);
    EXPECT_EQ(report["first_difference"]["node"], "Conv_sum2");
    EXPECT_EQ(report["first_difference"]["cause"], "broken");
    expectWords(onnxinfer("verify m.onnx --device gpu").output,
                {"WRONG", "'Conv_sum2' (Conv)", "It is broken", "Elu_x2"});
    expectWords(onnxinfer("bench m.onnx --device gpu --runs 1").errors,
                {"gave wrong results", "onnxinfer verify"});
}

TEST_F(GpuVerify, NeverFallsBack)
{
    gpuControls().loseDevice(3);
    EXPECT_THAT(reportOf("--device gpu", 5)["reason"], testing::HasSubstr("was lost"));
    gpuControls().reset();
    gpuControls().refusesDevices = true;
    EXPECT_EQ(reportOf("--device gpu", 5)["verdict"], "untested");
}

TEST_F(GpuCommand, VerifyTakesARealGpuThatHasLostTheRace)
{
    EXPECT_EQ(onnxinfer("verify shift.onnx").status, 5);
    gpuControls().pose = Pose::Pi5;
    expectWords(succeed("check shift.onnx"), {"chosen because a trial took", "run on cpu"});
    gpuControls().skipsShaders = true;
    expectWords(onnxinfer("verify shift.onnx").output,
                {"WRONG: Posed Raspberry Pi 5", "'Add_sum'"});
}

} // namespace
} // namespace onnxinfer::test
