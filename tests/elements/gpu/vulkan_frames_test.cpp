// Frames that come in the memory of GStreamer's Vulkan elements.
#include "tests/elements/gpu/support.h"

#if HAVE_GST_VULKAN
#include <gst/vulkan/vulkan.h>
#endif

namespace onnxinfer::gst {
namespace {

using namespace ::testing;

class VulkanFrames : public TestWithParam<const char *> {
protected:
    void SetUp() override
    {
        if (!HAVE_GST_VULKAN ||
            !ObjectPtr<GstElementFactory>(gst_element_factory_find("vulkanupload")))
            GTEST_SKIP() << "GStreamer's Vulkan library or plugin is missing";
    }

    static std::string video(int frames, const char *pattern, const char *format = "NV12")
    {
        return fmt::format("videotestsrc num-buffers={} pattern={} ! "
                           "video/x-raw,format={},width=64,height=48,framerate=10/1",
                           frames, pattern, format);
    }

    static std::string uploaded(const std::string &video)
    {
        return fmt::format("{} ! vulkanupload ! video/x-raw(memory:{})", video, GetParam());
    }

    static std::vector<uint8_t> firstBytes(const std::string &line)
    {
        const Pipeline pipeline(line + " ! appsink name=out sync=false");
        pipeline.setState(GST_STATE_PLAYING);
        const SamplePtr sample = pipeline.pull();
        require(sample != nullptr, "nothing came of {}", line);
        return valuesOf<uint8_t>(gst_sample_get_buffer(sample.get()));
    }

