// Order, flushing, renegotiation and state changes.
#include "tests/elements/inference/pipeline.h"

#include <nlohmann/json.hpp>

#include <latch>
#include <thread>

namespace onnxinfer::gst {
namespace {

using namespace ::testing;

constexpr GstClockTime kFrame = 100 * GST_MSECOND;
constexpr const char *kTopClass = "/classes/0/class_id";

/// The parameter stands between any two elements.
class Stream : public TestWithParam<const char *> {
protected:
    std::string line(const std::string &source, const std::string &model,
                     const std::string &sink = kJsonSink) const
    {
        return fmt::format("{1}{0}{2}{0}onnxinfer name=infer model={3}{0}tensordecode name=decode"
                           "{0}{4}",
                           GetParam(), source, kConvert, model, sink);
    }

    static void seek(const Pipeline &pipeline, GstClockTime time)
    {
        ASSERT_TRUE(
            gst_element_seek_simple(pipeline.get(), GST_FORMAT_TIME, GST_SEEK_FLAG_FLUSH, time));
    }

    const std::string kAppSrc = "appsrc name=in format=time";
    Models models;
};

INSTANTIATE_TEST_SUITE_P(Links, Stream, Values(" ! ", " ! queue ! "),
                         [](const auto &info) { return info.index == 0 ? "Direct" : "Queued"; });

TEST_P(Stream, KeepsBuffersAndEventsInOrderUpToTheEnd)
{
    Pipeline pipeline(line(testVideo(40), models.colours()));
    pipeline.probe("convert", "sink", GST_PAD_PROBE_TYPE_BUFFER, [&](GstPadProbeInfo *) {
        const ObjectPtr<GstPad> pad(
            gst_element_get_static_pad(pipeline.element("convert"), "sink"));
        gst_pad_send_event(pad.get(), gst_event_new_custom(GST_EVENT_CUSTOM_DOWNSTREAM,
                                                           gst_structure_new_empty("mark")));
    });
    std::string seen;
    pipeline.probe("decode", "src", GST_PAD_PROBE_TYPE_DATA_DOWNSTREAM, [&](GstPadProbeInfo *info) {
        if ((info->type & GST_PAD_PROBE_TYPE_BUFFER) != 0)
            seen += 'b';
        else if (gst_event_has_name(GST_PAD_PROBE_INFO_EVENT(info), "mark"))
            seen += 'e';
    });

    const Json lines = pipeline.run();
    ASSERT_EQ(lines.size(), 40);
    std::string expected;
    for (int i = 0; i < 40; ++i) {
        EXPECT_EQ(lines[i]["pts"], i * kFrame);
        expected += "eb";
    }
    EXPECT_EQ(seen, expected);
}

TEST_P(Stream, FollowsTheFrameSize)
{
    Pipeline pipeline(line(kAppSrc, models.quarters()));
    pipeline.setState(GST_STATE_PLAYING);
    for (const int width : {64, 200, 200, 16, 64}) {
        pipeline.setCaps(rgbCaps(width, width / 2));
        pipeline.push(solidFrame(width, width / 2, 0));
    }
    const Json lines = pipeline.finish();
    EXPECT_EQ(column(lines, "/width"), "[64, 200, 200, 16, 64]"_json);
    EXPECT_EQ(column(lines, "/objects/1/x"), "[32, 100, 100, 8, 32]"_json);
    EXPECT_EQ(column(lines, "/objects/1/h"), "[16, 50, 50, 4, 16]"_json);
}

TEST_P(Stream, ReplansAModelOfFreeSize)
{
    Pipeline pipeline(line(kAppSrc, models.colours(kFreeAxis, kFreeAxis)));
    std::vector<size_t> sizes;
    pipeline.probe("convert", "src", GST_PAD_PROBE_TYPE_BUFFER, [&](GstPadProbeInfo *info) {
        sizes.push_back(gst_buffer_get_size(GST_PAD_PROBE_INFO_BUFFER(info)) / 12);
    });
    pipeline.setState(GST_STATE_PLAYING);
    for (int channel = 0; const int width : {32, 100, 8}) {
        pipeline.setCaps(rgbCaps(width, 40));
        pipeline.push(solidFrame(width, 40, channel++));
    }
    EXPECT_EQ(column(pipeline.finish(), kTopClass), "[0, 1, 2]"_json);
    EXPECT_THAT(sizes, ElementsAre(32 * 64, 128 * 64, 32 * 64));
}

TEST_P(Stream, SeeksWhilePlayingPausedOrEnded)
{
    Pipeline pipeline(line(testVideo(-1), models.colours(), kJsonSink + " max-buffers=1"));
    ASSERT_TRUE(pipeline.setState(GST_STATE_PLAYING));
    for (int round = 0; round < 30; ++round) {
        const GstClockTime target = round * 37 % 50 * kFrame;
        if (round % 3 == 0)
            gst_element_set_state(pipeline.get(), GST_STATE_PAUSED);
        seek(pipeline, target);
        ASSERT_TRUE(pipeline.setState(GST_STATE_PLAYING));
        for (int i = 0; i < round % 4; ++i)
            ASSERT_EQ(pipeline.pullLine()["pts"], target + i * kFrame) << round;
    }
    for (int round = 0; round < 2; ++round) {
        ASSERT_TRUE(gst_element_seek(pipeline.get(), 1, GST_FORMAT_TIME, GST_SEEK_FLAG_FLUSH,
                                     GST_SEEK_TYPE_SET, 0, GST_SEEK_TYPE_SET, 3 * kFrame));
        int lines = 0;
        while (pipeline.pull())
            ++lines;
        EXPECT_THAT(lines, AnyOf(3, 4)); // The frame at the stop is the source's choice.
    }
}

TEST_P(Stream, SurvivesAHundredCycles)
{
    // No caps filter: stopped while starting, it sometimes makes the source post an error.
    Pipeline pipeline(
        line("videotestsrc", models.quarters(), "tensoroverlay ! " + kJsonSink + " max-buffers=1"));
    for (int cycle = 0; cycle < 100; ++cycle) {
        gst_element_set_state(pipeline.get(), GST_STATE_PLAYING);
        // Every other cycle stops while it is still starting.
        if (cycle % 2 == 0)
            ASSERT_EQ(pipeline.pullLine()["objects"].size(), 2);
        else
            g_usleep(cycle * 20);
        const MessagePtr error(
            gst_bus_pop_filtered(GST_ELEMENT_BUS(pipeline.get()), GST_MESSAGE_ERROR));
        ASSERT_FALSE(error)
            << StringPtr(gst_structure_to_string(gst_message_get_structure(error.get()))).get();
        ASSERT_TRUE(pipeline.setState(cycle % 5 == 4 ? GST_STATE_READY : GST_STATE_NULL));
    }
}

TEST_P(Stream, StopsAnEndlessSourceWhenDownstreamHasHadEnough)
{
    Pipeline pipeline(line(testVideo(-1), models.colours(), "identity eos-after=5 ! " + kJsonSink));
    // The identity refuses only the fifth, and a queue may have one more on its way by then.
    EXPECT_THAT(pipeline.run().size(), AllOf(Ge(4), Le(8)));
    EXPECT_THAT(pipeline.errors, IsEmpty());
}

TEST_P(Stream, ReportsAFlowErrorEvenAfterTheLastFrame)
{
    for (const int frames : {1, -1}) {
        Pipeline pipeline(line(testVideo(frames), models.colours(), "identity"));
        pipeline.run();
        EXPECT_THAT(pipeline.errors, Not(IsEmpty())) << frames;
    }
}

TEST_P(Stream, SwapsTheModelWithoutLosingAFrame)
{
    Pipeline pipeline(line(kAppSrc, models.colours(32, 32, "small")));
    pipeline.setCaps(rgbCaps(40, 20));
    pipeline.setState(GST_STATE_PLAYING);
    const auto next = [&](int channel) {
        pipeline.push(solidFrame(40, 20, channel));
        return pipeline.pullLine();
    };
    EXPECT_EQ(next(0)["classes"][0]["model"], "small");

    std::vector<size_t> sizes;
    pipeline.probe("convert", "src", GST_PAD_PROBE_TYPE_BUFFER, [&](GstPadProbeInfo *info) {
        sizes.push_back(gst_buffer_get_size(GST_PAD_PROBE_INFO_BUFFER(info)) / 12);
    });
    pipeline.set("infer", "model", models.colours(48, 16, "wide"));
    for (const int channel : {1, 2}) {
        const Json best = next(channel)["classes"][0];
        EXPECT_EQ(best["model"], "wide");
        EXPECT_EQ(best["class_id"], channel);
    }
    // The first was rebuilt from its frame, and upstream had followed by the second.
    EXPECT_THAT(sizes, ElementsAre(32 * 32, 48 * 16));

    pipeline.set("infer", "model", models.file("bad.onnx", ""));
    EXPECT_EQ(next(0)["classes"][0]["model"], "wide");
    char *kept = nullptr;
    g_object_get(pipeline.element("infer"), "model", &kept, nullptr);
    EXPECT_THAT(StringPtr(kept).get(), EndsWith("wide.onnx"));
    pipeline.set("infer", "model", models.quarters());
    EXPECT_EQ(next(0)["objects"][1]["x"], 20);
    pipeline.finish();
    EXPECT_THAT(pipeline.errors, IsEmpty());
    EXPECT_THAT(pipeline.warnings, ElementsAre(test::mentions("keeping", "wide", "bad.onnx")));
}

TEST_P(Stream, OutlivesSettingsThatDoNotFit)
{
    Pipeline pipeline(line(kAppSrc, models.quarters()));
    pipeline.setCaps(rgbCaps(8, 8));
    pipeline.setState(GST_STATE_PLAYING);
    const auto after = [&](const char *element, const char *property, const std::string &value) {
        pipeline.set(element, property, value);
        pipeline.push(solidFrame(8, 8, 1));
        return pipeline.pullLine();
    };
    const std::string two = models.file("two.txt", "up\ndown");
    const std::string three = models.file("three.txt", "red\ngreen\nblue");
    EXPECT_EQ(after("decode", "labels-file", two)["objects"][0]["label"], "up");
    EXPECT_EQ(after("convert", "mean", "oops")["objects"][0]["label"], "up");
    EXPECT_EQ(after("decode", "labels-file", "/nowhere")["objects"][0]["label"], "up");
    // The labels before their model, and then a model before its labels.
    EXPECT_EQ(after("decode", "labels-file", three)["objects"][0]["label"], "up");
    EXPECT_EQ(after("infer", "model", models.colours())["classes"][0]["label"], "green");
    EXPECT_EQ(after("infer", "model", models.quarters())["inferred"], false);
    EXPECT_EQ(after("decode", "labels-file", two)["objects"][0]["label"], "up");
    pipeline.finish();
    EXPECT_THAT(pipeline.errors, IsEmpty());
    EXPECT_THAT(pipeline.warnings, ElementsAre(HasSubstr("oops"), HasSubstr("/nowhere"),
                                               test::mentions("keeping", "three.txt"),
                                               test::mentions("without results", "three.txt")));
}

TEST_P(Stream, SwapsToAFreeSizeThatTheOldTensorsDoNotSuit)
{
    Pipeline pipeline(line(kAppSrc, models.colours(7, 7)));
    pipeline.setCaps(rgbCaps(8, 8));
    pipeline.setState(GST_STATE_PLAYING);
    pipeline.push(solidFrame(8, 8, 0));
    pipeline.pullLine();
    pipeline.set("infer", "model", models.coloursOfEvenSize());
    pipeline.push(solidFrame(8, 8, 0));
    EXPECT_EQ(pipeline.pullLine()["classes"][0]["model"], "even");
}

TEST(Flush, MayRaceAStateChange)
{
    const Models models;
    const Pipeline pipeline("onnxinfer name=infer model=" + models.colours() +
                            " ! fakesink async=false");
    GstElement *infer = pipeline.element("infer");
    const std::jthread flusher([pad = GST_PAD(infer->sinkpads->data)](const std::stop_token &stop) {
        while (!stop.stop_requested()) {
            gst_pad_send_event(pad, gst_event_new_flush_start());
            gst_pad_send_event(pad, gst_event_new_flush_stop(FALSE));
            std::this_thread::yield();
        }
    });
    for (int cycle = 0; cycle < 500; ++cycle) {
        ASSERT_EQ(gst_element_set_state(infer, GST_STATE_PAUSED), GST_STATE_CHANGE_SUCCESS);
        ASSERT_EQ(gst_element_set_state(infer, GST_STATE_READY), GST_STATE_CHANGE_SUCCESS);
    }
    gst_element_set_state(infer, GST_STATE_NULL);
}

TEST(Flush, DropsWorkInFlightButNotStickyEvents)
{
    const Models models;
    const HarnessPtr harness(gst_harness_new_parse(
        ("onnxinfer threads=1 model=" + models.echo({{DataType::UInt8, {1}}})).c_str()));
    gst_harness_set_src_caps_str(harness.get(), "application/x-tensors");
    const auto push = [&](uint8_t value) {
        return gst_harness_push(harness.get(), gst_buffer_new_memdup(&value, 1));
    };

    // The first result gets stuck downstream, with a tag and a buffer behind it.
    std::latch stuck(1);
    const gulong block = gst_pad_add_probe(
        harness->sinkpad, GstPadProbeType(GST_PAD_PROBE_TYPE_BLOCK | GST_PAD_PROBE_TYPE_BUFFER),
        [](GstPad *, GstPadProbeInfo *, void *latch) {
            static_cast<std::latch *>(latch)->count_down();
            return GST_PAD_PROBE_OK;
        },
        &stuck, nullptr);
    EXPECT_EQ(push(1), GST_FLOW_OK);
    stuck.wait();
    gst_harness_push_event(harness.get(),
                           gst_event_new_tag(gst_tag_list_new(GST_TAG_TITLE, "kept", nullptr)));
    EXPECT_EQ(push(2), GST_FLOW_OK);
    std::jthread blocked([&] { EXPECT_EQ(push(3), GST_FLOW_FLUSHING); });

    gst_harness_push_event(harness.get(), gst_event_new_flush_start());
    blocked.join();
    gst_pad_remove_probe(harness->sinkpad, block);
    gst_harness_push_event(harness.get(), gst_event_new_flush_stop(TRUE));
    GstSegment segment;
    gst_segment_init(&segment, GST_FORMAT_TIME);
    gst_harness_push_event(harness.get(), gst_event_new_segment(&segment));

    EXPECT_EQ(push(4), GST_FLOW_OK);
    EXPECT_THAT(valuesOf<uint8_t>(BufferPtr(gst_harness_pull(harness.get())).get()),
                ElementsAre(4));
    EXPECT_TRUE(EventPtr(gst_pad_get_sticky_event(harness->sinkpad, GST_EVENT_TAG, 0)));
}

TEST(StoppedElement, RefusesSerializedQueries)
{
    for (const char *name : {"tensorconvert", "onnxinfer", "tensordecode"}) {
        const ObjectPtr<GstElement> element(
            GST_ELEMENT(gst_object_ref_sink(gst_element_factory_make(name, nullptr))));
        const CapsPtr caps(gst_caps_from_string(rgbCaps(4, 4).c_str()));
        const QueryPtr query(gst_query_new_allocation(caps.get(), TRUE));
        EXPECT_FALSE(gst_pad_query(GST_PAD(element->sinkpads->data), query.get())) << name;
    }
}

TEST(Drain, WaitsForWorkInFlight)
{
    const Models models;
    const HarnessPtr harness(gst_harness_new_parse(
        fmt::format("{} ! onnxinfer model={}", kConvert, models.colours(512, 512)).c_str()));
    gst_harness_set_src_caps_str(harness.get(), rgbCaps(4, 4).c_str());
    for (guint sent = 1; sent <= 9; ++sent) {
        gst_harness_push(harness.get(), solidFrame(4, 4, 0).release());
        if (sent % 3 == 0) {
            gst_pad_peer_query(harness->srcpad, QueryPtr(gst_query_new_drain()).get());
            EXPECT_EQ(gst_harness_buffers_received(harness.get()), sent);
        }
    }
}

} // namespace
} // namespace onnxinfer::gst
