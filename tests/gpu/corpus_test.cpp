// Real models each run as one partition, and agree with the CPU.
#include "accelerators/gpu/schedule.h"
#include "engine/base/noise.h"
#include "tests/gpu/gpu_harness.h"
#include "tests/support/files.h"

#include <gtest/gtest.h>

namespace onnxinfer::test {
namespace {

/// Of an output's largest value. Each device is meant to be within 1e-4 of the reference kernels.
constexpr double kMostDisagreement = 2e-4;

void expectAgreement(const std::string &name, const Shape &shape = {},
                     double tolerance = kMostDisagreement, const gpu::Options &options = {})
{
    REQUIRE_TEST_DATA(file, "corpus/models/" + name + ".onnx");
    const OnnxModel model(file);
    const Tensors inputs{noise(floats(shape.empty() ? model.inputs()[0].type.shape : shape))};
    std::string devices;
    const Tensors got = runOn(
        gpuThenCpu(options), model, inputs,
        {.beginPlan = [&](const Plan &plan) { devices += devicesOf(plan) + reasonsOf(plan); }});
    EXPECT_EQ(devices, "gpu");

    const Tensors expected = runOnCpu(model, inputs);
    ASSERT_EQ(got.size(), expected.size());
    for (size_t i = 0; i < got.size(); ++i) {
        const Tensors one{expected[i]};
        EXPECT_EQ(difference(Tensors{got[i]}, one, {.absolute = tolerance * largestIn(one)}), "")
            << model.outputs()[i].name;
    }
}

TEST(GpuCorpus, YoloxNano)
{
    expectAgreement("yolox_nano");
}

TEST(GpuCorpus, UltraFace)
{
    gpuControls().pose = Pose::Discrete;
    expectAgreement("ultraface_rfb_320");
}

TEST(GpuCorpus, UltraFaceInFloat16Arithmetic)
{
    int steps = 0;
    const auto halves = [&](const gpu::Step &step) {
        const auto found = std::ranges::find(step.methods, "halves", &gpu::Method::name);
        steps += found != step.methods.end();
        return size_t(found - step.methods.begin()) % step.methods.size();
    };
    expectAgreement("ultraface_rfb_320", {}, 0.01, {.storesHalves = true, .chooseMethod = halves});
    EXPECT_TRUE(IsSkipped() || steps > 10) << steps;
}

TEST(GpuCorpus, YuNet)
{
    gpuControls().pose = Pose::Pi5;
    expectAgreement("yunet_n_dynamic", {1, 3, 160, 224});
}

TEST(GpuCorpus, NanoDet)
{
    gpuControls().pose = Pose::Pi5;
    expectAgreement("nanodet_m_320");
}

TEST(GpuCorpus, MobileNetInBytes)
{
    // A tie that is rounded the other way moves a result by a step or two of its 256.
    expectAgreement("mobilenet_v2_qdq", {1, 3, 244, 244}, 0.02);
}

TEST(GpuCorpus, DeepLab)
{
    gpuControls().pose = Pose::Discrete;
    expectAgreement("deeplab_v3_257");
}

} // namespace
} // namespace onnxinfer::test