    GpuModels models;
};

INSTANTIATE_TEST_SUITE_P(, VulkanFrames, Values("VulkanImage", "VulkanBuffer"),
                         [](const auto &test) { return test.param; });

TEST_P(VulkanFrames, NeedNoUploadAndKeepTheirMemory)
{
    Pipeline pipeline(uploaded(video(10, "blue")) +
                      gpuStage(models.convolvedColours(), "", "queue") + kJsonSink);
    const MemoryLog tensors(pipeline);
    const MemoryLog frames(pipeline, "decode");
    EXPECT_EQ(column(pipeline.run(), "/classes/0/class_id"), Json(std::vector(10, 2)));
    EXPECT_THAT(tensors.features(), ElementsAre("memory:VulkanTensor"));
    EXPECT_THAT(frames.features(), ElementsAre(EndsWith(GetParam())));
    EXPECT_EQ(statsOf(pipeline), (Stats{"gpu", 0, 0, 10 + kFirstCheck}));
    EXPECT_THAT(pipeline.warnings, IsEmpty());
}

TEST_P(VulkanFrames, GiveTheTensorsThatSystemMemoryDoes)
{
    std::vector formats{"NV12", "BGRA", "YUY2"};
    // There vulkanupload asks for an image of no format, which crashes the validation layer.
    if (GST_VERSION_MINOR < 26)
        formats.push_back("I420");
    for (const char *format : formats) {
        for (const std::string &memory : {kOnGpu, kInSystemMemory}) {
            SCOPED_TRACE(format + (" to " + memory));
            const std::string source = video(1, "smpte", format);
            const std::string rest = fmt::format(" ! {} width=40 height=40 ! {}", kConvert, memory);
            EXPECT_EQ(firstBytes(uploaded(source) + rest), firstBytes(source + rest));
        }
    }
}

TEST_P(VulkanFrames, StayOnTheDeviceThroughACascade)
{
    Pipeline pipeline(fmt::format(
        "{} ! tensorconvert ! onnxinfer device=cpu model={} ! tensordecode ! {} region=objects ! "
        "onnxinfer name=infer device=gpu model={} ! tensordecode ! {}",
        uploaded(video(3, "blue")), models.quarters(), kConvert, models.convolvedColours(),
        kJsonSink));
    EXPECT_EQ(column(pipeline.run(), "/objects/1/classes/0/class_id"), Json(std::vector(3, 2)));
    EXPECT_EQ(statsOf(pipeline).uploads, 0u);
}

TEST_P(VulkanFrames, ServeAModelOnTheCpu)
{
    Pipeline pipeline(uploaded(video(4, "green")) +
                      gpuStage(models.convolvedColours(), "device=cpu") + kJsonSink);
    EXPECT_EQ(column(pipeline.run(), "/classes/0/class_id"), Json(std::vector(4, 1)));
}

TEST_P(VulkanFrames, AreDownloadedForAnElementThatNeedsSystemMemory)
{
    const std::string source = video(1, "smpte");
    const std::string stage = gpuStage(models.convolvedColours());
    EXPECT_EQ(firstBytes(uploaded(source) + stage + "video/x-raw"), firstBytes(source));
    if (std::string_view(GetParam()) == "VulkanImage") {
        EXPECT_EQ(firstBytes(uploaded(source) + stage + "vulkandownload"), firstBytes(source));
    }
    EXPECT_EQ(firstBytes(uploaded(source) + stage + "tensoroverlay"),
              firstBytes(source + stage + "tensoroverlay"));
}

TEST_P(VulkanFrames, ServeAModelThatMakesPictures)
{
    const std::string source = video(1, "smpte");
    const std::string rest =
        fmt::format(" ! {} ! onnxinfer device=gpu model={} ! tensordecode decoder=image", kConvert,
                    models.convolvedEcho());
    EXPECT_EQ(firstBytes(uploaded(source) + rest), firstBytes(source + rest));
}

/// Without the queue's lock, nothing may be submitted to it.
TEST_P(VulkanFrames, NeedTheirQueueUnlessTheyCanBeMapped)
{
    Pipeline pipeline(kColourSource + gpuStage(models.convolvedColours()) + kJsonSink);
    pipeline.setCaps(
        fmt::format("video/x-raw(memory:{}),format=RGB,width=32,height=24", GetParam()));
    pipeline.setState(GST_STATE_PLAYING);
    pushColours(pipeline, 0, 4);
    const Json lines = pipeline.finish();
    if (std::string_view(GetParam()) == "VulkanImage") {
        EXPECT_THAT(pipeline.errors, ElementsAre(HasSubstr("gst.vulkan.queue")));
    } else {
        EXPECT_TRUE(areColours(lines, 4));
        EXPECT_EQ(statsOf(pipeline), (Stats{"gpu", 0, 4, 4 + kFirstCheck}));
    }
}

TEST_P(VulkanFrames, StayWithTheModelThroughASwapAndASeek)
{
    Pipeline pipeline(uploaded(video(-1, "red")) + gpuStage(models.convolvedColours()) + kJsonSink +
                      " max-buffers=1");
    ASSERT_TRUE(pipeline.setState(GST_STATE_PLAYING));
    pipeline.set("infer", "model", models.convolvedColours(8, "small"));
    for (int frame = 0; frame < 20; ++frame)
        ASSERT_EQ(pipeline.pullLine()["classes"][0]["class_id"], 0);
    const uint64_t uploads = statsOf(pipeline).uploads;

    // With an end, since vulkanupload frees a frame that it is still copying if it is stopped.
    ASSERT_TRUE(gst_element_seek(pipeline.get(), 1, GST_FORMAT_TIME, GST_SEEK_FLAG_FLUSH,
                                 GST_SEEK_TYPE_SET, 0, GST_SEEK_TYPE_SET, 450 * GST_MSECOND));
    for (int frame = 0; frame < 5; ++frame)
        EXPECT_EQ(pipeline.pullLine()["classes"][0]["model"], "small");
    EXPECT_EQ(pipeline.pull(), nullptr);
    EXPECT_EQ(statsOf(pipeline).uploads, uploads);
}

/// Memory runs out for one conversion, so that GStreamer's own elements carry on.
TEST_P(VulkanFrames, OutlastAFallback)
{
    Pipeline pipeline(uploaded(video(10, "blue")) + gpuStage(models.convolvedColours()) +
                      kJsonSink);
    pipeline.probe("convert", "sink", GST_PAD_PROBE_TYPE_BUFFER, [](GstPadProbeInfo *info) {
        if (GST_BUFFER_PTS(GST_PAD_PROBE_INFO_BUFFER(info)) == 0)
            test::gpuControls().runOutOfMemory();
    });
    pipeline.probe("convert", "src", GST_PAD_PROBE_TYPE_BUFFER,
                   [](GstPadProbeInfo *) { test::gpuControls().fullAtAllocation = 0; });
    EXPECT_EQ(column(pipeline.run(), "/classes/0/class_id"), Json(std::vector(10, 2)));
    EXPECT_THAT(pipeline.warnings, ElementsAre(HasSubstr("out of memory")));
    EXPECT_EQ(statsOf(pipeline).device, "cpu");
}

#if HAVE_GST_VULKAN
/// Where pictures and references coincide, vulkanh264dec gives its output this usage, and reads it
/// for the next picture on a queue of its own. The copy changes its layout, so it must be over.
TEST_P(VulkanFrames, ThatADecoderStillRefersToAreFinishedWithAtOnce)
{
    const auto convert = [&](bool posesAsDecoder) {
        Pipeline pipeline(fmt::format("{} ! {} width=40 height=40 ! {} ! appsink name=out",
                                      uploaded(video(1, "smpte")), kConvert, kOnGpu));
        std::atomic<uint64_t> waits = 0;
        pipeline.probe("convert", "sink", GST_PAD_PROBE_TYPE_BUFFER, [&](GstPadProbeInfo *info) {
            GstMemory *memory = gst_buffer_peek_memory(GST_PAD_PROBE_INFO_BUFFER(info), 0);
            if (posesAsDecoder &&
                gst_memory_is_type(memory, GST_VULKAN_IMAGE_MEMORY_ALLOCATOR_NAME))
                reinterpret_cast<GstVulkanImageMemory *>(memory)->usage |=
                    VK_IMAGE_USAGE_VIDEO_DECODE_DST_BIT_KHR |
                    VK_IMAGE_USAGE_VIDEO_DECODE_DPB_BIT_KHR;
            waits = test::gpuControls().finishedWaits.load();
        });
        pipeline.probe("convert", "src", GST_PAD_PROBE_TYPE_BUFFER, [&](GstPadProbeInfo *) {
            waits = test::gpuControls().finishedWaits - waits;
        });
        pipeline.setState(GST_STATE_PLAYING);
        const SamplePtr sample = pipeline.pull();
        require(sample != nullptr, "no tensor came");
        return std::pair(waits.load(), valuesOf<uint8_t>(gst_sample_get_buffer(sample.get())));
    };
    const auto [usualWaits, usualTensor] = convert(false);
    const auto [waits, tensor] = convert(true);
    EXPECT_EQ(waits, usualWaits + (std::string_view(GetParam()) == "VulkanImage" ? 1 : 0));
    EXPECT_EQ(tensor, usualTensor);
}
#endif

} // namespace
} // namespace onnxinfer::gst
