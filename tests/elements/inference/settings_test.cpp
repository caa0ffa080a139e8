// Where the elements take their settings from, and what one stage gives the next.
#include "tests/elements/inference/pipeline.h"
#include "tests/support/model_builder.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <clocale>

namespace onnxinfer::gst {
namespace {

using namespace ::testing;

class Configuration : public Test {
protected:
    /// Its embedding is the mean of each of its input's channels.
    std::string meter(const std::string &name, const std::string &range = "") const
    {
        test::ModelBuilder model;
        model.input("image", {DataType::Float32, {1, 3, 8, 8}});
        model.node("GlobalAveragePool", {"image"}, {"means"}).node("Flatten", {"means"}, {"y"});
        if (!range.empty())
            model.metadata("Image.NominalPixelRange", range)
                .metadata("Image.BitmapPixelFormat", "Bgr8");
        return models.file(name + ".onnx", model.output("y").serialise());
    }

    /// What the model gets for a red frame.
    Json seenBy(const std::string &convert, const std::string &infer)
    {
        Pipeline pipeline(
            fmt::format("appsrc name=in format=time ! tensorconvert {} ! onnxinfer {} "
                        "! tensordecode decoder=embedding ! {}",
                        convert, infer, kJsonSink));
        pipeline.setCaps(rgbCaps(8, 8));
        pipeline.setState(GST_STATE_PLAYING);
        pipeline.push(solidFrame(8, 8, 0));
        const Json lines = pipeline.finish();
        warnings = pipeline.warnings;
        return lines.empty() ? Json(pipeline.errors) : lines[0]["embedding"];
    }

    Models models;
    std::vector<std::string> warnings;
};

TEST_F(Configuration, APropertyBeatsTheModelInfoWhichBeatsTheMetadataWhichBeatsAGuess)
{
    EXPECT_EQ(seenBy("", "model=" + meter("m")), "[1, 0, 0]"_json);
    EXPECT_THAT(warnings, ElementsAre(test::mentions("guessing color-order=rgb scale=")));

    const std::string model = "model=" + meter("m", "NominalRange_0_255");
    EXPECT_EQ(seenBy("", model), "[0, 0, 255]"_json);
    EXPECT_THAT(warnings, IsEmpty());
    EXPECT_EQ(seenBy("color-order=rgb", model), "[255, 0, 0]"_json);

    models.file("m.modelinfo", "[onnxinfer]\nscale=2\n");
    EXPECT_EQ(seenBy("", model), "[0, 0, 510]"_json);
    EXPECT_EQ(seenBy("scale=3", model), "[0, 0, 765]"_json);
    // Even a property that is set to its default.
    EXPECT_NEAR(seenBy("scale=0.00392156862745098", model)[2], 1, 1e-6);
    EXPECT_EQ(
        seenBy("", model + " modelinfo=" + models.file("other é.ini", "[onnxinfer]\nscale=4")),
        "[0, 0, 1020]"_json);
}

TEST_F(Configuration, AModelInfoSpeaksForAllThreeElements)
{
    models.file("my names.txt", "left\r\nright\r\n");
    models.file("quarters.onnx.modelinfo", "[onnxinfer]\ninference-interval=2\nthreads=1\n"
                                           "labels-file=my names.txt\nthreshold=0.85\n");
    const auto labelsWith = [&](const std::string &decode) {
        Pipeline pipeline(
            fmt::format("{} ! tensorconvert ! onnxinfer model={} ! tensordecode {} ! {}",
                        testVideo(2), models.quarters(), decode, kJsonSink));
        const Json lines = pipeline.run();
        EXPECT_EQ(column(lines, "/inferred"), "[true, false]"_json);
        return column(lines.at(0)["objects"], "/label");
    };
    EXPECT_EQ(labelsWith(""), R"(["left"])"_json);
    EXPECT_EQ(labelsWith("threshold=0.5"), R"(["left", "right"])"_json);
}

TEST_F(Configuration, AWrongModelInfoIsOneErrorThatNamesIt)
{
    for (const char *line : {"scale=big", "threads=-1", "threshold=7", "colour=bgr"}) {
        models.file("m.modelinfo", fmt::format("[onnxinfer]\n{}", line));
        Pipeline pipeline(fmt::format("{} ! tensorconvert ! onnxinfer model={} ! tensordecode ! {}",
                                      testVideo(2), meter("m"), kJsonSink));
        pipeline.run();
        EXPECT_THAT(pipeline.errors, ElementsAre(test::mentions("m.modelinfo"))) << line;
    }
}

TEST_F(Configuration, NumbersMeanTheSameInALocaleWithDecimalCommas)
{
    const test::ScratchFolder locales;
    const std::string compile = "localedef -i de_DE -f UTF-8 " + quoted(locales.path() / "commas");
    // NOLINTNEXTLINE(bugprone-command-processor): the line is the test's own.
    ASSERT_EQ(std::system(compile.c_str()), 0) << "it needs Debian's package locales";
    g_setenv("LOCPATH", locales.path().c_str(), TRUE);
    ASSERT_TRUE(std::setlocale(LC_NUMERIC, "commas"));
    g_unsetenv("LOCPATH");
    models.file("m.modelinfo", "[onnxinfer]\nscale=0.5\nmean=0.25\n");
    const Json seen = seenBy("std=0.5", "model=" + meter("m"));
    std::setlocale(LC_NUMERIC, "C");
    EXPECT_EQ(seen, "[254.5, -0.5, -0.5]"_json);
}

TEST_F(Configuration, ASwappedModelBringsItsOwnSettingsFromItsFirstFrame)
{
    models.file("first.modelinfo", "[onnxinfer]\nscale=1\ndecoder=embedding");
    models.file("second.modelinfo", "[onnxinfer]\nscale=2\ncolor-order=bgr\ndecoder=embedding");
    Pipeline pipeline(
        fmt::format("appsrc name=in format=time ! tensorconvert ! onnxinfer name=infer "
                    "model={} ! tensordecode ! {}",
                    meter("first"), kJsonSink));
    pipeline.setCaps(rgbCaps(8, 8));
    pipeline.setState(GST_STATE_PLAYING);
    pipeline.push(solidFrame(8, 8, 0));
    EXPECT_EQ(pipeline.pullLine()["embedding"], "[255, 0, 0]"_json);
    const std::string second = meter("second");
    pipeline.set("infer", "model", second.substr(1, second.size() - 2));
    for (int frame = 0; frame < 2; ++frame) {
        pipeline.push(solidFrame(8, 8, 0));
        EXPECT_EQ(pipeline.pullLine()["embedding"], "[0, 0, 510]"_json);
    }
}

class Cascade : public Test {
protected:
    /// Finds the top left and the bottom right quarter of whatever it is given.
    std::string quarters(const std::string &convert, const std::string &labels) const
    {
        return fmt::format(
            "tensorconvert fit=stretch {} ! onnxinfer model={} ! tensordecode labels-file={}",
            convert, models.quarters(), models.file(labels.substr(0, 3), labels));
    }

