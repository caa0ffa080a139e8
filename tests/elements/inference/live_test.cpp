// Live sources: bounded delay, latency, QoS, and swapping the model on the run.
#include "tests/elements/inference/pipeline.h"

#include <gst/video/video.h>
#include <nlohmann/json.hpp>

#include <set>
#include <thread>

namespace onnxinfer::gst {
namespace {

using namespace ::testing;
using namespace std::chrono_literals;

class Live : public Test {
protected:
    static constexpr int kRed = 0;
    static constexpr int kGreen = 1;
    static constexpr const char *kLiveAppSrc = "appsrc name=in is-live=true format=time";

    static std::string line(const std::string &source, const std::string &settings)
    {
        return fmt::format("{} ! {} ! onnxinfer name=infer model={} ! tensordecode ! {}", source,
                           kConvert, settings, kJsonSink);
    }

    static std::string camera(int frames, std::string_view colour = "red")
    {
        return fmt::format("videotestsrc name=door is-live=true num-buffers={} pattern={} ! "
                           "video/x-raw,format=RGB,width=8,height=8,framerate=100/1",
                           frames, colour);
    }

    static void play(const Pipeline &pipeline)
    {
        pipeline.setCaps(rgbCaps(8, 8));
        pipeline.setState(GST_STATE_PLAYING);
    }

    static Json next(const Pipeline &pipeline, int channel, GstClockTime pts = GST_CLOCK_TIME_NONE)
    {
        pipeline.push(solidFrame(8, 8, channel, pts));
        return pipeline.pullLine();
    }

    static GstClockTime latencyOf(const Pipeline &pipeline)
    {
        const QueryPtr query(gst_query_new_latency());
        GstClockTime least = GST_CLOCK_TIME_NONE;
        if (gst_element_query(pipeline.element("infer"), query.get()))
            gst_query_parse_latency(query.get(), nullptr, &least, nullptr);
        return least;
    }

