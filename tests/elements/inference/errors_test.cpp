// Each mistake gives one bus error, which says what to do.
#include "tests/elements/inference/pipeline.h"

#include <nlohmann/json.hpp>

namespace onnxinfer::gst {
namespace {

using namespace ::testing;
using test::mentions;

/// A source whose first query still waits in a queue when the pipeline is stopped takes that for a
/// failed negotiation.
GstBusSyncReply dropRaceWithStopping(GstBus * /*bus*/, GstMessage *message, void * /*data*/)
{
    if (GST_MESSAGE_TYPE(message) != GST_MESSAGE_ERROR ||
        !GST_OBJECT_FLAG_IS_SET(GST_MESSAGE_SRC(message), GST_ELEMENT_FLAG_SOURCE))
        return GST_BUS_PASS;
    const char *debug = gst_structure_get_string(gst_message_get_structure(message), "debug");
    if (!debug || !Value(debug, HasSubstr("not-negotiated")))
        return GST_BUS_PASS;
    gst_message_unref(message);
    return GST_BUS_DROP;
}

class Errors : public Test {
protected:
    static std::string onlyError(Pipeline &pipeline)
    {
        pipeline.run();
        EXPECT_EQ(pipeline.errors.size(), 1) << PrintToString(pipeline.errors);
        return pipeline.errors.empty() ? "" : pipeline.errors[0];
    }

    /// The source never ends, so it has to be stopped by the error. Queues add errors of their own
    /// if they are given the chance.
    static std::string errorOf(const std::string &elements)
    {
        Pipeline direct(fmt::format("{} ! {} ! fakesink", testVideo(-1), elements));
        std::string queued = elements;
        for (size_t at = 0; (at = queued.find(" ! ", at)) != std::string::npos; at += 11)
            queued.insert(at, " ! queue");
        Pipeline apart(fmt::format("{} ! queue ! {} ! queue ! fakesink", testVideo(-1), queued));
        gst_bus_set_sync_handler(GST_ELEMENT_BUS(apart.get()), dropRaceWithStopping, nullptr,
                                 nullptr);
        const std::string error = onlyError(direct);
        EXPECT_EQ(onlyError(apart).substr(0, 40), error.substr(0, 40));
        return error;
    }

    std::string modelError(const std::string &model) const
    {
        return errorOf("tensorconvert ! onnxinfer model=" + model + " ! tensordecode");
    }

    std::string convertError(const std::string &properties) const
    {
        return errorOf(
            fmt::format("tensorconvert {} ! onnxinfer model={}", properties, models.colours()));
    }

    std::string decodeError(const std::string &properties) const
    {
        return errorOf(fmt::format("tensorconvert ! onnxinfer model={} ! tensordecode {}",
                                   models.quarters(), properties));
    }

