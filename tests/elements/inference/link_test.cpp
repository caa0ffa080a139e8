// What travels between the elements: items, the source frame, and the video's own queries.
#include "engine/runtime/cores.h"
#include "engine/stream/lane_scheduler.h"
#include "gst/core/video.h"
#include "tests/elements/inference/pipeline.h"

#include <nlohmann/json.hpp>

#include <numeric>

namespace onnxinfer::gst {
namespace {

using namespace ::testing;

class Link : public Test {
protected:
    static std::string stage(const std::string &model, const std::string &convert = "")
    {
        return fmt::format("tensorconvert color-order=rgb scale=1 fit=stretch {} ! "
                           "onnxinfer model={} ! tensordecode",
                           convert, model);
    }

    HarnessPtr classifier(const std::string &caps) const
    {
        HarnessPtr harness(gst_harness_new_parse(stage(models.colours()).c_str()));
        gst_harness_set_src_caps_str(harness.get(), caps.c_str());
        return harness;
    }

    static BufferPtr through(const HarnessPtr &harness, BufferPtr buffer)
    {
        return BufferPtr(gst_harness_push_and_pull(harness.get(), buffer.release()));
    }

    static int framesHeld() { return LaneScheduler(usableCores(), true).lanes() + 2; }

    static QueryPtr allocation(const HarnessPtr &harness)
    {
        QueryPtr query(gst_query_new_allocation(
            CapsPtr(gst_pad_get_current_caps(harness->srcpad)).get(), TRUE));
        EXPECT_TRUE(gst_pad_peer_query(harness->srcpad, query.get()));
        return query;
    }

