// Decoders that an application registers.
#include "tests/library/support.h"

namespace onnxinfer::gst {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

class CustomDecoders : public ::testing::Test {
protected:
    using Decode = std::function<void(OnnxInferOutputs *, OnnxInferResults *)>;

    void TearDown() override { onnx_infer_unregister_decoder("mine"); }

    static void registerMine(Decode decode)
    {
        const auto call = [](auto *outputs, auto *results, void *data, GError **) -> gboolean {
            (*static_cast<Decode *>(data))(outputs, results);
            return TRUE;
        };
        onnx_infer_register_decoder("mine", call, new Decode(std::move(decode)),
                                    [](void *data) { delete static_cast<Decode *>(data); });
    }

    /// The model's 32x32 pixels are stretched to 320x160.
    std::string line(const std::string &properties) const
    {
        return wideVideo(1) + inferring(models.colours(), properties) + " ! " + kJsonSink;
    }

    Json decoded(const std::string &properties) const
    {
        return Pipeline(line("custom-decoder=mine " + properties)).run().at(0);
    }

    Models models;
};

TEST_F(CustomDecoders, ResultsLandOnTheFrame)
{
    registerMine([](OnnxInferOutputs *outputs, OnnxInferResults *results) {
        const float *rgb =
            onnx_infer_tensor_get_floats(onnx_infer_outputs_get_tensor(outputs, 0), nullptr);
        const int id = onnx_infer_results_add_object(results, rgb[0] > rgb[1] ? "red" : "green", 4,
                                                     0.5f, 8, 16, 16, 99);
        onnx_infer_results_add_keypoint(results, id, 1, 2, 1);
    });
    EXPECT_EQ(decoded("")["objects"], Json::parse(R"([{
        "id": 0, "model": "colours", "label": "red", "class_id": 4, "score": 0.5,
        "x": 80, "y": 80, "w": 160, "h": 80, "keypoints": [[10, 10, 1]]}])"));
}

TEST_F(CustomDecoders, OnlyThePropertiesThatAreSetApply)
{
    registerMine([](OnnxInferOutputs *, OnnxInferResults *results) {
        onnx_infer_results_add_object(results, nullptr, 0, 0.125f, 20, 20, 8, 8);
        onnx_infer_results_add_object(results, nullptr, 0, 0.75f, 0, 0, 10, 10);
        onnx_infer_results_add_object(results, nullptr, 0, 0.5f, 1, 0, 10, 10);
        onnx_infer_results_add_object(results, nullptr, 1, 0.25f, 0, 0, 10, 10);
        onnx_infer_results_add_class(results, ONNX_INFER_FRAME, nullptr, 0, 0.25f);
        onnx_infer_results_add_class(results, ONNX_INFER_FRAME, nullptr, 1, 0.5f);
    });
    const std::string labels = "labels-file=" + models.file("names", "cat\ndog\n");
    const auto scores = [&](const std::string &properties, const char *list = "objects") {
        return column(decoded(labels + " " + properties)[list], "/score");
    };
    EXPECT_EQ(scores(""), Json({0.75, 0.5, 0.25, 0.125}));
    EXPECT_EQ(scores("threshold=0.25"), Json({0.75, 0.5, 0.25}));
    EXPECT_EQ(scores("iou-threshold=0.5"), Json({0.75, 0.25, 0.125}));
    EXPECT_EQ(scores("keep-labels=dog max-detections=1"), Json::array({0.25}));
    EXPECT_EQ(scores("", "classes"), Json({0.5, 0.25}));
    EXPECT_EQ(scores("keep-labels=cat", "classes"), Json::array({0.25}));
    EXPECT_EQ(scores("max-detections=1", "classes"), Json::array({0.5}));

    Pipeline unnamed(line("custom-decoder=mine keep-labels=dog"));
    unnamed.run();
    EXPECT_THAT(unnamed.warnings, ElementsAre(HasSubstr("set labels-file")));

    Pipeline misspelt(line("custom-decoder=mine keep-labels=dgo " + labels));
    misspelt.run();
    EXPECT_THAT(misspelt.errors, ElementsAre(HasSubstr("'dgo', which is not a label")));
}

TEST_F(CustomDecoders, AnObjectsClassesAreNamedAndSorted)
{
    registerMine([](OnnxInferOutputs *, OnnxInferResults *results) {
        const int id = onnx_infer_results_add_object(results, "pet", -1, 1, 0, 0, 8, 8);
        onnx_infer_results_add_class(results, id, nullptr, 0, 0.25f);
        onnx_infer_results_add_class(results, id, nullptr, 1, 0.5f);
    });
    const Json line = decoded("labels-file=" + models.file("names", "cat\ndog\n"));
    EXPECT_EQ(column(line["objects"][0]["classes"], "/label"), Json::array({"dog", "cat"}));
}