    Models models;
};

TEST_F(Errors, MissingOrBrokenModel)
{
    EXPECT_THAT(errorOf("tensorconvert ! onnxinfer"), mentions("set the property model"));
    EXPECT_THAT(modelError("/nowhere/m.onnx"), mentions("/nowhere/m.onnx", "check the path"));
    EXPECT_THAT(modelError(models.file("empty.onnx", "")), mentions("empty.onnx", "is empty"));
    EXPECT_THAT(modelError(models.file("page.onnx", "<!DOCTYPE html><html></html>")),
                mentions("page.onnx", "HTML"));
}

TEST_F(Errors, ModelThatTakesNoSinglePicture)
{
    EXPECT_THAT(modelError(models.echo({{DataType::Float32, {1, 576}}})),
                mentions("float32[1,576]", "appsrc"));
    EXPECT_THAT(modelError(models.echo({{DataType::Float32, {4, 3, 8, 8}}})),
                mentions("batch of 4", "export"));
}

TEST_F(Errors, MissingLabels)
{
    EXPECT_THAT(decodeError("labels-file=/nowhere/l.txt"),
                mentions("labels", "/nowhere/l.txt", "check the path"));
}

TEST_F(Errors, LabelsThatDoNotFit)
{
    EXPECT_THAT(decodeError("labels-file=" + models.file("five.txt", "a\nb\nc\nd\ne\n")),
                mentions("five.txt", "5 names", "2 classes", "use the list"));
    EXPECT_THAT(decodeError("keep-labels=cot labels-file=" + models.file("two.txt", "cat\ndog")),
                mentions("'cot'", "'cat'"));
}

TEST_F(Errors, WrongDecoder)
{
    EXPECT_THAT(decodeError("decoder=yunet"), mentions("decoder=yunet", "Set decoder=yolox"));
}

TEST_F(Errors, WrongDecoderIsRefusedEvenIfNothingIsInferred)
{
    EXPECT_THAT(errorOf(fmt::format("tensorconvert region=objects ! onnxinfer model={} ! "
                                    "tensordecode decoder=yolox",
                                    models.colours())),
                mentions("Set decoder=classes"));
}

TEST_F(Errors, SizeMismatchNamesBothShapes)
{
    EXPECT_THAT(convertError("width=48 height=16"), mentions("[1,3,16,48]", "[1,3,32,32]"));
    EXPECT_THAT(convertError("! application/x-tensors,shapes=<<1,3,8,8>>"),
                mentions("[1,3,8,8]", "[1,3,32,32]"));
}

TEST_F(Errors, FreeSizeThatTheModelCannotTake)
{
    EXPECT_THAT(
        errorOf("tensorconvert width=7 height=9 ! onnxinfer model=" + models.coloursOfEvenSize()),
        mentions("[1,3,9,7]", "multiple of 32"));
}

TEST_F(Errors, SenselessNormalisation)
{
    EXPECT_THAT(convertError("mean=1:2:3"), mentions("mean", "'1:2:3' is not a number"));
    EXPECT_THAT(convertError("mean=0,5"), mentions("mean has 2 numbers", "points for decimals"));
    EXPECT_THAT(convertError("std=1,0,1"), mentions("std must not be 0"));
}

TEST_F(Errors, ElementsOutOfPlace)
{
    EXPECT_THAT(errorOf("tensorconvert ! tensordecode"), mentions("put onnxinfer before"));
}

TEST_F(Errors, ConsumerThatCannotTakeTheVideo)
{
    Pipeline pipeline(fmt::format("appsrc name=in format=time ! tensorconvert ! onnxinfer model={} "
                                  "! tensordecode ! video/x-raw,format=NV12 ! fakesink",
                                  models.colours()));
    pipeline.setCaps(rgbCaps(4, 4));
    pipeline.setState(GST_STATE_PAUSED);
    pipeline.push(solidFrame(4, 4, 0));
    EXPECT_THAT(onlyError(pipeline), mentions("RGB", "NV12", "put videoconvert"));
}

TEST_F(Errors, TensorsOfTheWrongSizeOrCaps)
{
    const auto errorFor = [&](const std::string &fields, size_t size = 12,
                              const std::string &after = "fakesink") {
        Pipeline pipeline(fmt::format("appsrc name=in ! onnxinfer model={} ! {}",
                                      models.echo({{DataType::Float32, {1, 4}}}), after));
        pipeline.setCaps("application/x-tensors" + fields);
        pipeline.setState(GST_STATE_PAUSED);
        pipeline.push(BufferPtr(gst_buffer_new_allocate(nullptr, size, nullptr)));
        return onlyError(pipeline);
    };
    EXPECT_THAT(errorFor(""), mentions("12 bytes", "float32[1,4] takes 16"));
    EXPECT_THAT(errorFor(",shapes=<<1,3>>"), mentions("float32[1,3]", "float32[1,4]"));
    EXPECT_THAT(errorFor(",types=<uint8>"), mentions("uint8[1,4]", "float32[1,4]"));
    EXPECT_THAT(errorFor(",types=<real>"), mentions("'real' is not a type"));
    EXPECT_THAT(errorFor(",shapes=<1,4>"), mentions("array of its own", "shapes=<<1,3,224,224>>"));
    EXPECT_THAT(errorFor("", 16, "tensordecode ! fakesink"), mentions("put tensorconvert before"));
}

TEST_F(Errors, MissingDeviceFallsBackOnlyIfAllowed)
{
    const std::string infer =
        fmt::format("{} ! onnxinfer device=npu model={}", kConvert, models.colours());
    EXPECT_THAT(errorOf(infer + " fallback=false"), mentions("npu", "fallback"));

    Pipeline pipeline(fmt::format("{} ! {} ! tensordecode ! {}", testVideo(2), infer, kJsonSink));
    EXPECT_EQ(pipeline.run().size(), 2);
    EXPECT_THAT(pipeline.warnings, ElementsAre(mentions("running on the CPU", "NPU")));
    EXPECT_THAT(pipeline.notices, ElementsAre(mentions("onnxinfer-fallback", "from=(string)npu")));
}

TEST_F(Errors, GuessedSettingsGiveOneWarning)
{
    Pipeline pipeline(
        fmt::format("{} ! tensorconvert color-order=bgr ! onnxinfer model={} ! fakesink",
                    testVideo(3), models.colours()));
    pipeline.run();
    EXPECT_THAT(pipeline.warnings,
                ElementsAre(AllOf(mentions("scale=0.0039", "fit=letterbox", "pad-value=114"),
                                  Not(HasSubstr("color-order")))));
}

TEST_F(Errors, CascadeMistakesGiveAWarning)
{
    const std::string detector =
        fmt::format("{} ! onnxinfer model={} ! tensordecode labels-file={} ! ", kConvert,
                    models.quarters(), models.file("l.txt", "up\ndown"));
    const auto warningsOf = [&](const std::string &before, const std::string &properties) {
        Pipeline pipeline(fmt::format("{} ! {}tensorconvert color-order=rgb scale=1 fit=stretch {} "
                                      "! onnxinfer model={} ! tensordecode ! {}",
                                      testVideo(3), before, properties, models.colours(),
                                      kJsonSink));
        EXPECT_EQ(pipeline.run().at(0)["inferred"], !before.empty());
        return pipeline.warnings;
    };
    EXPECT_THAT(warningsOf("", "region=objects"), ElementsAre(mentions("put a detector")));
    EXPECT_THAT(warningsOf(detector, "region-labels=up"), ElementsAre(mentions("region=objects")));
    EXPECT_THAT(warningsOf(detector, "region=objects region-labels=Up"),
                ElementsAre(mentions("'Up'", "'up'")));
    EXPECT_THAT(warningsOf(detector, "region=objects region-labels=up,dwon"),
                ElementsAre(mentions("'dwon'", "nearest: 'down'")));
    EXPECT_THAT(warningsOf(detector, "region=objects region-labels=up,down"), IsEmpty());
    const std::string classifier =
        fmt::format("tensorconvert color-order=rgb scale=1 fit=stretch region=objects ! "
                    "onnxinfer model={} ! tensordecode labels-file={} ! ",
                    models.colours(), models.file("colours.txt", "red\ngreen\nblue"));
    EXPECT_THAT(warningsOf(detector + classifier, "region=objects region-labels=red"),
                ElementsAre(mentions("'red'", "nearest: 'up'")));

    const auto detectorWith = [&](const std::string &properties) {
        return detector.substr(0, detector.rfind('!')) + properties + " ! ";
    };
    EXPECT_THAT(warningsOf(detectorWith("keep-labels=up"), "region=objects region-labels=down"),
                ElementsAre(mentions("'down'", "nearest: 'up'")));
    EXPECT_THAT(warningsOf(detectorWith("threshold=1"), "region=objects region-labels=down"),
                IsEmpty());
}

TEST_F(Errors, FramesWithoutResultsGiveOneWarning)
{
    Pipeline pipeline(testVideo(3) + " ! " + kJsonSink);
    pipeline.run();
    EXPECT_THAT(pipeline.warnings, ElementsAre(mentions("put tensordecode before")));
}

TEST_F(Errors, ElementWorksAgainOnceTheMistakeIsCorrected)
{
    Pipeline pipeline(
        fmt::format("{} ! {} ! onnxinfer name=infer model=/nowhere ! tensordecode name=decode "
                    "decoder=yunet ! {}",
                    testVideo(2), kConvert, kJsonSink));
    onlyError(pipeline);
    pipeline.errors.clear();
    pipeline.set("infer", "model", models.colours());
    onlyError(pipeline);
    pipeline.errors.clear();
    pipeline.set("decode", "decoder", "auto");
    EXPECT_EQ(pipeline.run().size(), 2);
}

} // namespace
} // namespace onnxinfer::gst