    Models models;
};

TEST_F(Live, AFrameLeavesWithoutAResultThatDoesNotCome)
{
    Pipeline pipeline(line(kLiveAppSrc, models.stuckOnRed() + " max-latency-ms=20"));
    play(pipeline);
    for (int frame = 0; frame < 5; ++frame) {
        const Json result = next(pipeline, kRed);
        EXPECT_EQ(result["inferred"], false);
        EXPECT_FALSE(result.contains("classes"));
    }
    pipeline.finish();
    EXPECT_THAT(pipeline.errors, IsEmpty());
    EXPECT_THAT(pipeline.stats("infer"),
                IsSupersetOf({Pair("inferred", 0), Pair("skipped", 5), Pair("late", 5)}));
}

TEST_F(Live, ConvertsOnlyTheFramesThatItChooses)
{
    Pipeline pipeline(line(camera(20, "green"), models.colours() + " max-latency-ms=60000"));
    size_t bytes = 0;
    pipeline.probe("infer", "sink", GST_PAD_PROBE_TYPE_BUFFER, [&](GstPadProbeInfo *info) {
        bytes += gst_buffer_get_size(GST_PAD_PROBE_INFO_BUFFER(info));
    });
    const Json lines = pipeline.run();
    ASSERT_EQ(lines.size(), 20);
    EXPECT_EQ(bytes, 0);
    EXPECT_EQ(lines.back()["classes"][0]["class_id"], kGreen);
}

TEST_F(Live, AModelSlowerThanTheBudgetGetsOneWarningAndLosesNoFrame)
{
    // So slow that a run outlasts any wait for the scheduler on a busy machine.
    Pipeline pipeline(line(camera(-1), models.slow(600) + " max-latency-ms=2"));
    pipeline.setState(GST_STATE_PLAYING);
    GstClockTime last = pipeline.pullLine()["pts"];
    for (int toGo = 20; toGo > 0; toGo -= pipeline.hasWarned() ? 1 : 0) {
        const Json result = pipeline.pullLine();
        ASSERT_EQ(result["pts"], last += 10 * GST_MSECOND);
        ASSERT_EQ(result["inferred"], false);
        ASSERT_LT(result["frame"], 6000) << "no warning comes";
    }
    EXPECT_THAT(pipeline.warnings, ElementsAre(test::mentions("slow.onnx", "max-latency-ms=2")));
}

TEST_F(Live, ATrackThatHadNoTimeStaysDue)
{
    Pipeline pipeline(fmt::format(
        "{} ! tensortrack max-lost-ms=600000 ! {} region=objects inference-interval=100000 ! "
        "onnxinfer model={} max-latency-ms=400 ! tensordecode ! {}",
        kLiveAppSrc, kConvert, models.slow(), kJsonSink));
    play(pipeline);
    // The first object shows how long a crop takes.
    size_t classified = 0;
    const auto pass = [&](int objects) {
        BufferPtr frame = solidFrame(8, 8, kRed, GST_CLOCK_TIME_NONE);
        for (int i = 0; i < objects; ++i)
            gst_buffer_add_video_region_of_interest_meta(frame.get(), "thing", 0, 0, 8, 8);
        pipeline.push(std::move(frame));
        const Json line = pipeline.pullLine();
        require(line["frame"] < 200, "no more results come");
        const size_t before = std::exchange(
            classified, std::ranges::count_if(line["objects"], [](const Json &object) {
                return object.contains("classes");
            }));
        return classified > before;
    };
    for (const int objects : {1, 400, 400}) {
        while (!pass(objects))
            std::this_thread::sleep_for(100ms);
    }
    EXPECT_GT(classified, 2);
}

TEST_F(Live, TheObjectsOfACrowdTakeTurnsAndGetTheirOwnResults)
{
    Pipeline pipeline(fmt::format("{} ! {} region=objects ! onnxinfer name=infer model={} "
                                  "max-latency-ms=400 ! tensordecode ! {}",
                                  kLiveAppSrc, kConvert, models.slow(), kJsonSink));
    play(pipeline);
    // Those that get a class, of objects that lie in turn in a red and in a green half.
    const auto classified = [&](int objects) {
        BufferPtr frame(gst_buffer_append(solidFrame(8, 4, kRed, GST_CLOCK_TIME_NONE).release(),
                                          solidFrame(8, 4, kGreen).release()));
        for (int i = 0; i < objects; ++i)
            gst_buffer_add_video_region_of_interest_meta(frame.get(), "thing", 0, i % 2 * 4, 8, 4);
        pipeline.push(std::move(frame));
        const Json result = pipeline.pullLine();
        require(result["frame"] < 200, "no results come");
        std::set<int> ids;
        for (const Json &object : result["objects"]) {
            if (!object.contains("classes"))
                continue;
            EXPECT_EQ(object["classes"][0]["class_id"], object["y"] == 0 ? kRed : kGreen);
            ids.insert(object["id"].get<int>());
        }
        return ids;
    };
    while (classified(1).empty())
        std::this_thread::sleep_for(100ms);

    constexpr int kCrowd = 1000;
    std::vector<std::set<int>> turns;
    while (turns.size() < 2 || !pipeline.hasWarned("take turns")) {
        if (std::set<int> ids = classified(kCrowd); !ids.empty())
            turns.push_back(std::move(ids));
        else
            std::this_thread::sleep_for(100ms);
    }
    EXPECT_NE(*turns[0].begin(), *turns[1].begin());
    // Turns go by place, and objects that follow each other in the list lie in different halves.
    for (const int id : turns[1])
        EXPECT_FALSE(turns[1].contains(id + 1)) << id;
    size_t leftOut = 0;
    for (const std::set<int> &ids : turns)
        leftOut += kCrowd - ids.size();
    EXPECT_EQ(pipeline.stats("infer").at("late-crops"), leftOut);
    pipeline.finish();
    EXPECT_THAT(pipeline.warnings, Contains(test::mentions("take turns")).Times(1));
}

TEST_F(Live, ASourceThatOutrunsTheModelIsNamedOnce)
{
    const std::string source = "videotestsrc name=door is-live=true ! "
                               "video/x-raw,width=8,height=8,framerate=1000/1 ! queue";
    Pipeline pipeline(line(source, models.slow(250)));
    pipeline.setState(GST_STATE_PLAYING);
    for (int toGo = 10; toGo > 0; toGo -= pipeline.hasWarned() ? 1 : 0) {
        const Json result = pipeline.pullLine();
        ASSERT_EQ(result["inferred"], true);
        ASSERT_LT(result["frame"], 2000) << "no warning comes";
    }
    EXPECT_THAT(pipeline.warnings,
                ElementsAre(test::mentions("'door'", "slow.onnx", "max-latency-ms")));
}

TEST_F(Live, ReportsItsBudgetAsLatency)
{
    Pipeline pipeline(line(std::string(kLiveAppSrc) + " min-latency=7000000",
                           models.colours() + " max-latency-ms=500"));
    play(pipeline);
    next(pipeline, kRed);
    EXPECT_EQ(latencyOf(pipeline), 507 * GST_MSECOND);
    pipeline.set("infer", "max-latency-ms", "900");
    for (int frame = 0; latencyOf(pipeline) != 907 * GST_MSECOND; ++frame) {
        ASSERT_LT(frame, 10'000);
        next(pipeline, kRed);
        std::this_thread::sleep_for(1ms);
    }
}

TEST_F(Live, WithoutABudgetReportsWhatItMeasures)
{
    Pipeline pipeline(line(kLiveAppSrc, models.slow()));
    play(pipeline);
    next(pipeline, kRed);
    const double measured = pipeline.stats("infer").at("latency-max-ms");
    EXPECT_GT(measured, 0);
    EXPECT_GE(double(latencyOf(pipeline)) / GST_MSECOND, measured);
}

TEST_F(Live, TheLatencyFallsAgainWithAQuickerModel)
{
    Pipeline pipeline(line(kLiveAppSrc, models.slow()));
    play(pipeline);
    next(pipeline, kRed);
    const GstClockTime slow = latencyOf(pipeline);
    pipeline.set("infer", "model", models.colours());
    for (int frame = 0; latencyOf(pipeline) >= slow; ++frame) {
        ASSERT_LT(frame, 100'000);
        next(pipeline, kRed);
    }
}

TEST_F(Live, ARefusedSwapTakesBackAllThatCameWithIt)
{
    Pipeline pipeline(line("appsrc name=in format=time", models.colours()));
    play(pipeline);
    next(pipeline, kRed);
    pipeline.set("infer", "modelinfo", models.file("bad.ini", "[onnxinfer]\nthreads=many"));
    pipeline.set("infer", "batch-size", "4");
    next(pipeline, kRed);
    ASSERT_TRUE(pipeline.hasWarned("bad.ini"));
    int batchSize = 0;
    g_object_get(pipeline.element("infer"), "batch-size", &batchSize, nullptr);
    EXPECT_EQ(batchSize, 1);
    pipeline.set("infer", "model", models.quarters());
    EXPECT_THAT(next(pipeline, kRed)["objects"], Not(IsEmpty()));
}

TEST_F(Live, SkipsWhatTheSinkSaysIsTooLate)
{
    for (const int budget : {60'000, 0}) {
        Pipeline pipeline(line("appsrc name=in format=time",
                               fmt::format("{} max-latency-ms={}", models.colours(), budget)));
        play(pipeline);
        next(pipeline, kRed, 0);
        const ObjectPtr<GstPad> pad(gst_element_get_static_pad(pipeline.element("infer"), "src"));
        gst_pad_send_event(pad.get(), gst_event_new_qos(GST_QOS_TYPE_UNDERFLOW, 2, GST_SECOND, 0));
        EXPECT_EQ(next(pipeline, kRed, GST_SECOND / 2)["inferred"], budget == 0);
        EXPECT_EQ(next(pipeline, kRed, 5 * GST_SECOND)["inferred"], true);
    }
}

TEST_F(Live, FramesGoOnWhileTheNextModelWarms)
{
    Pipeline pipeline(line(kLiveAppSrc, models.colours()));
    play(pipeline);
    next(pipeline, kRed);
    // Its trial on this red frame outlasts the test.
    pipeline.set("infer", "model", models.stuckOnRed());
    for (int frame = 0; frame < 20; ++frame)
        EXPECT_EQ(next(pipeline, kRed)["classes"][0]["model"], "colours");
    pipeline.set("infer", "model", models.quarters());
    for (int frame = 0; next(pipeline, kRed)["objects"].empty(); ++frame) {
        ASSERT_LT(frame, 10'000);
        std::this_thread::sleep_for(1ms);
    }
    pipeline.finish();
    EXPECT_THAT(pipeline.errors, IsEmpty());
    EXPECT_THAT(pipeline.warnings, IsEmpty());
}

TEST_F(Live, AModelOnItsWayRunsAfterARestart)
{
    Pipeline pipeline(line(kLiveAppSrc, models.colours()));
    play(pipeline);
    next(pipeline, kRed);
    pipeline.set("infer", "model", models.stuckOnRed());
    next(pipeline, kRed);
    pipeline.setState(GST_STATE_READY);
    play(pipeline);
    EXPECT_EQ(next(pipeline, kGreen)["classes"][0]["model"], "stuck");
}

class LiveSwaps : public Live, public WithParamInterface<int> {};

INSTANTIATE_TEST_SUITE_P(MemoryQuota, LiveSwaps, Values(0, 60'000));

TEST_P(LiveSwaps, FiftyLoseNoFrame)
{
    const std::array<std::pair<std::string, std::string>, 3> turns{
        {{"wide", models.colours(48, 16, "wide")},
         {"quarters", models.quarters()},
         {"colours", models.colours()}}};
    const std::string bad = models.file("bad.onnx", "no model");
    Pipeline pipeline(line(camera(-1, "green"),
                           fmt::format("{} max-latency-ms={}", turns[2].second, GetParam())));
    pipeline.setState(GST_STATE_PLAYING);
    GstClockTime last = pipeline.pullLine()["pts"];
    const auto nextModel = [&]() -> std::string {
        Json result = pipeline.pullLine();
        EXPECT_EQ(result["pts"], last += 10 * GST_MSECOND);
        require(result["frame"] < 10'000, "the swaps take too long");
        if (result["inferred"] == false)
            return GetParam() > 0 ? "" : "skipped";
        if (!result["objects"].empty())
            return result["objects"][0]["model"];
        EXPECT_EQ(result["classes"][0]["class_id"], kGreen);
        return result["classes"][0]["model"];
    };

    std::string current = "colours";
    for (size_t swap = 0; swap < 50; ++swap) {
        const auto &[name, file] = turns[swap % turns.size()];
        pipeline.set("infer", "model", file);
        for (std::string model; (model = nextModel()) != name;)
            ASSERT_THAT(model, AnyOf(current, ""));
        current = name;
    }
    pipeline.set("infer", "model", bad);
    for (int toGo = 5; toGo > 0; toGo -= pipeline.hasWarned("bad.onnx") ? 1 : 0)
        ASSERT_THAT(nextModel(), AnyOf(current, ""));
    EXPECT_THAT(pipeline.errors, IsEmpty());
}

} // namespace
} // namespace onnxinfer::gst