    Models models;
};

TEST_F(Cascade, GoesToAnyDepth)
{
    Pipeline pipeline(fmt::format(
        "{} ! {} ! {} ! tensorconvert region=objects region-labels=plate ! onnxinfer model={} ! "
        "tensordecode ! {}",
        testVideo(1), quarters("", "tree\ncar"),
        quarters("region=objects region-labels=car", "plate\nwheel"), models.colours(), kJsonSink));
    const Json objects = pipeline.run().at(0)["objects"];
    EXPECT_EQ(column(objects, "/label"), R"(["tree", "car", "plate", "wheel"])"_json);
    EXPECT_EQ(column(objects, "/parent_id"), "[null, null, 1, 1]"_json);
    EXPECT_EQ(column(objects, "/x"), "[0, 64, 64, 96]"_json);
    EXPECT_EQ(column(objects, "/h"), "[48, 48, 24, 24]"_json);
    EXPECT_EQ(column(objects, "/classes/0/class_id"), "[null, null, 0, null]"_json);
}

TEST_F(Cascade, FindsThingsInTheMarginAroundAnObject)
{
    Pipeline pipeline(fmt::format(
        "{} ! {} ! {} ! {}", testVideo(1), quarters("", "one\ntwo"),
        quarters("region=objects region-labels=one region-margin=1.5", "three\nfour"), kJsonSink));
    const Json lines = pipeline.run();
    ASSERT_EQ(lines.size(), 1) << PrintToString(pipeline.errors);
    // The crop is 96x72 at (-16, -12), and only the frame's edge cuts what is found in it.
    EXPECT_EQ(column(lines[0]["objects"], "/w"), "[64, 64, 32, 48]"_json);
    EXPECT_EQ(column(lines[0]["objects"], "/x"), "[0, 64, 0, 32]"_json);
}

TEST_F(Cascade, TwoModelsOnWholeFramesKeepBothResults)
{
    Pipeline pipeline(fmt::format("{} ! {} ! {} ! {}", testVideo(1), quarters("", "one\ntwo"),
                                  quarters("", "three\nfour"), kJsonSink));
    const Json objects = pipeline.run().at(0)["objects"];
    EXPECT_EQ(column(objects, "/label"), R"(["one", "two", "three", "four"])"_json);
    EXPECT_EQ(column(objects, "/id"), "[0, 1, 2, 3]"_json);
}

TEST_F(Cascade, TracksEachWholeFrameModelAtItsOwnInterval)
{
    const std::string model = models.quarters();
    const std::filesystem::path first = model.substr(1, model.size() - 2);
    const std::filesystem::path second = first.parent_path() / "second.onnx";
    std::filesystem::copy_file(first, second);
    Pipeline pipeline(fmt::format(
        "{} ! {} keep-labels=one ! tensorconvert inference-interval=3 fit=stretch ! onnxinfer "
        "model={} ! tensordecode labels-file={} keep-labels=four ! tensortrack max-lost-ms=0 ! {}",
        testVideo(4), quarters("", "one\ntwo"), quoted(second),
        models.file("second.txt", "three\nfour"), kJsonSink));
    const Json lines = pipeline.run();
    EXPECT_EQ(column(lines, "/objects/1/track_id"), "[2, 2, 2, 2]"_json);
    EXPECT_EQ(column(lines, "/objects/1/predicted"), "[null, true, true, null]"_json);
}

TEST_F(Cascade, TurnsCropsAsTheFirstStageTurnedTheFrame)
{
    const auto leftEdges = [&](const std::string &properties) {
        Pipeline pipeline(fmt::format("{} ! {} keep-labels=one ! {} ! {}", testVideo(1),
                                      quarters("video-direction=180", "one\ntwo"),
                                      quarters("region=objects " + properties, "three\nfour"),
                                      kJsonSink));
        return column(pipeline.run().at(0)["objects"], "/x");
    };
    EXPECT_EQ(leftEdges(""), "[64, 96, 64]"_json);
    EXPECT_EQ(leftEdges("video-direction=identity"), "[64, 64, 96]"_json);
}

TEST_F(Cascade, SkipsPredictedObjects)
{
    Pipeline pipeline(fmt::format("{} ! {} ! tensortrack ! {} ! {}", testVideo(2),
                                  quarters("inference-interval=2", "one\ntwo"),
                                  quarters("region=objects", "three\nfour"), kJsonSink));
    const Json lines = pipeline.run();
    EXPECT_EQ(lines.at(0)["objects"].size(), 6);
    // What the second model found comes along, and it has not looked again.
    EXPECT_EQ(column(lines.at(1)["objects"], "/predicted"), Json(std::vector(6, true)));
}

TEST_F(Cascade, GivesEachCropOfAFreeSizeItsOwnShape)
{
    test::ModelBuilder ruler;
    ruler.input("image", {DataType::Float32, {1, 3, kFreeAxis, kFreeAxis}});
    ruler.node("Shape", {"image"}, {"shape"}).node("Cast", {"shape"}, {"y"}, {{"to", int64_t{1}}});
    Pipeline pipeline(fmt::format("{} ! {} ! {} ! tensorconvert region=objects "
                                  "region-labels=two,three ! onnxinfer model={} ! "
                                  "tensordecode decoder=embedding ! {}",
                                  testVideo(2), quarters("", "one\ntwo"),
                                  quarters("region=objects region-labels=one", "three\nfour"),
                                  models.file("ruler.onnx", ruler.output("y").serialise()),
                                  kJsonSink));
    const Json lines = pipeline.run();
    ASSERT_EQ(lines.size(), 2) << PrintToString(pipeline.errors);
    // Of 64x48 and 32x24 pixels.
    EXPECT_EQ(column(lines[1]["objects"], "/embedding"),
              "[null, [1, 3, 64, 64], [1, 3, 32, 32], null]"_json);
}

TEST_F(Cascade, FindsEachLineOfAPageAndReadsIt)
{
    REQUIRE_TEST_DATA(corpus, "corpus", "media/page.png", "models/ppocr_v3_det.onnx",
                      "models/ppocr_v2_rec_en.onnx");
    Pipeline pipeline(fmt::format(
        "filesrc location={} ! pngdec ! tensorconvert ! onnxinfer model={} ! tensordecode ! "
        "tensorconvert region=objects ! onnxinfer model={} ! tensordecode ! {}",
        quoted(corpus / "media/page.png"), quoted(corpus / "models/ppocr_v3_det.onnx"),
        quoted(corpus / "models/ppocr_v2_rec_en.onnx"), kJsonSink));
    EXPECT_THAT(column(pipeline.run().at(0)["objects"], "/text").get<std::vector<std::string>>(),
                ElementsAre(HasSubstr("Region-based"), HasSubstr("Let us first determine markers"),
                            HasSubstr("markers are pixels"), HasSubstr("unambiguously as either"),
                            HasSubstr("two extreme parts"), HasSubstr("histogram of grey values"),
                            HasSubstr("zeros_like")));
    EXPECT_THAT(pipeline.warnings, IsEmpty());
}

} // namespace
} // namespace onnxinfer::gst
