// A GPU that is missing, full or lost costs no frame.
#include "tests/elements/gpu/support.h"

namespace onnxinfer::gst {
namespace {

using namespace ::testing;
using test::gpuControls;

constexpr int kFrames = 12;

class GpuFailure : public Test {
protected:
    std::string line(const std::string &properties = "", const std::string &between = "") const
    {
        return colourLine(models.convolvedColours(), properties, between);
    }

    static Json play(Pipeline &pipeline)
    {
        pipeline.setState(GST_STATE_PLAYING);
        pushColours(pipeline, 0, kFrames);
        return pipeline.finish();
    }

    static void expectOneFallback(const Pipeline &pipeline, const std::string &reason)
    {
        EXPECT_THAT(pipeline.errors, IsEmpty());
        EXPECT_THAT(pipeline.warnings,
                    ElementsAre(AllOf(StartsWith("running on the CPU"), HasSubstr(reason))));
        EXPECT_THAT(pipeline.notices, ElementsAre(StartsWith(
                                          "onnxinfer-fallback, from=(string)gpu, to=(string)cpu")));
        const Stats stats = statsOf(pipeline);
        EXPECT_EQ(stats.device, "cpu");
        EXPECT_EQ(stats.fallbacks, 1u);
    }

    GpuModels models;
};

TEST_F(GpuFailure, NoDriver)
{
    const test::VulkanDrivers none(0);
    Pipeline pipeline(line());
    const MemoryLog log(pipeline);
    EXPECT_TRUE(areColours(play(pipeline), kFrames));
    expectOneFallback(pipeline, "no Vulkan driver");
    EXPECT_THAT(log.features(), ElementsAre("memory:SystemMemory"));
}

TEST_F(GpuFailure, ACapsFilterForTheGpuOutlastsIt)
{
    for (const bool atStart : {true, false}) {
        gpuControls().refusesDevices = atStart;
        gpuControls().loseDevice(8);
        Pipeline pipeline(line("", kOnGpu));
        EXPECT_TRUE(areColours(play(pipeline), kFrames));
        expectOneFallback(pipeline, atStart ? "did not start" : "was lost");
    }
}

/// Those of the weights, then of conversions and runs in turn.
TEST_F(GpuFailure, TheDeviceIsLostAtAnySubmission)
{
    for (int submission = 1; submission <= 10; ++submission) {
        SCOPED_TRACE(submission);
        gpuControls().loseDevice(submission);
        Pipeline pipeline(line("", submission % 3 == 0 ? "queue" : ""));
        EXPECT_TRUE(areColours(play(pipeline), kFrames));
        expectOneFallback(pipeline, "was lost");
    }
}

/// One frame at a time, so that the allocations are the same in each round.
TEST_F(GpuFailure, MemoryRunsOutAtAnyAllocation)
{
    for (int allocation = 1;; ++allocation) {
        SCOPED_TRACE(allocation);
        gpuControls().runOutOfMemory(allocation);
        Pipeline pipeline(line());
        pipeline.setState(GST_STATE_PLAYING);
        pushColours(pipeline, 0, 1);
        EXPECT_TRUE(areColours(pipeline.finish(), 1));
        if (gpuControls().allocations < gpuControls().fullAtAllocation) {
            EXPECT_GT(allocation, 20);
            EXPECT_EQ(statsOf(pipeline).device, "gpu");
            break;
        }
        expectOneFallback(pipeline, "out of memory");
    }
}

TEST_F(GpuFailure, UpstreamTurnsToSystemMemoryInMidStream)
{
    // Only tensorconvert allocates for a frame that comes alone.
    for (const bool inConversion : {true, false}) {
        gpuControls().reset();
        Pipeline pipeline(line());
        const MemoryLog log(pipeline);
        pipeline.setState(GST_STATE_PLAYING);
        Json lines = Json::array();
        for (int frame = 0; frame < kFrames; ++frame) {
            if (frame == 4)
                inConversion ? gpuControls().runOutOfMemory() : gpuControls().loseDevice(2);
            pushColours(pipeline, frame, frame + 1);
            lines.push_back(pipeline.pullLine());
        }
        pipeline.finish();
        EXPECT_TRUE(areColours(lines, kFrames));
        expectOneFallback(pipeline, inConversion ? "out of memory" : "was lost");
        EXPECT_THAT(log.features(), ElementsAre("memory:VulkanTensor", "memory:SystemMemory"));
        EXPECT_EQ(statsOf(pipeline).downloads, 4 + kFirstCheck);
    }
}

TEST_F(GpuFailure, CropsAreRebuiltForTheirOwnObjects)
{
    gpuControls().loseDevice(6);
    Pipeline pipeline(fmt::format(
        "{} ! tensorconvert color-order=rgb scale=1 fit=stretch ! onnxinfer device=cpu model={} ! "
        "tensordecode ! {} region=objects ! onnxinfer name=infer device=gpu model={} ! "
        "tensordecode ! {}",
        kColourSource, models.quarters(), kConvert, models.convolvedColours(), kJsonSink));
    pipeline.setState(GST_STATE_PLAYING);
    for (int frame = 0; frame < 6; ++frame) {
        // Green above, and blue below.
        BufferPtr halves = solidFrame(32, 24, 1);
        const auto below = valuesOf<std::byte>(solidFrame(32, 12, 2).get());
        gst_buffer_fill(halves.get(), below.size(), below.data(), below.size());
        pipeline.push(std::move(halves));
    }
    const Json lines = pipeline.finish();
    EXPECT_EQ(column(lines, "/objects/0/classes/0/class_id"), Json(std::vector(6, 1)));
    EXPECT_EQ(column(lines, "/objects/1/classes/0/class_id"), Json(std::vector(6, 2)));
    expectOneFallback(pipeline, "was lost");
}

TEST_F(GpuFailure, IsOneErrorWithoutFallback)
{
    for (const int submission : {0, 1, 6, 7}) {
        SCOPED_TRACE(submission);
        gpuControls().refusesDevices = submission == 0;
        gpuControls().loseDevice(submission);
        Pipeline pipeline(testVideo(kFrames) +
                          gpuStage(models.convolvedColours(), "fallback=false") + kJsonSink);
        pipeline.run();
        EXPECT_THAT(pipeline.errors, ElementsAre(HasSubstr("cannot run on the gpu")));
        EXPECT_THAT(pipeline.warnings, IsEmpty());
        EXPECT_THAT(pipeline.notices, IsEmpty());
    }
}

TEST_F(GpuFailure, IsAnErrorWhereNoModelCanTakeOver)
{
    gpuControls().runOutOfMemory(8);
    Pipeline pipeline(fmt::format("{} ! {} ! {} ! fakesink", testVideo(kFrames), kConvert, kOnGpu));
    pipeline.run();
    EXPECT_THAT(pipeline.errors, ElementsAre(HasSubstr("the GPU is out of memory")));
}

} // namespace
} // namespace onnxinfer::gst
