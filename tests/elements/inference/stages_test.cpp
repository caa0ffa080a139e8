// Several models in one stream, and what other elements do to their results.
#include "gst/library/onnxinfer/warnings.h"
#include "tests/elements/inference/pipeline.h"
#include "tests/support/model_builder.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

namespace onnxinfer::gst {
namespace {

using namespace ::testing;
using test::mentions;
using test::ModelBuilder;

class Stages : public Test {
protected:
    std::string quarters(const std::string &convert = "", const std::string &infer = "",
                         const std::string &decode = "") const
    {
        return fmt::format("tensorconvert fit=stretch {} ! onnxinfer model={} {} ! "
                           "tensordecode labels-file={} {}",
                           convert, models.quarters(), infer,
                           models.file("names.txt", "person\ncar\n"), decode);
    }

    /// Finds `count` objects side by side, in a picture that is 128 wide.
    std::string crowd(int count) const
    {
        std::vector<float> rows;
        for (int i = 0; i < count; ++i)
            rows.insert(rows.end(), {float(2 * i), 0, float(2 * i + 2), 96, 0.9f, 0});
        const auto model = ModelBuilder()
                               .input("image", {DataType::Float32, {1, 3, 96, 128}})
                               .constant("rows", Tensor::of({1, count, 6}, rows))
                               .node("Identity", {"rows"}, {"output"})
                               .output("output")
                               .serialise();
        return fmt::format("tensorconvert ! onnxinfer model={} ! tensordecode decoder=yolov10",
                           models.file("crowd.onnx", model));
    }

