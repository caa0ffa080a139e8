// Our plugin beside GStreamer 1.26's own analytics elements.
#include "tests/elements/inference/pipeline.h"
#include "tests/elements/metadata/support.h"
#include "tests/support/model_builder.h"

#include <gst/analytics/analytics.h>
#include <nlohmann/json.hpp>

#include <cmath>
#include <map>

namespace onnxinfer::gst {
namespace {

bool hasElement(const char *name)
{
    return ObjectPtr<GstElementFactory>(gst_element_factory_find(name)) != nullptr;
}

/// A model for pictures of 64x64 whose outputs never change.
test::ModelBuilder constantModel(const std::map<std::string, Tensor> &outputs)
{
    test::ModelBuilder model;
    model.input("images", {DataType::Float32, {1, 3, 64, 64}});
    for (const auto &[name, values] : outputs) {
        model.constant(name + "-values", values)
            .node("Identity", {name + "-values"}, {name})
            .output(name, values.type());
    }
    return model;
}

class UpstreamOverlay : public ::testing::Test {
protected:
    void SetUp() override
    {
        if (!hasElement("objectdetectionoverlay"))
            GTEST_SKIP() << "objectdetectionoverlay is not installed";
    }

    /// On a black frame of 128x128.
    void draw(const std::string &model, const char *decode)
    {
        Pipeline pipeline(fmt::format(
            "videotestsrc num-buffers=1 pattern=black ! video/x-raw,format=BGRx,width=128,"
            "height=128 ! {} ! onnxinfer model={} ! tensordecode {} ! objectdetectionoverlay "
            "draw-labels=false ! video/x-raw ! appsink name=out",
            kConvert, model, decode));
        ASSERT_TRUE(pipeline.setState(GST_STATE_PLAYING));
        pixels_ = valuesOf<uint8_t>(gst_sample_get_buffer(pipeline.pull().get()));
    }

