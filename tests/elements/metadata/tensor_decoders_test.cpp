// GStreamer 1.28's tensor decoders after our elements.
#include "tests/elements/metadata/upstream.h"

#include <nlohmann/json.hpp>

namespace onnxinfer::gst {
namespace {

using ::testing::ElementsAre;

class TensorDecoders : public ::testing::Test {
protected:
    /// Our elements for a model whose outputs are named by their ids.
    std::string stage(const std::string &group, const std::map<std::string, Tensor> &outputs,
                      const char *decoder = "raw") const
    {
        std::string info = fmt::format("[modelinfo]\nversion=1.0\ngroup-id={}\n", group);
        for (const auto &[id, values] : outputs)
            info += fmt::format("[{0}]\ndir=output\nid={0}\ndims-order={1}-major\n", id,
                                id.starts_with("yolo") ? "col" : "row");
        folder.write(group + ".modelinfo", info);
        return fmt::format(
            "tensorconvert color-order=rgb scale=1 fit={} ! onnxinfer model={} ! "
            "tensordecode decoder={}",
            fit, quoted(constantModel(outputs).save(folder.path() / (group + ".onnx"))), decoder);
    }

    /// Its box is 32,16 to 48,40 of the input.
    std::string yolo(const char *decoder = "raw") const
    {
        return stage("yolo-v8-out", {{"yolo-v8-out", yoloRows({40, 28, 16, 24, 0.1f, 0.9f})}},
                     decoder);
    }

    std::string classifier() const
    {
        const std::string id = "classification-generic-softmaxed-out";
        return stage(id, {{id, Tensor::of<float>({1, 2}, {0.25f, 0.75f})}});
    }

    /// The second of two frames of 128x96, which a letterbox halves and moves down by 8.
    GstBuffer *frameAfter(const std::string &elements)
    {
        Pipeline pipeline(
            fmt::format("{} ! {} ! appsink name=out sync=false", testVideo(2), elements));
        pipeline.setState(GST_STATE_PLAYING);
        pipeline.pull();
        sample_ = pipeline.pull();
        if (!sample_)
            throw std::runtime_error(
                ::testing::PrintToString((pipeline.finish(), pipeline.errors)));
        EXPECT_FALSE(pipeline.hasWarned("decoder=raw"));
        return gst_sample_get_buffer(sample_.get());
    }

    static std::vector<Place> boxesOn(GstBuffer *frame)
    {
        std::vector<Place> boxes;
        for (const auto &entry : entriesOn(frame, gst_analytics_od_mtd_get_mtd_type()))
            boxes.push_back(placeOfEntry(entry));
        return boxes;
    }

