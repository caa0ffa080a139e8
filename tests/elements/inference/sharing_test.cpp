// Streams that name the same model: they come, go and fail alone, and run in batches.
#include "tests/elements/inference/pipeline.h"
#include "tests/support/model_builder.h"

#include <gst/app/app.h>
#include <nlohmann/json.hpp>

namespace onnxinfer::gst {
namespace {

using namespace ::testing;

class Shared : public Test {
protected:
    static std::string chain(const std::string &settings)
    {
        return fmt::format("{} ! onnxinfer name=infer model={} ! tensordecode", kConvert, settings);
    }

    /// It has prerolled on a green frame.
    static std::unique_ptr<Pipeline> start(const std::string &chain)
    {
        auto pipeline = std::make_unique<Pipeline>(
            fmt::format("appsrc name=in format=time ! {} ! {}", chain, kJsonSink));
        pipeline->setCaps(rgbCaps(8, 8));
        pipeline->setState(GST_STATE_PLAYING);
        pipeline->push(solidFrame(8, 8, 1));
        pipeline->pullLine();
        return pipeline;
    }

    static Json nextClass(const Pipeline &pipeline)
    {
        return pipeline.pullLine()["classes"][0]["class_id"];
    }

    static void expectToWork(const Pipeline &pipeline, int frames)
    {
        for (int frame = 0; frame < frames; ++frame) {
            pipeline.push(solidFrame(8, 8, 1 + frame % 2));
            ASSERT_EQ(nextClass(pipeline), 1 + frame % 2);
        }
    }

    /// Models::colours(), with a free batch axis.
    std::string batchable() const
    {
        return models.file("batchable.onnx",
                           test::ModelBuilder()
                               .input("image", {DataType::Float32, {kFreeAxis, 3, 4, 4}})
                               .node("GlobalAveragePool", {"image"}, {"means"})
                               .node("Flatten", {"means"}, {"logits"})
                               .output("logits", {DataType::Float32, {kFreeAxis, 3}})
                               .serialise());
    }

    static constexpr const char *kPatient = " batch-timeout-ms=3600000";
    Models models;
};

TEST_F(Shared, AStreamWhoseRunIsStuckHoldsUpNoOtherAndCanLeave)
{
    const std::string model = models.stuckOnRed();
    auto stuck = start(chain(model));
    const auto other = start(chain(model));
    stuck->push(solidFrame(8, 8, 0));
    expectToWork(*other, 20);
    stuck.reset();
    expectToWork(*other, 2);
}

TEST_F(Shared, AStreamWhoseSinkIsStuckHoldsUpNoOther)
{
    const std::string model = models.colours();
    Pipeline stuck(fmt::format("videotestsrc ! {} ! fakesink", chain(model)));
    ASSERT_TRUE(stuck.setState(GST_STATE_PAUSED));
    expectToWork(*start(chain(model)), 50);
}

TEST_F(Shared, AStreamFailsAlone)
{
    const std::string model = models.stuckOnRed() + " max-loop-trips=10";
    const auto failing = start(chain(model));
    const auto other = start(chain(model));
    failing->push(solidFrame(8, 8, 0));
    failing->finish();
    EXPECT_THAT(failing->errors, ElementsAre(HasSubstr("max-loop-trips")));
    expectToWork(*other, 2);
    other->finish();
    EXPECT_THAT(other->errors, IsEmpty());
}

TEST_F(Shared, StreamsComeAndGoTwoHundredTimesBesideOneThatLosesNothing)
{
    const std::string model = batchable();
    const std::array<std::string, 4> visitors{
        "videotestsrc ! " + chain(model) + " ! fakesink async=false",
        "videotestsrc is-live=true ! " + chain(model + " max-latency-ms=50") +
            " ! fakesink async=false",
        "videotestsrc ! " + chain(model + " batch-size=4") + " ! fakesink async=false",
        "filesrc location=/nowhere ! rawvideoparse ! " + chain(model) + " ! fakesink async=false"};
    const auto steady = start(chain(model + " batch-size=4 batch-timeout-ms=1"));
    for (size_t visit = 0; visit < 200; ++visit) {
        const std::string &line = visitors[visit % visitors.size()];
        GstElement *visitor = gst_parse_bin_from_description(line.c_str(), FALSE, nullptr);
        gst_element_set_locked_state(visitor, TRUE);
        gst_bin_add(GST_BIN(steady->get()), visitor);
        EXPECT_EQ(gst_element_set_state(visitor, GST_STATE_PLAYING) == GST_STATE_CHANGE_FAILURE,
                  line.starts_with("filesrc"));
        expectToWork(*steady, int(visit % 5));
        gst_element_set_state(visitor, GST_STATE_NULL);
        gst_bin_remove(GST_BIN(steady->get()), visitor);
    }
    expectToWork(*steady, 2);
    EXPECT_EQ(steady->stats("infer").at("inferred"), 1 + 400 + 2);
}

TEST_F(Shared, FramesOfSeveralStreamsRunAsOneAndKeepTheirOwnResults)
{
    const std::string settings = batchable() + " batch-size=3" + kPatient;
    const std::array streams{start(chain(settings)), start(chain(settings)),
                             start(chain(settings))};
    for (int round = 0; round < 10; ++round) {
        for (int i = 0; i < 3; ++i)
            streams[i]->push(solidFrame(8, 8, (i + round) % 3));
        for (int i = 0; i < 3; ++i)
            EXPECT_EQ(nextClass(*streams[i]), (i + round) % 3);
    }
    for (const auto &stream : streams)
        EXPECT_THAT(stream->stats("infer"),
                    IsSupersetOf({Pair("inferred", 11), Pair("batched", 10)}));
}

TEST_F(Shared, ABatchIsNotAwaitedPastItsTimeoutOrTheEnd)
{
    const std::string model = batchable();
    expectToWork(*start(chain(model + " batch-size=8 batch-timeout-ms=5")), 3);

    const auto patient = start(chain(model + " batch-size=8" + kPatient));
    for (const int channel : {2, 0, 1})
        patient->push(solidFrame(8, 8, channel));
    EXPECT_EQ(column(patient->finish(), "/classes/0/class_id"), Json({2, 0, 1}));
}

TEST_F(Shared, CropsRunInBatches)
{
    const auto pipeline =
        start(fmt::format("tensorconvert ! onnxinfer model={} ! tensordecode ! {} region=objects ! "
                          "onnxinfer name=infer model={} batch-size=2{} ! tensordecode",
                          models.quarters(), kConvert, batchable(), kPatient));
    // Red above, and blue below.
    const BufferPtr blue = solidFrame(8, 4, 2);
    pipeline->push(
        BufferPtr(gst_buffer_append(solidFrame(8, 4, 0).release(), gst_buffer_ref(blue.get()))));
    EXPECT_EQ(column(pipeline->pullLine()["objects"], "/classes/0/class_id"), Json({0, 2}));
    EXPECT_EQ(pipeline->stats("infer").at("batched"), 4);
}

TEST_F(Shared, AModelWithoutABatchAxisSaysSoAndRuns)
{
    const auto pipeline = start(chain(models.colours() + " batch-size=4" + kPatient));
    expectToWork(*pipeline, 3);
    pipeline->finish();
    EXPECT_THAT(pipeline->warnings,
                ElementsAre(test::mentions("batch-size", "colours.onnx", "axis")));
}

} // namespace
} // namespace onnxinfer::gst
