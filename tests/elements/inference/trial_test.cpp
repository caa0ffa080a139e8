// Models whose files leave their task, colours or size open: understood by a trial, or refused.
#include "tests/elements/inference/pipeline.h"
#include "tests/support/model_builder.h"

#include <fmt/format.h>
#include <gst/video/video.h>
#include <nlohmann/json.hpp>

namespace onnxinfer::gst {
namespace {

using namespace ::testing;
using test::mentions;
using test::ModelBuilder;

class Understanding : public Test {
protected:
    static ModelBuilder taking(int64_t side = 16)
    {
        ModelBuilder model;
        model.input("image", {DataType::Float32, {1, 3, side, side}});
        return model;
    }

    /// A layer whose eight channels are the brightness of `input` times 1 to 8.
    static void addLayer(ModelBuilder &model, const std::string &input)
    {
        std::vector<float> weights;
        for (int k = 1; k <= 8; ++k)
            weights.insert(weights.end(), 3, float(k) / 3);
        model.constant("w", Tensor::of({8, 3, 1, 1}, weights))
            .node("Conv", {input, "w"}, {"layer"});
    }

    static ModelBuilder &endInEmbedding(ModelBuilder &model, const std::string &map)
    {
        model.node("GlobalAveragePool", {map}, {"means"}).node("Flatten", {"means"}, {"embedding"});
        return model.output("embedding");
    }

    std::string lineFor(const ModelBuilder &model, const std::string &convert,
                        const std::string &end)
    {
        return fmt::format("{} ! tensorconvert name=convert {} ! onnxinfer model={} ! {}",
                           testVideo(2, "white"), convert,
                           models_.file(fmt::format("m{}.onnx", ++count_), model.serialise()), end);
    }

    /// What the first value of a white picture became, or the errors.
    Json whiteFor(const ModelBuilder &model, const std::string &convert = "",
                  const std::string &end = "tensordecode ! fakesink")
    {
        Pipeline pipeline(lineFor(model, convert, end));
        std::vector<float> tensor;
        pipeline.probe("convert", "src", GST_PAD_PROBE_TYPE_BUFFER, [&](GstPadProbeInfo *info) {
            tensor = valuesOf<float>(GST_PAD_PROBE_INFO_BUFFER(info));
        });
        pipeline.run();
        tensorLength = tensor.size();
        return pipeline.errors.empty() ? Json(std::round(tensor.at(0) * 10.0) / 10)
                                       : Json(pipeline.errors);
    }

    /// The first picture that the model makes of a white one, with its caps.
    SamplePtr pictureFrom(const ModelBuilder &model, const std::string &convert)
    {
        Pipeline pipeline(lineFor(model, convert, "tensordecode ! appsink name=out"));
        EXPECT_TRUE(pipeline.setState(GST_STATE_PLAYING));
        return pipeline.pull();
    }