    test::ScratchFolder folder;
    const char *fit = "letterbox";

private:
    SamplePtr sample_;
};

TEST_F(TensorDecoders, YoloFindsTheBoxInTheFrameAsWeDo)
{
    for (const std::string &elements :
         {yolo("auto"), yolo() + " ! yolov8tensordec", yolo() + " ! queue ! yolov8tensordec"})
        EXPECT_THAT(boxesOn(frameAfter(elements)), ElementsAre(Place{64, 16, 32, 48})) << elements;
}

TEST_F(TensorDecoders, TheBinChoosesOne)
{
    EXPECT_THAT(boxesOn(frameAfter(yolo() + " ! tensordecodebin")),
                ElementsAre(Place{64, 16, 32, 48}));
}

TEST_F(TensorDecoders, YoloFindsItsMaskWhateverTheFit)
{
    // The first 24 rows of the input are the object's.
    const Tensor prototypes({DataType::Float32, {1, 2, 16, 16}});
    std::ranges::fill(prototypes.values<float>(), -9.f);
    std::ranges::fill(prototypes.values<float>().first(size_t{6} * 16), 9.f);
    for (const auto &[how, edge] : {std::pair{"letterbox", 32}, std::pair{"stretch", 36}}) {
        fit = how;
        GstBuffer *frame = frameAfter(
            stage("yolo-v8-segmentation-out",
                  {{"yolo-v8-segmentation-out-detections", yoloRows({32, 32, 64, 64, 0.9f, 1, 0})},
                   {"yolo-v8-segmentation-out-protos", prototypes}}) +
            " ! yolosegv8tensordec");
        EXPECT_THAT(boxesOn(frame), ElementsAre(Place{0, 0, 128, 96}));
        const auto masks = entriesOn(frame, gst_analytics_segmentation_mtd_get_mtd_type());
        const BufferPtr mask(gst_analytics_segmentation_mtd_get_mask(&masks.at(0), nullptr, nullptr,
                                                                     nullptr, nullptr));
        // Each of its 16x12 cells is 8 pixels high.
        const auto cells = valuesOf<uint8_t>(mask.get());
        const auto inside =
            std::count_if(cells.begin(), cells.begin() + ptrdiff_t{16} * 12, std::identity());
        EXPECT_NEAR(double(inside) / 16 * 8, edge, 4) << how;
    }
}

TEST_F(TensorDecoders, SsdFindsTheBoxAndWeCascadeOnIt)
{
    const std::string group = "ssd-mobilenet-v1-variant-1-out";
    const Models models;
    Pipeline pipeline(fmt::format(
        "{} ! {} ! ssdtensordec label-file={} ! tensorconvert region=objects ! onnxinfer model={} "
        "! "
        "tensordecode ! {}",
        testVideo(1, "blue"),
        stage(group,
              {{group + "-boxes", Tensor::of<float>({1, 1, 4}, {0.25f, 0.5f, 0.625f, 0.75f})},
               {group + "-classes", Tensor::of<float>({1, 1}, {1})},
               {group + "-scores", Tensor::of<float>({1, 1}, {0.75f})},
               {"generic-variant-1-out-count", Tensor::of<float>({1}, {1})}}),
        models.file("labels.txt", "cat\ndog\n"), models.colours(), kJsonSink));
    const Json dog = pipeline.run().at(0)["objects"].at(0);
    EXPECT_EQ(Json({dog["label"], dog["x"], dog["y"], dog["w"], dog["h"]}),
              Json({"dog", 64, 16, 32, 48}));
    EXPECT_EQ(dog["classes"][0]["class_id"], 2);
}

TEST_F(TensorDecoders, UltraFaceFindsTheBox)
{
    const std::string group = "ultra-lightweight-face-detection-rfb-320-v1-variant-1-out";
    GstBuffer *frame =
        frameAfter(stage(group, {{"ssd-mobilenet-v1-variant-1-out-boxes",
                                  Tensor::of<float>({1, 1, 4}, {0.5f, 0.25f, 0.75f, 0.625f})},
                                 {group + "-scores", Tensor::of<float>({1, 1, 2}, {0.1f, 0.9f})}}) +
                   " ! ultralightfacedetectortensordec");
    EXPECT_THAT(boxesOn(frame), ElementsAre(Place{64, 16, 32, 48}));
}

TEST_F(TensorDecoders, EachOfTwoModelsHasItsOwn)
{
    GstBuffer *frame = frameAfter(
        fmt::format("{} ! {} ! yolov8tensordec ! classifiertensordecoder labels-file={}",
                    classifier(), yolo(), quoted(folder.write("labels.txt", "day\nnight\n"))));
    EXPECT_EQ(boxesOn(frame).size(), 1u);
    const auto classes = entriesOn(frame, gst_analytics_cls_mtd_get_mtd_type());
    ASSERT_EQ(classes.size(), 1u);
    EXPECT_STREQ(g_quark_to_string(gst_analytics_cls_mtd_get_quark(classes.data(), 0)), "night");
}

TEST_F(TensorDecoders, OneThatGetsNothingToDecodeIsWarnedOf)
{
    for (const std::string &elements : {yolo("auto"), classifier()}) {
        Pipeline pipeline(
            fmt::format("{} ! {} ! yolov8tensordec ! fakesink", testVideo(1), elements));
        pipeline.run();
        EXPECT_TRUE(pipeline.hasWarned("set decoder=raw")) << elements;
    }
}

} // namespace
} // namespace onnxinfer::gst
