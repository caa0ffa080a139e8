// The onnxinfer command with --device gpu.
#include "tests/tools/command.h"
#include "tests/vulkan/support.h"

#include <gmock/gmock.h>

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
    expectWords(succeed("check wave.onnx --device gpu"),
                {"The device is Posed Raspberry Pi 5", "run on gpu", "MatMul (tiled)", "run on cpu",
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

} // namespace
} // namespace onnxinfer::test