    size_t tensorLength = 0;

private:
    Models models_;
    int count_ = 0;
};

TEST_F(Understanding, ADoubtThatMovesTheResultsIsOneErrorWhoseSettingsWork)
{
    ModelBuilder model = taking();
    addLayer(model, "image");
    const Json errors = whiteFor(endInEmbedding(model, "layer"));
    ASSERT_EQ(errors.size(), 1);
    const std::string error = errors[0];
    ASSERT_THAT(error, mentions("does not show which range", "The likeliest:\n"));

    const size_t start = error.find('\n') + 1;
    EXPECT_EQ(whiteFor(model, error.substr(start, error.find('\n', start) - start)), 1);
}

TEST_F(Understanding, ADoubtThatDoesNotNeedsNoSettling)
{
    ModelBuilder model = taking();
    addLayer(model, "image");
    model.constant("one", Tensor::of({8}, std::vector<float>(8, 1)))
        .constant("zero", Tensor::of({8}, std::vector<float>(8)));
    model.node("InstanceNormalization", {"layer", "one", "zero"}, {"normal"})
        .node("Relu", {"normal"}, {"bent"});
    EXPECT_TRUE(whiteFor(endInEmbedding(model, "bent")).is_number());
}

TEST_F(Understanding, TensorsForTheApplicationKeepTheDefaults)
{
    ModelBuilder model = taking(kFreeAxis);
    addLayer(model, "image");
    endInEmbedding(model, "layer");
    for (const char *end : {"tensordecode decoder=raw ! fakesink", "fakesink"}) {
        EXPECT_EQ(whiteFor(model, "", end), 1) << end;
        EXPECT_EQ(tensorLength, 3 * 128 * 96) << end;
    }
}

TEST_F(Understanding, BatchNormalisationRemembersTheRange)
{
    // ImageNet's published statistics: a mean of 114 and a deviation of 58.
    struct Range {
        float mean;
        float deviation;
        double white;
    };
    for (const auto [mean, deviation, white] :
         {Range{0, 255, 1}, {0, 1, 255}, {127.5f, 127.5f, 1}, {114, 58, 2.2}, {114, 1, 132}}) {
        std::vector<float> means, variances;
        for (int k = 1; k <= 8; ++k) {
            means.push_back(float(k) * (114 - mean) / deviation);
            variances.push_back(std::pow(float(k) * 58 / deviation, 2.0f));
        }
        ModelBuilder model = taking();
        addLayer(model, "image");
        model.constant("one", Tensor::of({8}, std::vector<float>(8, 1)))
            .constant("zero", Tensor::of({8}, std::vector<float>(8)));
        model.constant("mean", Tensor::of({8}, means))
            .constant("variance", Tensor::of({8}, variances));
        model.node("BatchNormalization", {"layer", "one", "zero", "mean", "variance"}, {"normal"});
        EXPECT_EQ(whiteFor(endInEmbedding(model, "normal"), "color-order=rgb"), white)
            << mean << " " << deviation;
    }
}

TEST_F(Understanding, AGraphThatNormalisesIsGivenWhatItExpects)
{
    for (const float white : {255.0f, 1.0f}) {
        ModelBuilder model = taking();
        model.constant("half", Tensor::of({1}, std::vector{white / 2}));
        model.node("Sub", {"image", "half"}, {"centred"})
            .node("Div", {"centred", "half"}, {"signed"});
        addLayer(model, "signed");
        EXPECT_EQ(whiteFor(endInEmbedding(model, "layer")), white);
    }
}

TEST_F(Understanding, AFamilysColoursAllowForWhatTheGraphDoesFirst)
{
    // A classifier of Ultralytics takes 0..1, which 255 reaches through either stem.
    for (const std::string type : {"Div", "Mul"}) {
        ModelBuilder model = taking();
        model.metadata("task", "classify")
            .constant("k", Tensor::of({1}, std::vector{type == "Div" ? 255 : 1.0f / 255}))
            .constant("order", Tensor::of({3}, Shape{2, 1, 0}));
        model.node("Gather", {"image", "order"}, {"reversed"}, {{"axis", int64_t{1}}})
            .node(type, {"reversed", "k"}, {"unit"});
        addLayer(model, "unit");
        model.node("GlobalAveragePool", {"layer"}, {"y"}).output("y");
        EXPECT_EQ(whiteFor(model), 255) << type;
    }
}

TEST_F(Understanding, ColoursThatWereGuessedForRawAreNotDecodedLater)
{
    ModelBuilder model = taking();
    addLayer(model, "image");
    Pipeline pipeline(lineFor(endInEmbedding(model, "layer"), "",
                              "tensordecode name=decode decoder=raw ! " + kJsonSink));
    pipeline.probe("decode", "sink", GST_PAD_PROBE_TYPE_BUFFER,
                   [&](GstPadProbeInfo *) { pipeline.set("decode", "decoder", "embedding"); });
    const Json lines = pipeline.run();
    ASSERT_EQ(lines.size(), 2);
    EXPECT_FALSE(lines[1].contains("embedding"));
    EXPECT_THAT(pipeline.warnings, Contains(mentions("guessed for decoder=raw", "tensorconvert")));
}

TEST_F(Understanding, ASizeThatMovesTheResultsMustBeStated)
{
    ModelBuilder model = taking(kFreeAxis);
    addLayer(model, "image");
    model.node("ReduceL1", {"layer"}, {"embedding"}, {{"axes", Shape{2, 3}}}).output("embedding");
    EXPECT_THAT(whiteFor(model, "scale=1").dump(), mentions("which size", "width=224 height=224"));
    EXPECT_EQ(whiteFor(model, "scale=1 width=8 height=8"), 255);
}

TEST_F(Understanding, AGraphThatTakesOneSizeGetsIt)
{
    ModelBuilder model = taking(kFreeAxis);
    model.constant("flat", Tensor::of({2}, Shape{3, 224 * 224}))
        .node("Reshape", {"image", "flat"}, {"rows"});
    model
        .node("ReduceMean", {"rows"}, {"embedding"}, {{"axes", Shape{1}}, {"keepdims", int64_t{0}}})
        .output("embedding");
    EXPECT_EQ(whiteFor(model), 1);
    EXPECT_EQ(tensorLength, 3 * 224 * 224);
}

TEST_F(Understanding, APictureComesOutInItsOwnRange)
{
    for (const auto [gain, offset] : {std::pair{255.0f, 0.0f}, {2, -1}, {1, 0}}) {
        ModelBuilder model = taking();
        model.constant("gain", Tensor::of({1}, std::vector{gain * 0.9f}))
            .constant("offset", Tensor::of({1}, std::vector{offset}));
        model.node("Mul", {"image", "gain"}, {"scaled"})
            .node("Add", {"scaled", "offset"}, {"y"})
            .output("y");
        const SamplePtr sample = pictureFrom(model, "color-order=rgb scale=0.00392157 fit=stretch");
        EXPECT_NEAR(valuesOf<uint8_t>(gst_sample_get_buffer(sample.get())).at(0), 229.5, 1) << gain;
    }
}

TEST_F(Understanding, DepthIsAGreyVideoFromItsLeastToItsMost)
{
    ModelBuilder model = taking(4);
    model.constant("depths",
                   Tensor::of({1, 4, 4}, std::vector<float>{10, 20, 30, 40, 50, 10, 10, 10, 10, 10,
                                                            10, 10, 10, 10, 10, 10}));
    model.node("Identity", {"depths"}, {"predicted_depth"}).output("predicted_depth");
    const SamplePtr sample = pictureFrom(model, "");
    GstVideoInfo info;
    ASSERT_TRUE(gst_video_info_from_caps(&info, gst_sample_get_caps(sample.get())));
    EXPECT_EQ(GST_VIDEO_INFO_FORMAT(&info), GST_VIDEO_FORMAT_GRAY8);
    auto pixels = valuesOf<uint8_t>(gst_sample_get_buffer(sample.get()));
    pixels.resize(6);
    EXPECT_THAT(pixels, ElementsAre(0, 64, 128, 191, 255, 0));
}

TEST_F(Understanding, AFlatVectorThatDrawsAShapeIsPoints)
{
    for (const auto [least, most] : {std::pair{0.0f, 1.0f}, {-1, 1}, {0, 16}}) {
        std::vector<float> ring;
        for (int i = 0; i < 68; ++i) {
            for (const float place : {std::cos(float(i) / 11), std::sin(float(i) / 11)})
                ring.push_back(std::lerp(least, most, 0.5f + 0.4f * place));
        }
        ModelBuilder model = taking();
        model.constant("none", Tensor::of({3, 136}, std::vector<float>(408)))
            .constant("ring", Tensor::of({136}, ring));
        model.node("GlobalAveragePool", {"image"}, {"means"}).node("Flatten", {"means"}, {"flat"});
        model.node("Gemm", {"flat", "none", "ring"}, {"y"}).output("y");
        Pipeline pipeline(lineFor(model, "", "tensordecode ! " + kJsonSink));
        const Json lines = pipeline.run();
        ASSERT_FALSE(lines.empty()) << PrintToString(pipeline.errors);
        EXPECT_EQ(lines[0]["keypoints"].size(), 68);
        EXPECT_EQ(lines[0]["keypoints"][0], "[115.2, 48, 1]"_json) << least << " " << most;
    }
}

} // namespace
} // namespace onnxinfer::gst
