// Where the tensors of a model on a GPU lie, and how the stream behaves around them.
#include "tests/elements/gpu/support.h"

#include <thread>

namespace onnxinfer::gst {
namespace {

using namespace ::testing;

constexpr const char *kVulkanTensor = "memory:VulkanTensor";
constexpr const char *kSystemMemory = "memory:SystemMemory";

class GpuLink : public Test {
protected:
    GpuModels models;
};

TEST_F(GpuLink, TensorsStayOnTheGpuWithOneUploadAndOneDownloadAFrame)
{
    for (const char *between : {"", "queue", "application/x-tensors(memory:VulkanTensor)"}) {
        SCOPED_TRACE(between);
        Pipeline pipeline(colourLine(models.convolvedColours(), "", between));
        const MemoryLog inputs(pipeline);
        const MemoryLog outputs(pipeline, "infer");
        pipeline.setState(GST_STATE_PLAYING);
        pushColours(pipeline, 0, 20);
        EXPECT_TRUE(areColours(pipeline.finish(), 20));
        EXPECT_THAT(inputs.features(), ElementsAre(kVulkanTensor));
        EXPECT_THAT(outputs.features(), ElementsAre(kSystemMemory));
        EXPECT_EQ(statsOf(pipeline), (Stats{"gpu", 0, 20, 20 + kFirstCheck}));
        EXPECT_THAT(pipeline.warnings, IsEmpty());
    }
}

TEST_F(GpuLink, ACapsFilterForcesSystemMemoryWithTheSameResults)
{
    const auto outputsWith = [&](const std::string &filter, const char *feature) {
        const Pipeline pipeline(fmt::format(
            "{} ! {} ! {} ! onnxinfer device=gpu model={} ! appsink name=out sync=false",
            testVideo(1, "smpte"), kConvert, filter, models.convolvedEcho()));
        const MemoryLog log(pipeline);
        pipeline.setState(GST_STATE_PLAYING);
        const SamplePtr sample = pipeline.pull();
        EXPECT_THAT(log.features(), ElementsAre(feature));
        return valuesOf<float>(gst_sample_get_buffer(sample.get()));
    };
    const std::vector<float> forced = outputsWith(kInSystemMemory, kSystemMemory);
    EXPECT_GT(std::set(forced.begin(), forced.end()).size(), 10u);
    EXPECT_THAT(outputsWith("identity", kVulkanTensor), Pointwise(FloatNear(1.01f), forced));
}

TEST_F(GpuLink, AModelOnTheCpuGetsSystemMemory)
{
    for (const auto &[model, device] : {std::pair{models.convolvedColours(), "device=cpu"},
                                        std::pair{models.preciseColours(), ""}}) {
        Pipeline pipeline(colourLine(model, device));
        const MemoryLog log(pipeline);
        pipeline.setState(GST_STATE_PLAYING);
        pushColours(pipeline, 0, 5);
        EXPECT_TRUE(areColours(pipeline.finish(), 5));
        EXPECT_EQ(log.features().back(), kSystemMemory);
        EXPECT_EQ(statsOf(pipeline).uploads, 0u);
    }
}

TEST_F(GpuLink, TheLogSaysWhyADeviceWasChosen)
{
    test::gpuControls().pose = test::Pose::Integrated;
    const Pipeline pipeline("onnxinfer model=" + models.convolvedColours() + " ! fakesink");
    gst_debug_add_ring_buffer_logger(4096, 60);
    gst_debug_set_threshold_for_name("onnxinfer", GST_LEVEL_INFO);
    pipeline.setState(GST_STATE_READY);
    gst_debug_unset_threshold_for_name("onnxinfer");
    const Handle<char *, g_strfreev> logs(gst_debug_ring_buffer_logger_get_logs());
    gst_debug_remove_ring_buffer_logger();
    EXPECT_THAT(
        StringPtr(g_strjoinv("", logs.get())).get(),
        ContainsRegex("device=auto takes the .pu: a trial took .* on Posed integrated GPU"));
}

TEST_F(GpuLink, AnApplicationReadsTheTensorsBesideTheModel)
{
    const Pipeline pipeline(
        fmt::format("{} ! {} ! tee name=fork ! queue ! onnxinfer device=gpu model={} ! fakesink "
                    "fork. ! queue ! appsink name=out",
                    kColourSource, kConvert, models.convolvedColours()));
    const MemoryLog log(pipeline);
    pipeline.setState(GST_STATE_PLAYING);
    pushColours(pipeline, 0, 1);
    std::vector<float> values = valuesOf<float>(gst_sample_get_buffer(pipeline.pull().get()));
    EXPECT_THAT(log.features(), ElementsAre(kVulkanTensor));
    EXPECT_EQ(std::ranges::count(values, 255), 16 * 16);
    EXPECT_EQ(std::ranges::count(values, 0), 2 * 16 * 16);
}

TEST_F(GpuLink, OneModelFeedsAnother)
{
    Pipeline pipeline(colourLine(models.convolvedColours(), "",
                                 "onnxinfer device=gpu model=" + models.convolvedEcho()));
    pipeline.setState(GST_STATE_PLAYING);
    pushColours(pipeline, 0, 6);
    EXPECT_TRUE(areColours(pipeline.finish(), 6));
    EXPECT_EQ(statsOf(pipeline), (Stats{"gpu", 0, 12, 12 + kFirstCheck}));
}

TEST_F(GpuLink, AllCropsShareOneUploadAndSkippedFramesNeedNone)
{
    Pipeline pipeline(fmt::format(
        "{} ! tensorconvert inference-interval=2 ! onnxinfer device=cpu model={} ! tensordecode ! "
        "{} region=objects ! onnxinfer name=infer device=gpu model={} ! tensordecode ! {}",
        testVideo(6, "blue"), models.quarters(), kConvert, models.convolvedColours(), kJsonSink));
    const Json lines = pipeline.run();
    EXPECT_EQ(column(lines, "/objects/1/classes/0/class_id"),
              Json::parse("[2, null, 2, null, 2, null]"));
    EXPECT_EQ(statsOf(pipeline), (Stats{"gpu", 0, 3, 6 + kFirstCheck}));
}

TEST_F(GpuLink, FramesOverlapWithOneThreadAndNothingWaitsForAConversion)
{
    Pipeline pipeline(colourLine(models.convolvedColours(), "threads=1"));
    pipeline.setState(GST_STATE_PLAYING);
    pushColours(pipeline, 0, 1);
    Json lines = Json::array({pipeline.pullLine()});

    // While no work ends, three frames are converted. One of them begins to run, and two once the
    // element has seen frames pile up.
    test::GpuControls &gpu = test::gpuControls();
    for (const int running : {1, 2}) {
        const uint64_t expected = gpu.submissions + 3 + running;
        gpu.stalls = true;
        pushColours(pipeline, int(lines.size()), int(lines.size()) + 3);
        for (int tries = 0; tries < 2000 && gpu.submissions < expected; ++tries)
            std::this_thread::sleep_for(std::chrono::milliseconds(10));
        EXPECT_GE(gpu.submissions, expected);
        gpu.stalls = false;
        std::generate_n(std::back_inserter(lines), 3, [&] { return pipeline.pullLine(); });
    }
    EXPECT_TRUE(areColours(lines, 7));
}

TEST_F(GpuLink, SeeksAndRestartsWithFramesInFlight)
{
    Pipeline pipeline(testVideo(-1, "green") + gpuStage(models.convolvedColours(), "", "queue") +
                      kJsonSink + " max-buffers=1");
    for (int round = 0; round < 12; ++round) {
        if (round % 4 == 3)
            pipeline.setState(round % 8 == 3 ? GST_STATE_READY : GST_STATE_NULL);
        ASSERT_TRUE(pipeline.setState(GST_STATE_PLAYING));
        const GstClockTime target = round * 37 % 50 * GST_SECOND;
        ASSERT_TRUE(gst_element_seek_simple(pipeline.get(), GST_FORMAT_TIME, GST_SEEK_FLAG_FLUSH,
                                            gint64(target)));
        const Json line = pipeline.pullLine();
        EXPECT_EQ(line["pts"], target);
        EXPECT_EQ(line["classes"][0]["class_id"], 1);
    }
    EXPECT_EQ(statsOf(pipeline).device, "gpu");
}

TEST_F(GpuLink, SwapsModelsWithoutLosingAFrame)
{
    Pipeline pipeline(colourLine(models.convolvedColours(), "", "queue"));
    const MemoryLog log(pipeline);
    pipeline.setState(GST_STATE_PLAYING);
    Json lines = Json::array();
    const auto play = [&] {
        const int first = int(lines.size());
        for (int frame = first; frame < first + 3; ++frame) {
            pushColours(pipeline, frame, frame + 1);
            lines.push_back(pipeline.pullLine());
        }
        return lines.back()["classes"][0]["model"];
    };
    EXPECT_EQ(play(), "colours");
    pipeline.set("infer", "model", models.preciseColours());
    EXPECT_EQ(play(), "precise");
    pipeline.set("infer", "model", models.convolvedColours(8, "small"));
    EXPECT_EQ(play(), "small");
    pipeline.finish();
    EXPECT_TRUE(areColours(lines, 9));
    EXPECT_THAT(log.features(), ElementsAre(kVulkanTensor, kSystemMemory, kVulkanTensor));
    EXPECT_THAT(pipeline.warnings, ElementsAre(HasSubstr("takes no part of the model")));
}

} // namespace
} // namespace onnxinfer::gst
