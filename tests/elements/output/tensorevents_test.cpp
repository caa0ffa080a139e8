#include "gst/protocol/closing_event.h"
#include "tests/elements/output/support.h"
#include "tests/support/files.h"
#include "tests/support/refusal.h"

#include <thread>

namespace onnxinfer::gst {
namespace {

using namespace ::testing;

class TensorEvents : public Test {
protected:
    static constexpr vision::Rect kPicture{0, 0, 640, 480};
    static constexpr const char *kLeftHalf = "[zone left]\npoints=0,0;0.5,0;0.5,1;0,1\n";

    void start(std::string_view rules, const char *line = "tensortrack ! tensorevents name=events")
    {
        GstElement *bin = gst_parse_bin_from_description(line, TRUE, nullptr);
        events_.reset(gst_bin_get_by_name(GST_BIN(bin), "events"));
        setRules("first.rules", rules);
        gst_element_set_bus(bin, bus_.get());
        harness_.reset(gst_harness_new_with_element(bin, "sink", "src"));
        gst_object_unref(gst_object_ref_sink(bin));
        gst_harness_set_src_caps_str(
            harness(), "video/x-raw,format=GRAY8,width=640,height=480,framerate=10/1");
    }

    void setRules(const char *name, std::string_view rules) const
    {
        g_object_set(events_.get(), "rules", folder.write(name, rules).c_str(), nullptr);
    }

    GstHarness *harness() const { return harness_.get(); }

    vision::Results pass(BufferPtr frame)
    {
        GST_BUFFER_PTS(frame.get()) = frames_++ * 100 * GST_MSECOND;
        gst_harness_push(harness(), frame.release());
        frame.reset(gst_harness_try_pull(harness()));
        return frame ? readResults(frame.get(), kPicture).value_or(vision::Results())
                     : vision::Results();
    }

    /// The last of `frames` with a person at this place.
    vision::Results stand(vision::Point place, int frames = 5)
    {
        vision::Results results;
        while (frames-- > 0) {
            BufferPtr frame(gst_buffer_new());
            writeResults(
                frame.get(),
                {.inferred = true,
                 .objects = {{.kind = {"m", "person", 0, 0.9f, 0},
                              .box = {place.x, place.y, 40, 80}}},
                 .stages = {{"m", true, std::make_shared<std::vector<std::string>>(1, "person")}}},
                kPicture);
            results = pass(std::move(frame));
        }
        return results;
    }

    /// What has come on the bus since the last call.
    std::vector<std::string> messages(GstMessageType type) const
    {
        std::vector<std::string> texts;
        while (const MiniObjectPtr<GstMessage> message{gst_bus_pop_filtered(bus_.get(), type)}) {
            const GstStructure *fields = gst_message_get_structure(message.get());
            const GValue *error = gst_structure_get_value(fields, "gerror");
            texts.emplace_back(error ? static_cast<GError *>(g_value_get_boxed(error))->message
                                     : StringPtr(gst_structure_to_string(fields)).get());
        }
        return texts;
    }

