// The tracker among the other elements: candidates, cascades that know its tracks, and events.
#include "tests/elements/inference/pipeline.h"
#include "tests/support/model_builder.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

namespace onnxinfer::gst {
namespace {

using namespace ::testing;

class Tracks : public Test {
protected:
    /// Finds class 0 on the left with a score of 0.9 where the picture is red, and 0.15 where
    /// green. It finds class 1 on the right where the picture is blue.
    std::string detector() const
    {
        // What each colour adds to the two rows.
        std::vector<float> gains(size_t{3} * 12);
        gains[4] = 0.9f;
        gains[12 + 4] = 0.15f;
        gains[24 + 4] = gains[24 + 10] = 0.9f;
        const auto model =
            test::ModelBuilder()
                .input("image", {DataType::Float32, {1, 3, 32, 32}})
                .constant("gains", Tensor::of({3, 12}, gains))
                .constant("shape", Tensor::of({3}, std::vector<int64_t>{1, 2, 6}))
                .constant("boxes", Tensor::of({1, 2, 6}, std::vector<float>{4, 4, 12, 12, 0, 0, 20,
                                                                            20, 28, 28, 0, 1}))
                .node("GlobalAveragePool", {"image"}, {"means"})
                .node("Flatten", {"means"}, {"colour"})
                .node("MatMul", {"colour", "gains"}, {"flat"})
                .node("Reshape", {"flat", "shape"}, {"scores"})
                .node("Add", {"scores", "boxes"}, {"output"})
                .output("output")
                .serialise();
        return fmt::format(
            "tensorconvert color-order=rgb scale=0.003921569 fit=stretch ! onnxinfer "
            "model={} ! tensordecode decoder=yolov10 threshold=0.3",
            models.file("detector.onnx", model));
    }

    std::string classifier(const std::string &convert) const
    {
        return fmt::format("{} region=objects {} ! onnxinfer name=second model={} ! tensordecode",
                           kConvert, convert, models.colours());
    }

    /// A frame for each letter of `colours`, ten a second.
    static Json play(Pipeline &pipeline, std::string_view colours)
    {
        pipeline.setCaps(rgbCaps(32, 32));
        EXPECT_TRUE(pipeline.setState(GST_STATE_PLAYING));
        Json lines;
        for (size_t i = 0; i < colours.size(); ++i) {
            pipeline.push(solidFrame(32, 32, int(std::string_view("rgb").find(colours[i])),
                                     i * GST_SECOND / 10));
            lines.push_back(pipeline.pullLine());
        }
        return lines;
    }

    static std::string pushedThrough(const std::string &elements)
    {
        return fmt::format("appsrc name=in format=time ! {} ! {}", elements, kJsonSink);
    }

    Models models;
};

TEST_F(Tracks, ACandidateShowsOnlyWhereItContinuesATrack)
{
    Pipeline tracked(pushedThrough(detector() + " ! queue ! tensortrack"));
    const Json lines = play(tracked, "ggrrrrgggggggg");
    EXPECT_THAT(lines[1]["objects"], IsEmpty());
    EXPECT_EQ(lines[2]["objects"][0]["tentative"], true);
    EXPECT_THAT(lines.back()["objects"], SizeIs(1));
    EXPECT_EQ(lines.back()["objects"][0]["predicted"], true);
    EXPECT_EQ(lines.back()["objects"][0]["score"], 0.15);

    for (const char *rest : {"", " ! tensortrack predict=false"}) {
        Pipeline other(pushedThrough(detector() + rest));
        EXPECT_THAT(play(other, "rrrrg").back()["objects"], IsEmpty());
    }
}

TEST_F(Tracks, ACascadeLooksAtANewTrackAtOnceAndAtAKnownOneSeldom)
{
    for (const char *seldom : {"inference-interval=10", "inference-rate=1/1"}) {
        Pipeline pipeline(pushedThrough(detector() + " ! tensortrack ! " + classifier(seldom)));
        const Json lines = play(pipeline, "rrrbbbbbbbbb");
        EXPECT_EQ(lines[3]["objects"][1]["classes"][0]["class_id"], 2);
        // The first track is still red until its tenth frame, and the new one has no turn then.
        EXPECT_EQ(lines[9]["objects"][0]["classes"], lines[0]["objects"][0]["classes"]);
        EXPECT_NE(lines[10]["objects"][0]["classes"], lines[0]["objects"][0]["classes"]);
        EXPECT_EQ(lines[11]["objects"][1]["classes"], lines[3]["objects"][1]["classes"]);
        EXPECT_EQ(pipeline.stats("second")["inferred"], 3);
    }
}

TEST_F(Tracks, ATrackerAfterASlowCascadeFillsItsGaps)
{
    Pipeline pipeline(
        pushedThrough(detector() + " ! " + classifier("inference-interval=5") + " ! tensortrack"));
    EXPECT_THAT(column(play(pipeline, "rrrrrrr"), "/objects/0/classes/0/class_id"), Each(0));
}

TEST_F(Tracks, AFilesLastLineHasTheLastExits)
{
    Pipeline pipeline(
        fmt::format("{} ! {} ! tensortrack ! tensorevents rules={} ! {}", testVideo(10), detector(),
                    models.file("r", "[zone all]\npoints=0,0;1,0;1,1;0,1"), kJsonSink));
    const Json lines = pipeline.run();
    ASSERT_EQ(lines.size(), 10);
    EXPECT_EQ(column(lines[2]["events"], "/type"), Json({"appear", "enter"}));
    EXPECT_EQ(lines[8]["counts"], Json::parse(R"({"all": {"inside": 1, "entered": 1}})"));
    EXPECT_EQ(lines[9]["events"][0],
              Json::parse(R"({"type": "exit", "track_id": 1, "rule": "all", "dwell_ms": 900})"));
    EXPECT_THAT(pipeline.notices, SizeIs(4));
}

TEST_F(Tracks, AnApplicationGetsEachFrameBackAtOnceAndALastLine)
{
    Pipeline pipeline(pushedThrough(detector() + " ! tensortrack ! tensorevents"));
    play(pipeline, "rrrr");
    g_signal_emit_by_name(pipeline.element("in"), "end-of-stream",
                          std::array<GstFlowReturn, 1>().data());
    EXPECT_EQ(pipeline.pullLine()["events"][0]["type"], "disappear");
}

TEST_F(Tracks, WrongRulesStopThePipelineBeforeItPlays)
{
    Pipeline pipeline(fmt::format("{} ! tensorevents rules={} ! {}", testVideo(1),
                                  models.file("r", "\n[line a]\nanchor=top"), kJsonSink));
    pipeline.run();
    EXPECT_THAT(pipeline.errors, ElementsAre(test::mentions("line 3", "anchor")));
}

} // namespace
} // namespace onnxinfer::gst