TEST_F(CustomDecoders, TheirPiecesInTilesAreJoined)
{
    // A band across each of three tiles, and across the whole frame.
    registerMine([](OnnxInferOutputs *, OnnxInferResults *results) {
        onnx_infer_results_add_object(results, "band", 0, 1, 0, 8, 32, 8);
        onnx_infer_results_add_class(results, ONNX_INFER_FRAME, "striped", 0, 1);
    });
    const Json line =
        Pipeline(fmt::format("{} ! {} region=tiles tile-size=160 ! onnxinfer model={} ! "
                             "tensordecode custom-decoder=mine ! {}",
                             wideVideo(1), kConvert, models.colours(), kJsonSink))
            .run()
            .at(0);
    ASSERT_EQ(line["objects"].size(), 1);
    EXPECT_EQ(boxIn(line["objects"][0]), Json({0, 40, 320, 40}));
    EXPECT_EQ(line["classes"].size(), 1);
}

TEST_F(CustomDecoders, InACascadeTheyDescribeEachObject)
{
    registerMine([](OnnxInferOutputs *, OnnxInferResults *results) {
        onnx_infer_results_set_text(results, ONNX_INFER_FRAME, "seen", 1);
        onnx_infer_results_add_object(results, "part", 0, 1, 0, 0, 16, 16);
    });
    const Json objects =
        Pipeline(wideVideo(1) + inferring(models.quarters(), "max-detections=1") +
                 " ! tensorconvert region=objects scale=1 color-order=rgb fit=stretch "
                 "! onnxinfer model=" +
                 models.colours() + " ! tensordecode custom-decoder=mine ! " + kJsonSink)
            .run()
            .at(0)["objects"];
    ASSERT_EQ(objects.size(), 2u);
    EXPECT_EQ(objects[0]["text"], "seen");
    EXPECT_EQ(objects[1]["id"], 1);
    EXPECT_EQ(objects[1]["parent_id"], 0);
    EXPECT_EQ(boxIn(objects[1]), Json({objects[0]["x"], objects[0]["y"], 80, 40}));
}

TEST_F(CustomDecoders, AModelinfoCanNameOneAndAPropertyOverrulesIt)
{
    registerMine([](OnnxInferOutputs *, OnnxInferResults *results) {
        onnx_infer_results_set_text(results, ONNX_INFER_FRAME, "mine", 1);
    });
    models.file("colours.modelinfo", "[onnxinfer]\ncustom-decoder=mine\n");
    EXPECT_EQ(Pipeline(line("")).run().at(0)["text"], "mine");
    const Json overruled = Pipeline(line("decoder=classes")).run().at(0);
    EXPECT_FALSE(overruled.contains("text"));
    EXPECT_EQ(overruled["classes"][0]["class_id"], 0);
}

TEST_F(CustomDecoders, AnUnknownNameIsAnErrorThatListsTheOthers)
{
    registerMine([](OnnxInferOutputs *, OnnxInferResults *) {});
    Pipeline pipeline(line("custom-decoder=yours"));
    pipeline.run();
    EXPECT_THAT(pipeline.errors,
                ElementsAre(AllOf(HasSubstr("'yours'"), HasSubstr("There are: mine"))));
}

TEST_F(CustomDecoders, AFailureBecomesTheElementsOneError)
{
    const auto refuse = [](OnnxInferOutputs *, OnnxInferResults *, void *,
                           GError **error) -> gboolean {
        g_set_error_literal(error, GST_STREAM_ERROR, GST_STREAM_ERROR_DECODE, "too few rows");
        return FALSE;
    };
    onnx_infer_register_decoder("mine", refuse, nullptr, nullptr);
    Pipeline pipeline(line("custom-decoder=mine"));
    pipeline.run();
    EXPECT_THAT(pipeline.errors,
                ElementsAre(AllOf(HasSubstr("'mine'"), HasSubstr("too few rows"))));
}

TEST_F(CustomDecoders, ItsDataLastsUntilTheLastStreamIsDone)
{
    const auto calls = std::make_shared<int>();
    Pipeline pipeline(wideVideo(3) +
                      inferring(models.colours(), "name=decode custom-decoder=mine") + " ! " +
                      kJsonSink);
    registerMine([calls, &pipeline](OnnxInferOutputs *, OnnxInferResults *) {
        onnx_infer_unregister_decoder("mine");
        pipeline.set("decode", "max-detections", std::to_string(++*calls));
    });
    pipeline.run();
    EXPECT_EQ(*calls, 3);
    EXPECT_EQ(calls.use_count(), 1);
}

} // namespace
} // namespace onnxinfer::gst