    test::ScratchFolder folder;

private:
    BusPtr bus_{gst_bus_new()};
    ObjectPtr<GstElement> events_;
    HarnessPtr harness_;
    uint64_t frames_ = 0;
};

TEST_F(TensorEvents, PostsEachEventAndClosesALiveStream)
{
    start(kLeftHalf);
    EXPECT_THAT(stand({100, 100}).objects.at(0).zones, ElementsAre("left"));
    gst_harness_push_event(harness(), gst_event_new_eos());
    EXPECT_THAT(messages(GST_MESSAGE_ELEMENT),
                ElementsAre(test::mentions("onnxinfer-event", "appear", "track_id=(gint64)1",
                                           "person", "pts=(guint64)200000000"),
                            test::mentions("enter", "rule=(string)left"),
                            test::mentions("exit", "dwell_ms=(gint64)400"),
                            HasSubstr("disappear")));
    vision::Results closing;
    while (const EventPtr event{gst_harness_try_pull_event(harness())})
        closing = parseClosingEvent(event.get()).value_or(closing);
    EXPECT_THAT(closing.events, SizeIs(2));
    EXPECT_THAT(closing.rules, ElementsAre(FieldsAre(_, _, 0, 0, 0, 1)));
}

TEST_F(TensorEvents, ASeekOrAStopEndsTheTracksAndASeekKeepsTheCounts)
{
    start(kLeftHalf);
    stand({100, 100});
    gst_harness_push_event(harness(), gst_event_new_flush_start());
    gst_harness_push_event(harness(), gst_event_new_flush_stop(FALSE));
    GstSegment segment;
    gst_segment_init(&segment, GST_FORMAT_TIME);
    gst_harness_push_event(harness(), gst_event_new_segment(&segment));
    EXPECT_THAT(stand({100, 100}, 1).events,
                ElementsAre(Field(&vision::Event::type, vision::Event::Type::Exit), _));
    EXPECT_THAT(stand({100, 100}).rules, ElementsAre(FieldsAre(_, _, 0, 0, 1, 2)));
    messages(GST_MESSAGE_ELEMENT);
    gst_element_set_state(harness()->element, GST_STATE_READY);
    EXPECT_THAT(messages(GST_MESSAGE_ELEMENT),
                ElementsAre(HasSubstr("exit"), HasSubstr("disappear")));
}

TEST_F(TensorEvents, RulesAreOnTheUprightPicture)
{
    start(kLeftHalf);
    // Turned clockwise, the stored bottom is on the left.
    gst_harness_push_event(harness(), rotationTag("rotate-90").release());
    EXPECT_THAT(stand({100, 50}).objects.at(0).zones, IsEmpty());
    EXPECT_THAT(stand({500, 350}).objects.at(0).zones, ElementsAre("left"));
}

TEST_F(TensorEvents, TakesNewRulesWhilePlayingUnlessTheyAreWrong)
{
    start(kLeftHalf);
    stand({100, 100});
    setRules("second.rules", "[zone left]\npoints=0,0;320,0;320,480\n");
    EXPECT_THAT(stand({100, 100}).rules, ElementsAre(FieldsAre(_, _, 0, 0, 1, 1)));
    EXPECT_THAT(messages(GST_MESSAGE_WARNING),
                ElementsAre(test::mentions("earlier rules", "second.rules, line 2")));

    folder.write("second.rules",
                 std::string(kLeftHalf) + "[line door]\npoints=0,0;1,1\nlabels=persn\n");
    for (int tries = 0; tries < 1000 && stand({100, 100}, 1).rules.size() < 2; ++tries)
        std::this_thread::sleep_for(std::chrono::milliseconds(20));
    EXPECT_THAT(stand({100, 100}).rules, ElementsAre(FieldsAre(_, _, 0, 0, 1, 1), _));
    EXPECT_THAT(messages(GST_MESSAGE_WARNING),
                ElementsAre(test::mentions("'door'", "'persn'", "'person'")));
}

TEST_F(TensorEvents, NeedsATrackerUnlessItOnlyMasks)
{
    start("[mask all]\npoints=0,0;1,0;1,1;0,1\n", "tensorevents name=events");
    EXPECT_THAT(stand({100, 100}).withheld, SizeIs(1));
    setRules("second.rules", kLeftHalf);
    stand({100, 100}, 1);
    EXPECT_THAT(messages(GST_MESSAGE_ERROR), ElementsAre(HasSubstr("put tensortrack before")));
}

TEST_F(TensorEvents, AnotherDetectorsBoxesAreCountedOrMaskedForGood)
{
    start(std::string(kLeftHalf) + "[mask right]\npoints=0.5,0;1,0;1,1;0.5,1\n");
    vision::Results results;
    for (int i = 0; i < 5; ++i) {
        BufferPtr frame(gst_buffer_new());
        gst_buffer_add_video_region_of_interest_meta(frame.get(), "car", 100, 100, 80, 40);
        gst_buffer_add_video_region_of_interest_meta(frame.get(), "truck", 100, 100, 80, 41);
        gst_buffer_add_video_region_of_interest_meta(frame.get(), "sign", 500, 100, 80, 40);
        results = pass(std::move(frame));
    }
    EXPECT_THAT(results.objects, ElementsAre(Field(&vision::Object::zones, ElementsAre("left"))));
    // Such a detector leaves no trace on a frame in which it finds nothing.
    for (int i = 0; i < 30; ++i)
        results = pass(BufferPtr(gst_buffer_new()));
    EXPECT_EQ(results.rules.at(0).inside, 0);
}

} // namespace
} // namespace onnxinfer::gst