    bool isDrawn(size_t x, size_t y) const { return pixels_.at(4 * (128 * y + x) + 1) > 128; }

private:
    std::vector<uint8_t> pixels_;
};

TEST_F(UpstreamOverlay, DrawsOurBoxes)
{
    draw(Models().quarters(), "decoder=yolox threshold=0.85");
    // The box is the top left quarter.
    EXPECT_TRUE(isDrawn(64, 32));
    EXPECT_TRUE(isDrawn(32, 64));
    EXPECT_FALSE(isDrawn(32, 32));
    EXPECT_FALSE(isDrawn(64, 96));
}

TEST_F(UpstreamOverlay, ReachesTheCornersOfOurTurnedBoxes)
{
    constexpr size_t kCells = 84;
    const std::array row{32.f, 32.f, 50.f, 10.f, 0.9f, std::atan2(3.f, 4.f)};
    std::vector<float> rows(row.size() * kCells);
    for (size_t i = 0; i < row.size(); ++i)
        rows[i * kCells] = row[i];
    const test::ScratchFolder folder;
    draw(quoted(constantModel({{"output0", Tensor::of<float>({1, 6, kCells}, rows)}})
                    .metadata("author", "Ultralytics")
                    .metadata("task", "obb")
                    .metadata("names", "{0: 'ship'}")
                    .save(folder.path() / "obb.onnx")),
         "");
    // 1.26 draws the upright box around it, which has its corners too.
    for (const auto &[x, y] : {std::pair{46, 22}, {34, 38}, {-46, -22}, {-34, -38}})
        EXPECT_TRUE(isDrawn(64 + x, 64 + y)) << x << "," << y;
    EXPECT_FALSE(isDrawn(64 + 50, 64));
}

// 1.28 has other ids.
#if !GST_CHECK_VERSION(1, 28, 0)
TEST(Upstream, DecodesOurTensorsAndWeCascadeOnItsBoxes)
{
    if (!hasElement("ssdobjectdetector"))
        GTEST_SKIP() << "ssdobjectdetector is not installed";
    const Models models;
    const test::ScratchFolder folder;
    const std::map<std::string, Tensor> outputs{
        {"Boxes", Tensor::of<float>({1, 1, 4}, {0.25f, 0.5f, 0.75f, 0.75f})},
        {"Classes", Tensor::of<float>({1, 1}, {1})},
        {"NumDetections", Tensor::of<float>({1}, {1})},
        {"Scores", Tensor::of<float>({1, 1}, {0.75f})}};
    std::string info = "[modelinfo]\nversion=1.0\n";
    for (const auto &[name, values] : outputs)
        info += fmt::format("[{0}]\ndir=output\nid=Gst.Model.ObjectDetector.{0}\n", name);
    folder.write("ssd.modelinfo", info);
    Pipeline pipeline(fmt::format(
        "{} ! {} ! onnxinfer model={} ! tensordecode decoder=raw ! ssdobjectdetector label-file={} "
        "! tensorconvert region=objects ! onnxinfer model={} ! tensordecode ! {}",
        testVideo(1, "blue"), kConvert,
        quoted(constantModel(outputs).save(folder.path() / "ssd.onnx")),
        models.file("labels.txt", "cat\ndog\n"), models.colours(), kJsonSink));
    const Json objects = pipeline.run().at(0)["objects"];
    ASSERT_EQ(objects.size(), 1u);
    const Json &dog = objects[0];
    EXPECT_EQ(Json({dog["label"], dog["score"], dog["x"], dog["y"], dog["w"], dog["h"]}),
              Json({"dog", 0.75, 64, 24, 32, 48}));
    EXPECT_EQ(dog["classes"][0]["class_id"], 2);
}
#endif

TEST(Upstream, OnnxInferenceAgreesWithUsInOneProcess)
{
    if (!hasElement("onnxinference"))
        GTEST_SKIP() << "onnxinference is not installed";
    const Tensor weights({DataType::Float32, {8, 3, 3, 3}});
    std::ranges::generate(weights.values<float>(), [i = 0.f]() mutable { return std::sin(++i); });
    const test::ScratchFolder folder;
    const std::string model = quoted(test::ModelBuilder()
                                         .input("image", {DataType::Float32, {1, 3, 32, 32}})
                                         .constant("weights", weights)
                                         .node("Conv", {"image", "weights"}, {"maps"})
                                         .output("maps", {DataType::Float32, {1, 8, 30, 30}})
                                         .metadata("maps", "their-maps")
                                         .save(folder.path() / "conv.onnx"));
    folder.write("conv.modelinfo", "[modelinfo]\nversion=1.0\n[maps]\ndir=output\nid=our-maps\n");
    Pipeline pipeline(fmt::format(
        "videotestsrc num-buffers=1 ! video/x-raw,format=RGB,width=32,height=32 ! onnxinference "
        "model-file={0} input-image-format=chw ! {1} ! onnxinfer model={0} ! "
        "tensordecode decoder=raw ! appsink name=out",
        model, kConvert));
    ASSERT_TRUE(pipeline.setState(GST_STATE_PLAYING));
    const SamplePtr sample = pipeline.pull();
    const auto metas =
        metasOn<GstTensorMeta>(gst_sample_get_buffer(sample.get()), GST_TENSOR_META_API_TYPE);
    ASSERT_EQ(metas.size(), 2u);
    const GstTensor *theirs = metas[0]->tensors[0];
    const GstTensor *ours = metas[1]->tensors[0];
    EXPECT_STREQ(g_quark_to_string(theirs->id), "their-maps");
    EXPECT_STREQ(g_quark_to_string(ours->id), "our-maps");
    EXPECT_EQ(Shape(ours->dims, ours->dims + ours->num_dims), (Shape{1, 8, 30, 30}));
    EXPECT_THAT(valuesOf<float>(ours->data),
                ::testing::Pointwise(::testing::FloatNear(0.05f), valuesOf<float>(theirs->data)));
}

} // namespace
} // namespace onnxinfer::gst
