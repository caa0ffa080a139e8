#include "engine/base/file.h"
#include "tests/elements/output/support.h"
#include "tests/support/files.h"

#include <nlohmann/json.hpp>

#include <sstream>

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
    ensureResults(frame.get()) = {.inferred = true, .objects = {{.kind = {"m", "cat", 3, 0.5f}}}};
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

/// An endless source of one frame a second, played in ranges into a real filesink. The parameter
/// is what stands before the sink.
class TensorJsonToFile : public TestWithParam<const char *> {
protected:
    ~TensorJsonToFile() override { setState(GST_STATE_NULL); }

    void setState(GstState state) const
    {
        gst_element_set_state(pipeline_.get(), state);
        settle();
    }

    /// To the frames from `first` up to but not including `end`.
    void seek(int first, int end, GstSeekFlags flags = GST_SEEK_FLAG_FLUSH) const
    {
        EXPECT_TRUE(gst_element_seek(pipeline_.get(), 1, GST_FORMAT_TIME, flags, GST_SEEK_TYPE_SET,
                                     first * GST_SECOND, GST_SEEK_TYPE_SET, end * GST_SECOND - 1));
        settle();
    }

    void await(GstMessageType type) const
    {
        const ObjectPtr<GstBus> bus(gst_element_get_bus(pipeline_.get()));
        EXPECT_TRUE(MessagePtr(gst_bus_timed_pop_filtered(bus.get(), kPatience, type)));
    }

    /// Stops, checks the lines' numbers, and returns their times in seconds.
    std::vector<int> finish() const
    {
        setState(GST_STATE_NULL);
        std::vector<int> seconds;
        std::istringstream lines(readFile(file_, "output", size_t{1} << 30));
        for (std::string text; std::getline(lines, text);) {
            Json line = Json::parse(text);
            EXPECT_EQ(line["frame"], seconds.size());
            seconds.push_back(int(line["pts"].get<uint64_t>() / GST_SECOND));
        }
        return seconds;
    }

private:
    static constexpr GstClockTime kPatience = 20 * GST_SECOND;

    void settle() const
    {
        EXPECT_EQ(gst_element_get_state(pipeline_.get(), nullptr, nullptr, kPatience),
                  GST_STATE_CHANGE_SUCCESS);
    }

    test::ScratchFolder folder_;
    std::filesystem::path file_ = folder_.path() / "results.jsonl";
    ObjectPtr<GstElement> pipeline_{
        gst_parse_launch(fmt::format("videotestsrc ! video/x-raw,width=16,height=16,framerate=1/1 "
                                     "! tensorjson ! {} filesink location=\"{}\"",
                                     GetParam(), file_.string())
                             .c_str(),
                         nullptr)};
};

TEST_P(TensorJsonToFile, ASeekBeforePlayingLeavesNoTraceInAnyRun)
{
    for (int run = 0; run < 100; ++run) {
        setState(GST_STATE_PAUSED);
        seek(5, 8);
        setState(GST_STATE_PLAYING);
        await(GST_MESSAGE_EOS);
        ASSERT_THAT(finish(), ElementsAre(5, 6, 7));
    }
}

TEST_P(TensorJsonToFile, ASeekWhilePlayingKeepsEarlierLines)
{
    setState(GST_STATE_PAUSED);
    seek(0, 3, GstSeekFlags(GST_SEEK_FLAG_FLUSH | GST_SEEK_FLAG_SEGMENT));
    setState(GST_STATE_PLAYING);
    await(GST_MESSAGE_SEGMENT_DONE);
    seek(7, 9);
    await(GST_MESSAGE_EOS);
    EXPECT_THAT(finish(), ElementsAre(0, 1, 2, 7, 8));
}

TEST_P(TensorJsonToFile, ASeekAfterTheEndAppendsOrBeginsAnew)
{
    setState(GST_STATE_PAUSED);
    seek(0, 2);
    setState(GST_STATE_PLAYING);
    await(GST_MESSAGE_EOS);
    seek(7, 9);
    await(GST_MESSAGE_EOS);
    const bool direct = std::string_view(GetParam()).empty();
    EXPECT_EQ(finish(), (direct ? std::vector{0, 1, 7, 8} : std::vector{7, 8}));
}

TEST_P(TensorJsonToFile, ASeekWhilePausedKeepsEarlierLines)
{
    constexpr int far = 100'000'000;
    setState(GST_STATE_PLAYING);
    setState(GST_STATE_PAUSED);
    seek(far, far + 2);
    setState(GST_STATE_PLAYING);
    await(GST_MESSAGE_EOS);
    const std::vector<int> seconds = finish();
    ASSERT_THAT(seconds, SizeIs(Ge(2)));
    for (int i = 0; i < std::ssize(seconds) - 2; ++i)
        ASSERT_EQ(seconds[i], i);
    EXPECT_EQ(seconds.back(), far + 1);
}

INSTANTIATE_TEST_SUITE_P(Directly, TensorJsonToFile, Values(""));
INSTANTIATE_TEST_SUITE_P(ThroughAQueue, TensorJsonToFile, Values("queue !"));

} // namespace
} // namespace onnxinfer::gst
