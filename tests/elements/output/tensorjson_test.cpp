#include "gst/protocol/closing_event.h"
#include "tests/elements/output/support.h"

#include <nlohmann/json.hpp>

#include <set>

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
        EXPECT_EQ(gst_harness_push(harness(), frame.release()), GST_FLOW_OK);
        return nextLine(pts);
    }

    Json lineFor(const vision::Results &results, GstClockTime pts = 0) const
    {
        BufferPtr frame = frameAt(pts);
        writeResults(frame.get(), results, {0, 0, 64, 48});
        return lineFor(std::move(frame));
    }

    void set(const char *property, const char *value) const
    {
        gst_util_set_object_arg(G_OBJECT(harness()->element), property, value);
    }

    /// Null if none was written.
    Json nextLine(GstClockTime pts) const
    {
        const BufferPtr line(gst_harness_try_pull(harness()));
        if (!line)
            return {};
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

vision::Results withEvents()
{
    using vision::Event;
    using vision::Rule;
    const auto rule = [](Rule::Kind kind, const char *name) {
        return vision::RuleCounts{std::make_shared<Rule>(Rule{kind, name}), {}, 14, 18, 2, 26};
    };
    return {.events = {{Event::Type::Cross, 3, "cat", "door", Event::Direction::Backward},
                       {Event::Type::Exit, 4, "cat", "text", {}, 1500},
                       {Event::Type::Appear, 5}},
            .rules = {rule(Rule::Kind::Line, "door"), rule(Rule::Kind::Zone, "text"),
                      rule(Rule::Kind::Mask, "post")}};
}

TEST_F(TensorJson, WritesTheStateOfTracksTheirEventsAndTheCounts)
{
    vision::Results results = withEvents();
    results.objects = {{.tentative = true}, {.id = 1, .stationary = true, .zones = {"a", "b"}}};
    set("omit", "x,y,w,h,score,class_id");
    Json line = lineFor(results);
    EXPECT_EQ(line["objects"], R"([{"id":0,"tentative":true},
                                   {"id":1,"stationary":true,"zones":["a","b"]}])"_json);
    EXPECT_EQ(line["events"], R"([
        {"type":"cross","track_id":3,"label":"cat","rule":"door","direction":"backward"},
        {"type":"exit","track_id":4,"label":"cat","rule":"text","dwell_ms":1500},
        {"type":"appear","track_id":5}])"_json);
    EXPECT_EQ(line["counts"], R"({"door":{"forward":14,"backward":18},
                                  "text":{"inside":2,"entered":26}})"_json);
}

/// Calls `visit` for each JSON object whose keys can be omitted.
void forEachRecord(Json &json, const std::function<void(Json &)> &visit)
{
    if (json.is_object())
        visit(json);
    if (!json.is_structured())
        return;
    for (const auto &item : json.items()) {
        if (item.key() == "counts") {
            for (Json &counts : item.value())
                visit(counts);
        } else if (item.key() != "mask") {
            forEachRecord(item.value(), visit);
        }
    }
}

TEST_F(TensorJson, OmitsEachKeyWhereverItOccursAndNothingElse)
{
    const vision::Mask mask{1, 1, std::make_shared<std::vector<float>>(1, 1), 0, {}, {0, 0, 1, 1}};
    vision::Findings findings{
        {{"m", "tabby", 2, 0.5f, 1}}, {{}}, "AB", 1, {1}, {2}, mask, {}, {"n"}};
    findings.earlier = {findings};
    vision::Results results = withEvents();
    results.stages = {{"m"}, {"m"}};
    results.findings = findings;
    results.objects = {{1, 0, {"m", "cat"}, {}, 0.5f, 3, true, false, true, true, {"a"}, findings}};

    Json whole = lineFor(results);
    std::set<std::string> keys;
    forEachRecord(whole, [&](Json &record) {
        for (const auto &item : record.items())
            keys.insert(item.key());
    });
    ASSERT_GE(keys.size(), 42);
    for (const std::string &key : keys) {
        Json expected = whole;
        expected["frame"] = std::distance(keys.begin(), keys.find(key)) + 1;
        forEachRecord(expected, [&](Json &record) { record.erase(key); });
        set("omit", key.c_str());
        EXPECT_EQ(lineFor(results), expected) << key;
    }

    set("omit", "embedding, frame, pts, width, height, inferred, objects");
    EXPECT_EQ(lineFor({.findings = {.embedding = {1}, .earlier = {{.embedding = {2}}}}}),
              Json::object());
}

std::string nextComplaint(GstBus *bus, GstMessageType type)
{
    const Handle<GstMessage, gst_message_unref> message(gst_bus_pop_filtered(bus, type));
    if (!message)
        return "";
    GError *error = nullptr;
    (type == GST_MESSAGE_ERROR ? gst_message_parse_error
                               : gst_message_parse_warning)(message.get(), &error, nullptr);
    return Handle<GError, g_error_free>(error)->message;
}

