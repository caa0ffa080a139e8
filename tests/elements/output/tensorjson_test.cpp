#include "tests/elements/output/support.h"

#include <nlohmann/json.hpp>

namespace onnxinfer::gst {
namespace {

using namespace ::testing;
using Json = nlohmann::json;

class TensorJson : public Test {
protected:
    TensorJson()
    {
        gst_harness_set_live(harness(), FALSE);
        gst_harness_set_src_caps_str(harness(), "video/x-raw,format=I420,width=64,height=48");
    }

    GstHarness *harness() const { return harness_.get(); }

    static BufferPtr frameAt(GstClockTime pts)
    {
        BufferPtr frame(gst_buffer_new());
        GST_BUFFER_PTS(frame.get()) = pts;
        return frame;
    }

    Json lineFor(BufferPtr frame) const
    {
        const GstClockTime pts = GST_BUFFER_PTS(frame.get());
        const BufferPtr line(gst_harness_push_and_pull(harness(), frame.release()));
        EXPECT_EQ(GST_BUFFER_PTS(line.get()), pts);
        const MappedBuffer mapped(line.get(), GST_MAP_READ);
        const std::string_view text(reinterpret_cast<char *>(mapped.bytes().data()),
                                    mapped.bytes().size());
        EXPECT_EQ(text.find('\n'), text.size() - 1);
        return Json::parse(text);
    }

private:
    HarnessPtr harness_{gst_harness_new("tensorjson")};
};

TEST_F(TensorJson, WritesALineWithOrWithoutResults)
{
    EXPECT_EQ(
        lineFor(frameAt(GST_CLOCK_TIME_NONE)),
        R"({"frame":0,"pts":null,"width":64,"height":48,"inferred":false,"objects":[]})"_json);

    BufferPtr frame = frameAt(40);
    writeResults(frame.get(), {.inferred = true, .objects = {{.kind = {"m", "cat", 3, 0.5f}}}},
                 {0, 0, 64, 48});
    Json line = lineFor(std::move(frame));
    EXPECT_EQ(line["frame"], 1);
    EXPECT_EQ(line["inferred"], true);
    EXPECT_EQ(line["objects"][0]["label"], "cat");
    EXPECT_EQ(toString(CapsPtr(gst_pad_get_current_caps(harness()->sinkpad)).get()),
              "application/x-ndjson");
}

TEST_F(TensorJson, CountsOnAcrossASeekInStreamTime)
{
    lineFor(frameAt(0));
    GstSegment segment;
    gst_segment_init(&segment, GST_FORMAT_TIME);
    segment.start = 1000;
    segment.time = 5000;
    gst_harness_push_event(harness(), gst_event_new_flush_start());
    gst_harness_push_event(harness(), gst_event_new_flush_stop(TRUE));
    gst_harness_push_event(harness(), gst_event_new_segment(&segment));
    Json line = lineFor(frameAt(1001));
    EXPECT_EQ(line["frame"], 1);
    EXPECT_EQ(line["pts"], 5001);
}

TEST_F(TensorJson, FollowsSizeAndRotationInAnyMemory)
{
    lineFor(frameAt(0));
    gst_harness_set_src_caps_str(harness(),
                                 "video/x-raw(memory:DMABuf),format=DMA_DRM,width=32,height=16");
    gst_harness_push_event(harness(), rotationTag("rotate-90").release());
    Json line = lineFor(frameAt(1));
    EXPECT_EQ(line["width"], 32);
    EXPECT_EQ(line["orientation"], "rotate-90");
}

TEST_F(TensorJson, DatesALiveFrameByItsAge)
{
    gst_harness_set_live(harness(), TRUE);
    gst_harness_set_time(harness(), 3600 * GST_SECOND);
    const std::string text = lineFor(frameAt(0))["time"];
    const Handle<GDateTime, g_date_time_unref> time(
        g_date_time_new_from_iso8601(text.c_str(), nullptr));
    ASSERT_TRUE(time) << text;
    EXPECT_NEAR(g_get_real_time() / 1e6 - g_date_time_to_unix(time.get()), 3600, 60);
}

TEST_F(TensorJson, PrefersTheCamerasOwnTime)
{
    gst_harness_set_live(harness(), TRUE);
    BufferPtr frame = frameAt(0);
    const CapsPtr ntp(gst_caps_new_empty_simple("timestamp/x-ntp"));
    gst_buffer_add_reference_timestamp_meta(frame.get(), ntp.get(),
                                            3'913'056'000 * GST_SECOND + 250 * GST_MSECOND,
                                            GST_CLOCK_TIME_NONE);
    EXPECT_EQ(lineFor(std::move(frame))["time"], "2024-01-01T00:00:00.250000Z");
}

TEST_F(TensorJson, TakesAnyLayoutAndOffersNoPool)
{
    const CapsPtr caps(gst_pad_get_current_caps(harness()->srcpad));
    const QueryPtr query(gst_query_new_allocation(caps.get(), TRUE));
    ASSERT_TRUE(gst_pad_peer_query(harness()->srcpad, query.get()));
    EXPECT_TRUE(gst_query_find_allocation_meta(query.get(), GST_VIDEO_META_API_TYPE, nullptr));
    EXPECT_TRUE(gst_query_find_allocation_meta(query.get(), GST_VIDEO_CROP_META_API_TYPE, nullptr));
    EXPECT_EQ(gst_query_get_n_allocation_pools(query.get()), 0u);
}

TEST_F(TensorJson, FollowsACropThatCameAfterTheResults)
{
    BufferPtr frame = frameAt(0);
    writeResults(frame.get(), {.objects = {{.box = {0, 0, 9, 9}}, {.box = {10, 30, 20, 60}}}},
                 {0, 0, 100, 100});
    gst_buffer_add_video_meta(frame.get(), GST_VIDEO_FRAME_FLAG_NONE, GST_VIDEO_FORMAT_I420, 100,
                              100);
    GstVideoCropMeta *crop = gst_buffer_add_video_crop_meta(frame.get());
    *crop = {crop->meta, 20, 10, 64, 48};
    const Json objects = lineFor(std::move(frame))["objects"];
    ASSERT_EQ(objects.size(), 1);
    EXPECT_EQ(Json({objects[0]["x"], objects[0]["y"], objects[0]["w"], objects[0]["h"]}),
              "[0, 20, 10, 28]"_json);
}

} // namespace
} // namespace onnxinfer::gst