    Models models;
};

TEST_F(Stages, TwoWithOneFileKeepTheirOwnTracks)
{
    Pipeline pipeline(fmt::format(
        "{} ! {} ! {} ! tensortrack ! {}", testVideo(8), quarters("", "", "keep-labels=person"),
        quarters("inference-interval=4", "", "keep-labels=car"), kJsonSink));
    const Json lines = pipeline.run();
    ASSERT_EQ(lines.size(), 8);
    EXPECT_THAT(column(lines, "/objects/1/label"), Each("car"));
    EXPECT_THAT(column(lines, "/objects/1/track_id"), Each(2));
    EXPECT_THAT(column(lines, "/objects/0/stage"), Each(0));
    EXPECT_THAT(column(lines, "/objects/1/stage"), Each(1));
    EXPECT_THAT(column(lines, "/objects/1/model"), Each("quarters"));
}

TEST_F(Stages, RedactionKnowsWhatEachHasLookedAt)
{
    // Of the top left quarter's middle and the bottom right one's, in the second frame.
    const auto levelsAfter = [](const std::string &stages) {
        Pipeline pipeline(fmt::format("{} ! {} style=fill margin=0 ! appsink name=out sync=false",
                                      testVideo(2, "white"), stages));
        pipeline.setState(GST_STATE_PLAYING);
        pipeline.pull();
        const auto luma = valuesOf<uint8_t>(gst_sample_get_buffer(pipeline.pull().get()));
        return std::pair<int, int>(luma.at(24 * 128 + 32), luma.at(72 * 128 + 96));
    };
    constexpr int black = 16, white = 235;
    EXPECT_THAT(levelsAfter(quarters() + " ! tensorredact labels=car"), Pair(white, black));
    EXPECT_THAT(levelsAfter(quarters("", "", "threshold=1") + " ! tensorredact"),
                Pair(white, white));
    EXPECT_THAT(levelsAfter(quarters("", "", "decoder=raw") + " ! tensorredact"),
                Pair(black, black));

    // A cascade that finds nothing in cars, and skips the second frame.
    const std::string cascade = fmt::format(
        "{} ! tensorconvert region=objects region-labels=car inference-interval=2 ! "
        "onnxinfer model={} ! tensordecode threshold=1 labels-file={} ! tensorredact labels=plate",
        quarters(), models.quarters(), models.file("parts.txt", "plate\nwheel\n"));
    EXPECT_THAT(levelsAfter(cascade), Pair(white, white));
    EXPECT_THAT(levelsAfter(cascade + " hold-ms=0"), Pair(white, black));
}

TEST_F(Stages, ModelNameIsWhatResultsCallOne)
{
    Pipeline pipeline(fmt::format("{} ! {} ! {} ! {}", testVideo(1), quarters(),
                                  quarters("", "model-name=\"second one\""), kJsonSink));
    const Json objects = pipeline.run().at(0)["objects"];
    EXPECT_EQ(column(objects, "/model"),
              Json({"quarters", "quarters", "second one", "second one"}));
    EXPECT_THAT(column(objects, "/stage"), Each(nullptr));
}

TEST_F(Stages, ALaterEmbeddingDoesNotLoseTheEarlier)
{
    const auto embed = [&](const char *order) {
        return fmt::format(
            "tensorconvert color-order={} scale=1 fit=stretch ! onnxinfer model={} ! "
            "tensordecode decoder=embedding",
            order, models.colours());
    };
    Pipeline pipeline(
        fmt::format("{} ! {} ! {} ! {}", testVideo(1), embed("rgb"), embed("bgr"), kJsonSink));
    const Json line = pipeline.run().at(0);
    EXPECT_GT(line["embedding"][2], 0.99);
    EXPECT_GT(line["earlier"][0]["embedding"][0], 0.99);
}

TEST_F(Stages, ACrowdFlowsAFewCropsAtATimeAndGivesAllItsResults)
{
    // Each crop takes 3 MiB, and scores the classes by its colour.
    const std::string stage = fmt::format(
        "{} region=objects ! tee ! onnxinfer name=infer model={} ! queue ! tensordecode", kConvert,
        models.colours(512, 512));
    Pipeline pipeline(
        fmt::format("{} ! {} ! {} ! {}", testVideo(3, "smpte100"), crowd(60), stage, kJsonSink));
    std::atomic<size_t> largest = 0;
    std::atomic<int> parts = 0;
    pipeline.probe("convert", "src", GST_PAD_PROBE_TYPE_BUFFER, [&](GstPadProbeInfo *info) {
        largest = std::max(largest.load(), gst_buffer_get_size(GST_PAD_PROBE_INFO_BUFFER(info)));
    });
    pipeline.probe("infer", "src", GST_PAD_PROBE_TYPE_BUFFER, [&](GstPadProbeInfo *) { ++parts; });
    const Json lines = pipeline.run();
    EXPECT_EQ(largest, 0);
    EXPECT_EQ(parts, 3 * 60 / 5);
    ASSERT_EQ(lines.size(), 3) << PrintToString(pipeline.errors);
    for (const Json &line : lines) {
        const Json best = column(line["objects"], "/classes/0/class_id");
        ASSERT_EQ(best.size(), 60);
        EXPECT_THAT(best, Each(Not(nullptr)));
        EXPECT_THAT(column(line["objects"], "/classes/3"), Each(nullptr));
        // The bars of green, red and blue.
        EXPECT_EQ(Json({best[32], best[50], best[59]}), Json({1, 0, 2}));
    }
    EXPECT_EQ(pipeline.stats("infer")["inferred"], 3);
}

TEST_F(Stages, ObjectsThatABudgetLeftOutSaySo)
{
    Pipeline pipeline(fmt::format(
        "{} ! {} ! {} region=objects ! onnxinfer max-latency-ms=20 model={} ! tensordecode ! {}",
        testVideo(2), crowd(3), kConvert, models.stuckOnRed(), kJsonSink));
    const Json lines = pipeline.run();
    ASSERT_EQ(lines.size(), 2);
    for (const Json &line : lines)
        EXPECT_EQ(column(line["objects"], "/skipped"), Json(3, Json::array({"stuck"})));
}

TEST_F(Stages, ResultsFollowAScalerWhateverThePixelsAre)
{
    // Bright borders, and a black picture that is stretched.
    for (const auto &[colour, scaler, width] :
         {std::tuple{"white", "videoscale", 64}, {"black", "videoscale add-borders=false", 128}}) {
        Pipeline pipeline(fmt::format(
            "{} ! {} ! {} ! video/x-raw,width=256,height=96,pixel-aspect-ratio=1/1 ! videobalance "
            "brightness={} ! {}",
            testVideo(1, colour), quarters(), scaler, colour[0] == 'w' ? 0.2 : 0, kJsonSink));
        const Json car = pipeline.run().at(0)["objects"].at(1);
        EXPECT_EQ(car["x"], 128) << scaler;
        EXPECT_EQ(car["w"], width) << scaler;
    }
}

TEST_F(Stages, ResultsSurviveOtherElementsOrTheErrorNamesOne)
{
    for (const std::string element :
         {"videoflip video-direction=90r", "deinterlace mode=interlaced", "videobox left=-8",
          "compositor", "videocrop left=8"}) {
        for (const std::string &reader :
             {std::string("queue"), std::string("tensortrack"), quarters()}) {
            Pipeline pipeline(fmt::format("{} ! {} ! {} name=other ! {} ! {}", testVideo(2),
                                          quarters(), element, reader, kJsonSink));
            const Json lines = pipeline.run();
            if (pipeline.errors.empty())
                EXPECT_GE(lines.at(0)["objects"].size(), reader.size() > 20 ? 4 : 2) << element;
            else
                EXPECT_THAT(pipeline.errors,
                            ElementsAre(mentions("by other;", "move that before")));
        }
    }
}

TEST_F(Stages, ARateCountsFramesWhereThereAreNoTimestamps)
{
    Pipeline pipeline(fmt::format("appsrc name=in caps={} ! {} ! {}", rgbCaps(8, 8),
                                  quarters("inference-rate=5/1"), kJsonSink));
    ASSERT_TRUE(pipeline.setState(GST_STATE_PLAYING));
    for (int i = 0; i < 28; ++i)
        pipeline.push(solidFrame(8, 8, 0, GST_CLOCK_TIME_NONE));
    EXPECT_THAT(column(pipeline.finish(), "/inferred"), Contains(true).Times(14));
}

TEST_F(Stages, FramesThatCameBeforeAnErrorStillLeave)
{
    const std::string slow =
        fmt::format("tensorconvert scale=1 ! onnxinfer model={} ! tensordecode", models.slow(100));
    Pipeline pipeline(fmt::format(
        "{} ! identity error-after=7 ! queue ! {} ! {} ! queue ! tensorjson ! fakesink name=sink",
        testVideo(20), slow, slow));
    std::atomic<int> lines = 0;
    pipeline.probe("sink", "sink", GST_PAD_PROBE_TYPE_BUFFER, [&](GstPadProbeInfo *) { ++lines; });
    pipeline.run();
    EXPECT_EQ(lines, 6);
}

TEST_F(Stages, AnErrorUpstreamReachesAnApplicationThatStaysPaused)
{
    Pipeline pipeline(
        fmt::format("{} ! identity error-after=3 ! {} ! fakesink", testVideo(20), quarters()));
    gst_element_set_state(pipeline.get(), GST_STATE_PAUSED);
    pipeline.finish();
    EXPECT_THAT(pipeline.errors, SizeIs(1));
}

TEST_F(Stages, AnErrorUpstreamDoesNotWaitForAnotherSourcesFrames)
{
    Pipeline pipeline(
        fmt::format("funnel name=both ! {} ! onnxinfer model={} ! tensordecode ! fakesink "
                    "{} ! both. {} ! identity error-after=2 ! both.",
                    kConvert, models.slow(), testVideo(-1), testVideo(9)));
    pipeline.run();
    EXPECT_THAT(pipeline.errors, Not(IsEmpty()));
}

TEST_F(Stages, ResultsThatAnotherBranchHasReadMayBeDropped)
{
    Pipeline pipeline(
        fmt::format("{0} ! {1} ! tee name=t ! queue ! tensorjson ! fakesink t. ! queue "
                    "! videoflip video-direction=horiz ! {1} ! {2}",
                    testVideo(2), quarters(), kJsonSink));
    EXPECT_THAT(pipeline.run(), SizeIs(2));
}

TEST_F(Stages, AnErrorIsNotFollowedByAnEndOfStream)
{
    Pipeline pipeline(fmt::format("appsrc name=in caps={} ! {} ! fakesink name=sink", rgbCaps(8, 8),
                                  quarters("", "", "name=decode keep-labels=nobody")));
    std::atomic<bool> hasEnded = false;
    pipeline.probe("sink", "sink", GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM, [&](GstPadProbeInfo *info) {
        hasEnded = hasEnded || GST_EVENT_TYPE(GST_PAD_PROBE_INFO_EVENT(info)) == GST_EVENT_EOS;
    });
    ASSERT_TRUE(pipeline.setState(GST_STATE_PLAYING));
    pipeline.push(solidFrame(8, 8, 0));
    pipeline.finish();
    ASSERT_THAT(pipeline.errors, SizeIs(1));
    const ObjectPtr<GstPad> pad(gst_element_get_static_pad(pipeline.element("decode"), "sink"));
    gst_pad_send_event(pad.get(), gst_event_new_eos());
    EXPECT_FALSE(hasEnded);
}

TEST_F(Stages, EachKindOfWarningHasItsCode)
{
    const std::pair<std::string, OnnxInferWarning> cases[] = {
        {"tensorjson", ONNX_INFER_WARNING_NO_RESULTS},
        {"tensorconvert", ONNX_INFER_WARNING_GUESSED_INPUT},
        {quarters("region-labels=car"), ONNX_INFER_WARNING_SETTING_UNUSED},
        {quarters("", "batch-size=2"), ONNX_INFER_WARNING_BATCH_UNUSED},
        {quarters("", "device=npu"), ONNX_INFER_WARNING_FALLBACK},
        {quarters() + " ! " + quarters("region=objects region-labels=cart"),
         ONNX_INFER_WARNING_UNKNOWN_LABEL},
    };
    for (const auto &[elements, code] : cases) {
        const Pipeline pipeline(fmt::format("{} ! {} ! fakesink", testVideo(1), elements));
        ASSERT_TRUE(pipeline.setState(GST_STATE_PAUSED));
        const MessagePtr message(
            gst_bus_pop_filtered(GST_ELEMENT_BUS(pipeline.get()), GST_MESSAGE_WARNING));
        ASSERT_TRUE(message) << elements;
        GError *error = nullptr;
        gst_message_parse_warning(message.get(), &error, nullptr);
        const Handle<GError, g_error_free> owner(error);
        EXPECT_STREQ(g_quark_to_string(error->domain), "onnx-infer-warning-quark");
        EXPECT_EQ(error->code, code) << error->message;
    }
}

} // namespace
} // namespace onnxinfer::gst