    Models models;
};

TEST_F(Link, FrameComesOutWritableAndUncopied)
{
    const auto harness = classifier(rgbCaps(8, 8));
    for (int i = 0; i < 50; ++i) {
        BufferPtr frame = solidFrame(8, 8, 0);
        const GstBuffer *sent = frame.get();
        const BufferPtr back = through(harness, std::move(frame));
        ASSERT_EQ(back.get(), sent);
        ASSERT_TRUE(gst_buffer_is_writable(back.get()) &&
                    gst_buffer_is_all_memory_writable(back.get()));
    }
}

TEST_F(Link, TensorMemoryIsAlignedAndReused)
{
    Pipeline pipeline(fmt::format("{} ! {} ! onnxinfer name=infer model={} ! fakesink",
                                  testVideo(60), kConvert, models.colours()));
    // Marks outlast the buffers' return to a pool, but not their memory.
    std::atomic<int> fresh = 0;
    const auto count = [&](GstPadProbeInfo *info) {
        GstBuffer *buffer = GST_PAD_PROBE_INFO_BUFFER(info);
        auto *memory = GST_MINI_OBJECT(gst_buffer_peek_memory(buffer, 0));
        const GQuark mark = g_quark_from_static_string("seen");
        fresh += gst_mini_object_get_qdata(memory, mark) == nullptr ? 1 : 0;
        gst_mini_object_set_qdata(memory, mark, memory, nullptr);
        EXPECT_EQ(uintptr_t(MappedBuffer(buffer, GST_MAP_READ).bytes().data()) % 64, 0);
    };
    pipeline.probe("convert", "src", GST_PAD_PROBE_TYPE_BUFFER, count);
    pipeline.probe("infer", "src", GST_PAD_PROBE_TYPE_BUFFER, count);
    pipeline.run();
    EXPECT_THAT(fresh.load(), AllOf(Ge(2), Le(2 * (framesHeld() + 2))));
}

TEST_F(Link, OurElementsAgreeOnChannelsLastButOthersGetTheModelsOrder)
{
    const std::string model = models.echo({{DataType::Float32, {1, 3, 1, 2}}});
    for (const auto &[filter, layout] : {std::pair{"identity", "channels-last"},
                                         {"application/x-tensors,layout=model", "model"}}) {
        const HarnessPtr harness(gst_harness_new_parse(
            fmt::format("{} ! {} ! onnxinfer model={}", kConvert, filter, model).c_str()));
        gst_harness_set_src_caps_str(harness.get(), rgbCaps(4, 4).c_str());
        EXPECT_THAT(valuesOf<float>(through(harness, solidFrame(4, 4, 1)).get()),
                    ElementsAre(0, 0, 255, 255, 0, 0));
        const ObjectPtr<GstElement> convert(
            gst_harness_find_element(harness.get(), "tensorconvert"));
        const CapsPtr caps(gst_pad_get_current_caps(GST_PAD(convert->srcpads->data)));
        EXPECT_STREQ(gst_structure_get_string(gst_caps_get_structure(caps.get(), 0), "layout"),
                     layout);
    }
}

TEST_F(Link, PlainBufferIsTensorsBackToBack)
{
    // The odd first tensor leaves the second misaligned, on the way in and on the way out.
    const std::string model = models.echo(
        {{DataType::UInt8, {3}}, {DataType::Float32, {kFreeAxis, 2}}, {DataType::Int64}});
    const HarnessPtr harness(gst_harness_new_parse(
        fmt::format("onnxinfer model={0} ! onnxinfer model={0}", model).c_str()));
    gst_harness_set_src_caps_str(harness.get(), "application/x-tensors");
    for (const int rows : {1, 5, 0, 5}) {
        std::vector<uint8_t> bytes(3 + rows * 8 + 8);
        std::iota(bytes.begin(), bytes.end(), 1);
        EXPECT_EQ(valuesOf<uint8_t>(through(harness, bufferOf(as_bytes(std::span(bytes)))).get()),
                  bytes);
        EXPECT_TRUE(
            outputHas(harness, fmt::format("names=<y0,y1,y2>,shapes=<<3>,<{},2>,<>>", rows)));
    }
}

TEST_F(Link, NamedTensorsGoToTheInputsOfThoseNames)
{
    const HarnessPtr harness(gst_harness_new_parse(
        ("onnxinfer model=" + models.echo({{DataType::UInt8, {1}}, {DataType::UInt8, {2}}}))
            .c_str()));
    gst_harness_set_src_caps_str(harness.get(), "application/x-tensors,names=<x1,x0>");
    const uint8_t bytes[] = {1, 2, 3};
    EXPECT_THAT(valuesOf<uint8_t>(through(harness, bufferOf(as_bytes(std::span(bytes)))).get()),
                ElementsAre(3, 1, 2));
}

TEST_F(Link, OneModelFeedsAnother)
{
    Pipeline pipeline(fmt::format("{} ! {} ! onnxinfer model={} ! onnxinfer model={} ! "
                                  "tensordecode ! {}",
                                  testVideo(2, "blue"), kConvert,
                                  models.echo({{DataType::Float32, {1, 3, 32, 32}}}),
                                  models.colours(), kJsonSink));
    const Json lines = pipeline.run();
    EXPECT_EQ(column(lines, "/classes/0/class_id"), "[2, 2]"_json);
    EXPECT_EQ(column(lines, "/classes/0/model"), R"(["colours", "colours"])"_json);
}

TEST_F(Link, SkippedFramesPassAndSaySo)
{
    Pipeline pipeline(fmt::format("{} ! {} ! {} ! {}", testVideo(4),
                                  stage(models.quarters(), "inference-interval=2"),
                                  stage(models.colours(), "region=objects"), kJsonSink));
    const Json lines = pipeline.run();
    EXPECT_EQ(column(lines, "/inferred"), "[true, false, true, false]"_json);
    EXPECT_EQ(column(lines, "/objects/0/classes/0/class_id"), "[0, null, 0, null]"_json);
}

TEST_F(Link, EachCropIsAnItemWhoseResultsLandOnItsObject)
{
    const auto classesOfObjects = [&](const std::string &filter) {
        Pipeline pipeline(fmt::format("appsrc name=in format=time ! {} labels-file={} ! {} ! {}",
                                      stage(models.quarters()), models.file("l.txt", "up\ndown\n"),
                                      stage(models.colours(), "region=objects " + filter),
                                      kJsonSink));
        pipeline.setCaps(rgbCaps(16, 16));
        pipeline.setState(GST_STATE_PLAYING);
        // Green above blue.
        pipeline.push(BufferPtr(
            gst_buffer_append(solidFrame(16, 8, 1).release(), solidFrame(16, 8, 2).release())));
        return column(pipeline.finish().at(0)["objects"], "/classes/0/class_id");
    };
    EXPECT_EQ(classesOfObjects(""), "[1, 2]"_json);
    EXPECT_EQ(classesOfObjects("region-labels=down"), "[null, 2]"_json);
    EXPECT_EQ(classesOfObjects("region-labels=sideways"), "[null, null]"_json);
}

TEST_F(Link, SourceMakesTheVideoThatTheFarEndWants)
{
    Pipeline pipeline(fmt::format("videotestsrc num-buffers=1 ! queue ! {} ! "
                                  "video/x-raw,format=BGRx,width=50,height=30 ! {}",
                                  stage(models.quarters()), kJsonSink));
    EXPECT_EQ(column(pipeline.run(), "/objects/1/x"), "[25]"_json);
}

TEST_F(Link, AllocationIsRelayedWithTheFramesThatWeHold)
{
    const auto harness = classifier(rgbCaps(8, 8));
    gst_harness_add_propose_allocation_meta(harness.get(), GST_VIDEO_CROP_META_API_TYPE, nullptr);
    guint consumerMax = 0;
    gst_pad_add_probe(
        harness->sinkpad,
        GstPadProbeType(GST_PAD_PROBE_TYPE_QUERY_DOWNSTREAM | GST_PAD_PROBE_TYPE_PUSH),
        [](GstPad *, GstPadProbeInfo *info, void *max) {
            if (GstQuery *query = GST_PAD_PROBE_INFO_QUERY(info);
                GST_QUERY_TYPE(query) == GST_QUERY_ALLOCATION) {
                gst_query_add_allocation_pool(query,
                                              ObjectPtr<GstBufferPool>(gst_buffer_pool_new()).get(),
                                              192, 2, *static_cast<guint *>(max));
            }
            return GST_PAD_PROBE_OK;
        },
        &consumerMax, nullptr);

    for (const guint max : {0, 3}) {
        consumerMax = max;
        const QueryPtr query = allocation(harness);
        EXPECT_TRUE(gst_query_find_allocation_meta(query.get(), GST_VIDEO_META_API_TYPE, nullptr));
        EXPECT_TRUE(
            gst_query_find_allocation_meta(query.get(), GST_VIDEO_CROP_META_API_TYPE, nullptr));
        GstBufferPool *pool = nullptr;
        guint min = 0;
        gst_query_parse_nth_allocation_pool(query.get(), 0, &pool, nullptr, &min, nullptr);
        EXPECT_EQ(min, 2 + framesHeld());
        // A pool of three cannot spare any.
        EXPECT_EQ(ObjectPtr<GstBufferPool>(pool) != nullptr, max == 0);
    }
}

TEST_F(Link, FramesFromASmallPoolAreCopied)
{
    for (const guint buffers : {2, 32}) {
        const auto harness = classifier(rgbCaps(8, 8));
        allocation(harness);
        const ObjectPtr<GstBufferPool> pool(gst_buffer_pool_new());
        GstStructure *config = gst_buffer_pool_get_config(pool.get());
        gst_buffer_pool_config_set_params(config, nullptr, 8 * 8 * 3, 0, buffers);
        gst_buffer_pool_set_config(pool.get(), config);
        gst_buffer_pool_set_active(pool.get(), TRUE);

        GstBuffer *frame = nullptr;
        gst_buffer_pool_acquire_buffer(pool.get(), &frame, nullptr);
        gst_buffer_memset(frame, 0, 77, -1);
        GST_BUFFER_PTS(frame) = 5;
        const BufferPtr back = through(harness, BufferPtr(frame));
        EXPECT_EQ(back->pool == pool.get(), buffers == 32);
        EXPECT_EQ(GST_BUFFER_PTS(back.get()), 5);
        EXPECT_EQ(valuesOf<uint8_t>(back.get()), std::vector<uint8_t>(192, 77));
        gst_buffer_pool_set_active(pool.get(), FALSE);
    }
}

/// 0 to 63 in rows of 8, of which the caps' picture is 4x2 pixels at (2, 3).
BufferPtr croppedFrame()
{
    std::vector<uint8_t> bytes(64);
    std::iota(bytes.begin(), bytes.end(), 0);
    BufferPtr frame = bufferOf(as_bytes(std::span(bytes)));
    gst_buffer_add_video_meta(frame.get(), GST_VIDEO_FRAME_FLAG_NONE, GST_VIDEO_FORMAT_GRAY8, 8, 8);
    GstVideoCropMeta *crop = gst_buffer_add_video_crop_meta(frame.get());
    *crop = {crop->meta, 2, 3, 4, 2};
    return frame;
}

const std::string kCroppedCaps = "video/x-raw,format=GRAY8,width=4,height=2";

TEST_F(Link, FramesAreCopiedOnlyForAConsumerThatCannotReadThem)
{
    const BufferPtr plain = through(classifier(kCroppedCaps), croppedFrame());
    EXPECT_THAT(valuesOf<uint8_t>(plain.get()), ElementsAre(26, 27, 28, 29, 34, 35, 36, 37));
    EXPECT_FALSE(gst_buffer_get_video_meta(plain.get()));
    EXPECT_FALSE(gst_buffer_get_video_crop_meta(plain.get()));

    const auto able = classifier(kCroppedCaps);
    gst_harness_add_propose_allocation_meta(able.get(), GST_VIDEO_META_API_TYPE, nullptr);
    gst_harness_add_propose_allocation_meta(able.get(), GST_VIDEO_CROP_META_API_TYPE, nullptr);
    EXPECT_EQ(gst_buffer_get_size(through(able, croppedFrame()).get()), 64);
}

TEST_F(Link, ResultsCountInTheStoredPictureOfTheCaps)
{
    const auto firstBox = [&](const std::string &convert) {
        Pipeline pipeline(fmt::format("appsrc name=in format=time ! {} ! {}",
                                      stage(models.quarters(), convert), kJsonSink));
        pipeline.setCaps(kCroppedCaps);
        pipeline.setState(GST_STATE_PLAYING);
        pipeline.push(croppedFrame());
        const Json box = pipeline.finish().at(0)["objects"][0];
        return std::vector<double>{box["x"], box["y"], box["w"], box["h"]};
    };
    EXPECT_THAT(firstBox(""), ElementsAre(0, 0, 2, 1));
    // Turning clockwise brings the bottom left corner to the top left.
    EXPECT_THAT(firstBox("video-direction=90r"), ElementsAre(0, 1, 2, 1));
}

TEST(PassingElements, PushFramesToAnElementThatWouldRatherPull)
{
    const Models models;
    const std::string frames = models.file("frames.raw", std::string(2048, 'x'));
    for (const char *element : {"tensortrack", "tensoroverlay"}) {
        Pipeline pipeline(fmt::format("filesrc location={} blocksize=1024 ! "
                                      "video/x-raw,format=GRAY8,width=32,height=32,framerate=1/1 "
                                      "! {} ! rawvideoparse use-sink-caps=true ! {}",
                                      frames, element, kJsonSink));
        EXPECT_EQ(pipeline.run().size(), 2u) << element;
        EXPECT_THAT(pipeline.errors, testing::IsEmpty()) << element;
    }
}

} // namespace
} // namespace onnxinfer::gst