TEST_F(TensorJson, RefusesAnUnknownKeyButPlaysOnWithTheEarlierOnes)
{
    const ObjectPtr<GstBus> bus(gst_bus_new());
    gst_element_set_bus(harness()->element, bus.get());
    set("omit", "pts");
    lineFor(vision::Results{});
    set("omit", "width,embeding");
    const Json line = lineFor(vision::Results{});
    EXPECT_TRUE(line.contains("width") && !line.contains("pts"));
    const auto namesTheNearest = HasSubstr("no key 'embeding'; the nearest are 'embedding'");
    EXPECT_THAT(nextComplaint(bus.get(), GST_MESSAGE_WARNING), namesTheNearest);

    gst_element_set_state(harness()->element, GST_STATE_READY);
    EXPECT_EQ(gst_element_set_state(harness()->element, GST_STATE_PAUSED),
              GST_STATE_CHANGE_FAILURE);
    EXPECT_THAT(nextComplaint(bus.get(), GST_MESSAGE_ERROR), namesTheNearest);
    gst_element_set_bus(harness()->element, nullptr);
}

TEST_F(TensorJson, ChoosesLinesAndStillCountsFrames)
{
    const std::vector<vision::Results> frames = {
        {.objects = {{.predicted = true}}, .stages = {{"first"}, {"cascade"}}},
        {.inferred = true},
        {.stages = {{"first"}, {"second", true}}},
        {.stages = {{"first"}, {.model = "cascade", .sawObjects = {0}}}},
        {.rules = withEvents().rules},
        withEvents()};
    const auto numbersWith = [&](const char *lines) {
        set("lines", lines);
        std::vector<int> numbers;
        for (const vision::Results &results : frames) {
            if (const Json line = lineFor(results); !line.is_null())
                numbers.push_back(line["frame"]);
        }
        return numbers;
    };
    EXPECT_THAT(numbersWith("inferred"), ElementsAre(1, 2, 3, 5));
    EXPECT_THAT(numbersWith("events"), ElementsAre(11));
    EXPECT_THAT(numbersWith("frames"), ElementsAre(12, 13, 14, 15, 16, 17));
}

TEST_F(TensorJson, SendsAGapForEachLineThatItLeavesOut)
{
    set("lines", "events");
    for (const GstClockTime pts : {GST_CLOCK_TIME_NONE, GstClockTime{40}, GST_CLOCK_TIME_NONE})
        lineFor(vision::Results{}, pts);
    std::vector<GstClockTime> gaps;
    while (const EventPtr event{gst_harness_try_pull_event(harness())}) {
        if (GST_EVENT_TYPE(event.get()) == GST_EVENT_GAP)
            gst_event_parse_gap(event.get(), &gaps.emplace_back(), nullptr);
    }
    EXPECT_THAT(gaps, ElementsAre(0, 40, 40));

    // Upstream must learn when to stop, though no line tells it.
    gst_pad_set_active(harness()->sinkpad, FALSE);
    EXPECT_EQ(gst_harness_push(harness(), frameAt(80).release()), GST_FLOW_FLUSHING);
    gst_pad_unlink(ObjectPtr<GstPad>(gst_pad_get_peer(harness()->sinkpad)).get(),
                   harness()->sinkpad);
    EXPECT_EQ(gst_harness_push(harness(), frameAt(80).release()), GST_FLOW_NOT_LINKED);
}

TEST(TensorJsonInATee, PrerollsSeeksAndEndsWithoutAnyLine)
{
    const ObjectPtr<GstElement> pipeline(GST_ELEMENT(gst_object_ref_sink(gst_parse_launch(
        "videotestsrc num-buffers=100 ! video/x-raw,width=16,height=16 ! tee name=t "
        "t. ! queue max-size-buffers=2 ! fakesink "
        "t. ! queue max-size-buffers=2 ! tensorjson lines=events ! fakesink",
        nullptr))));
    const auto settle = [&] {
        return gst_element_get_state(pipeline.get(), nullptr, nullptr, 20 * GST_SECOND);
    };
    gst_element_set_state(pipeline.get(), GST_STATE_PAUSED);
    EXPECT_EQ(settle(), GST_STATE_CHANGE_SUCCESS);
    EXPECT_TRUE(
        gst_element_seek_simple(pipeline.get(), GST_FORMAT_TIME, GST_SEEK_FLAG_FLUSH, GST_SECOND));
    EXPECT_EQ(settle(), GST_STATE_CHANGE_SUCCESS);
    gst_element_set_state(pipeline.get(), GST_STATE_PLAYING);
    const Handle<GstMessage, gst_message_unref> end(
        gst_bus_timed_pop_filtered(GST_ELEMENT_BUS(pipeline.get()), 20 * GST_SECOND,
                                   GstMessageType(GST_MESSAGE_EOS | GST_MESSAGE_ERROR)));
    EXPECT_TRUE(end && end->type == GST_MESSAGE_EOS);
    gst_element_set_state(pipeline.get(), GST_STATE_NULL);
}

TEST_F(TensorJson, WritesALastLineForTheClosingEvent)
{
    Json expected = lineFor(withEvents(), 40);
    set("lines", "events");
    lineFor({.inferred = true}, 80);
    vision::Results closing = withEvents();
    closing.inferred = true;
    closing.objects = {{}};
    EXPECT_TRUE(gst_harness_push_event(harness(), makeClosingEvent(closing).release()));
    expected.update({{"frame", 2}, {"pts", 80}});
    EXPECT_EQ(nextLine(80), expected);
}

} // namespace
} // namespace onnxinfer::gst
