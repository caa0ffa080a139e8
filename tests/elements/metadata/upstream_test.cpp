// Our plugin beside GStreamer's own analytics elements.
#include "tests/elements/metadata/upstream.h"

#include <nlohmann/json.hpp>

#include <cmath>
#include <map>

namespace onnxinfer::gst {
namespace {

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
    const test::ScratchFolder folder;
    draw(quoted(constantModel({{"output0", yoloRows({32, 32, 50, 10, 0.9f, std::atan2(3.f, 4.f)})}})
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

// 1.28 has other ids, and takes them from the .modelinfo.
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
#endif

TEST(Upstream, OnnxInferenceFeedsOurDecoder)
{
    if (!hasElement("onnxinference"))
        GTEST_SKIP() << "onnxinference is not installed";
    const test::ScratchFolder folder;
    folder.write(
        "yolo.modelinfo",
        "[modelinfo]\nversion=1.0\ngroup-id=yolo-v8-out\n"
        "[images]\ndir=input\ntype=float32\ndims=1,3,64,64\nranges=0.0,1.0;0.0,1.0;0.0,1.0\n"
        "[output0]\ndir=output\nid=yolo-v8-out\ntype=float32\ndims=1,6,84\n"
        "dims-order=col-major\n");
    Pipeline pipeline(
        fmt::format("videotestsrc num-buffers=2 ! video/x-raw,width=64,height=64 ! videoconvert ! "
                    "onnxinference "
                    "model-file={} {} ! tensordecode ! {}",
                    quoted(constantModel({{"output0", yoloRows({40, 28, 16, 24, 0.1f, 0.9f})}})
                               .metadata("output0", "yolo-v8-out")
                               .save(folder.path() / "yolo.onnx")),
                    GST_CHECK_VERSION(1, 28, 0) ? "" : "input-image-format=chw", kJsonSink));
    const Json lines = pipeline.run();
    ASSERT_THAT(pipeline.errors, ::testing::IsEmpty());
    const Json dog = lines.at(1)["objects"].at(0);
    EXPECT_EQ(Json({dog["class_id"], dog["x"], dog["y"], dog["w"], dog["h"]}),
              Json({1, 32, 16, 16, 24}));
}

/// With the caps and the meta that onnxinference writes.
class ForeignTensors : public ::testing::Test {
protected:
    Json decode(const std::function<void(GstTensor &)> &spoil)
    {
        pipeline.setCaps(
            rgbCaps(64, 64) +
            (GST_CHECK_VERSION(1, 28, 0)
                 ? ",tensors=(structure)[tensorgroups,yolo-v8-out=(/uniquelist){(GstCaps)[tensor/"
                   "strided,tensor-id=yolo-v8-out,dims=(int)<1,6,84>,dims-order=col-major,"
                   "type=float32]}]"
                 : ""));
        const Tensor rows = yoloRows({40, 28, 16, 24, 0.1f, 0.9f});
        gsize dims[] = {1, 6, 84};
        GstTensor **tensors = g_new(GstTensor *, 1);
        tensors[0] =
            gst_tensor_new_simple(g_quark_from_string("yolo-v8-out"), GST_TENSOR_DATA_TYPE_FLOAT32,
                                  gst_buffer_new_memdup(rows.bytes(), rows.byteSize()),
                                  GST_TENSOR_DIM_ORDER_COL_MAJOR, std::size(dims), dims);
        spoil(*tensors[0]);
        BufferPtr frame = solidFrame(64, 64, 0);
        gst_tensor_meta_set(gst_buffer_add_tensor_meta(frame.get()), 1, tensors);
        pipeline.setState(GST_STATE_PLAYING);
        pipeline.push(std::move(frame));
        return pipeline.finish();
    }

    Pipeline pipeline{"appsrc name=in format=time num-buffers=1 ! tensordecode ! " + kJsonSink};
};

TEST_F(ForeignTensors, AreDecoded)
{
    const Json box = decode([](GstTensor &) {}).at(0)["objects"].at(0);
    EXPECT_EQ(Json({box["class_id"], box["x"], box["y"], box["w"], box["h"]}),
              Json({1, 32, 16, 16, 24}));
}

TEST_F(ForeignTensors, ThatAreTooShortAreAnError)
{
    decode([](GstTensor &tensor) { tensor.dims[1] = 84; });
    EXPECT_THAT(pipeline.errors, ::testing::ElementsAre(::testing::HasSubstr("has 2016 bytes")));
}

TEST_F(ForeignTensors, OfATypeThatWeLackAreAnError)
{
    decode([](GstTensor &tensor) { tensor.data_type = GST_TENSOR_DATA_TYPE_INT4; });
    EXPECT_THAT(pipeline.errors, ::testing::ElementsAre(::testing::HasSubstr("of float32")));
}

TEST(Upstream, PlainVideoIsNothingToDecode)
{
    Pipeline pipeline(testVideo(1) + " ! tensordecode ! fakesink");
    pipeline.run();
    EXPECT_THAT(pipeline.errors, ::testing::ElementsAre(::testing::HasSubstr("put tensorconvert")));
}

TEST(Upstream, TracksTellWhenTheyWereSeenAndLost)
{
    // The patch is there from the second frame to the fifth, and the times begin at 7 s.
    const test::ScratchFolder folder;
    Pipeline pipeline(fmt::format(
        "appsrc name=in format=time ! {} ! onnxinfer model={} ! tensordecode decoder=semantic ! "
        "tensortrack confirm-ms=0 max-lost-ms=250 ! videoconvert ! video/x-raw,format=BGRx ! "
        "appsink name=out sync=false",
        kConvert,
        quoted(test::ModelBuilder()
                   .input("image", {DataType::Float32, {1, 3, 32, 32}})
                   .node("Identity", {"image"}, {"scores"})
                   .output("scores", {DataType::Float32, {1, 3, 32, 32}})
                   .save(folder.path() / "colours.onnx"))));
    pipeline.setCaps(rgbCaps(32, 32));
    ASSERT_TRUE(pipeline.setState(GST_STATE_PLAYING));
    const auto timeOf = [](int frame) { return 7 * GST_SECOND + frame * GST_SECOND / 10; };
    int losses = 0;
    for (int i = 0; i < 30; ++i) {
        pipeline.push(solidFrame(32, 32, i >= 1 && i <= 4 ? 1 : 0, timeOf(i)));
        const SamplePtr sample = pipeline.pull();
        const auto tracks = entriesOn(gst_sample_get_buffer(sample.get()),
                                      gst_analytics_tracking_mtd_get_mtd_type());
        if (i <= 4 || losses > 0) {
            EXPECT_EQ(tracks.size(), i >= 1 && i <= 4 ? 1 : 0) << i;
        }
        for (const GstAnalyticsMtd &track : tracks) {
            GstClockTime first = 0, last = 0;
            gboolean isLost = FALSE;
            gst_analytics_tracking_mtd_get_info(&track, nullptr, &first, &last, &isLost);
            EXPECT_EQ(first, timeOf(1)) << i;
            EXPECT_EQ(last, timeOf(std::min(i, 4))) << i;
            losses += isLost;
        }
    }
    EXPECT_EQ(losses, 1);
}

} // namespace
} // namespace onnxinfer::gst
