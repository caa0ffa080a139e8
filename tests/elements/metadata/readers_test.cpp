// What applications and other elements find on the frames that leave tensordecode.
#include "tests/elements/inference/pipeline.h"
#include "tests/elements/metadata/support.h"

#include <nlohmann/json.hpp>

namespace onnxinfer::gst {
namespace {

class Readers : public ::testing::Test {
protected:
    std::string detect(const char *decode = "decoder=yolox") const
    {
        return fmt::format("{} ! onnxinfer model={} ! tensordecode {}", kConvert, models.quarters(),
                           decode);
    }

    Models models;
};

TEST_F(Readers, FindRegionsOnceAfterScalingAndAnotherModel)
{
    Pipeline pipeline(fmt::format(
        "{} ! {} ! videoscale ! video/x-raw,width=64,height=48 ! tensorconvert region=objects ! "
        "onnxinfer model={} ! tensordecode ! appsink name=out",
        testVideo(1), detect(), models.colours()));
    ASSERT_TRUE(pipeline.setState(GST_STATE_PLAYING));
    const SamplePtr sample = pipeline.pull();
    const auto rois = roisOn(gst_sample_get_buffer(sample.get()));
    ASSERT_EQ(rois.size(), 2u);
    EXPECT_EQ(placeOfRoi(rois[1]), (Place{32, 24, 32, 24}));
    EXPECT_THAT(roiFields(rois[1], "classification", "label_id"), ::testing::ElementsAre("0"));
}

TEST_F(Readers, FindResultsBetweenTheBordersThatAScalerAdds)
{
    for (const char *format : {"I420", "RGB", "P010_10LE"}) {
        for (const bool borders : {true, false}) {
            Pipeline pipeline(fmt::format(
                "{} ! {} ! videoconvertscale add-borders={} ! video/x-raw,format={},width=128,"
                "height=128,pixel-aspect-ratio=1/1 ! {}{}",
                testVideo(1), detect(), borders, format,
                format[0] == 'R' ? "videoconvert ! video/x-raw,format=NV12 ! " : "", kJsonSink));
            const Json box = pipeline.run().at(0)["objects"].at(0);
            EXPECT_EQ(box["y"], borders ? 16 : 0) << format;
            EXPECT_EQ(box["h"], borders ? 48 : 64) << format;
        }
    }
}

TEST_F(Readers, CascadeOnAnotherDetectorsBoxes)
{
    Pipeline pipeline(fmt::format("appsrc name=in format=time ! {} region=objects "
                                  "region-labels=face ! onnxinfer model={} ! tensordecode ! {}",
                                  kConvert, models.colours(), kJsonSink));
    pipeline.setCaps(rgbCaps(64, 48));
    BufferPtr frame = solidFrame(64, 48, 2);
    gst_buffer_add_video_region_of_interest_meta(frame.get(), "hand", 0, 0, 8, 8);
    gst_buffer_add_video_region_of_interest_meta(frame.get(), "face", 10, 20, 30, 16);
    ASSERT_TRUE(pipeline.setState(GST_STATE_PLAYING));
    pipeline.push(std::move(frame));
    const Json objects = pipeline.pullLine()["objects"];
    ASSERT_EQ(objects.size(), 2u);
    EXPECT_EQ(objects[0], Json::parse(R"({"id": 0, "label": "hand", "score": 1,
                                          "x": 0, "y": 0, "w": 8, "h": 8})"));
    EXPECT_EQ(objects[1]["classes"][0]["class_id"], 2);
}

TEST_F(Readers, FindRawOutputsAndTheirMapping)
{
    Pipeline pipeline(
        fmt::format("{} ! {} ! videoconvert ! video/x-raw,format=RGB ! appsink name=out",
                    testVideo(1), detect("decoder=raw")));
    ASSERT_TRUE(pipeline.setState(GST_STATE_PLAYING));
    const SamplePtr sample = pipeline.pull();
    GstCustomMeta *meta =
        gst_buffer_get_custom_meta(gst_sample_get_buffer(sample.get()), "OnnxInferTensorsMeta");
    ASSERT_TRUE(meta);
    const auto first = [](const GstStructure *structure, const char *field) {
        return gst_value_get_structure(
            gst_value_array_get_value(gst_structure_get_value(structure, field), 0));
    };
    const GstStructure *item = first(gst_custom_meta_get_structure(meta), "items");
    const GstStructure *tensor = first(item, "tensors");
    const auto has = [](const GstStructure *structure, const char *fields) {
        const Handle<GstStructure, gst_structure_free> wanted(
            gst_structure_from_string(fields, nullptr));
        return gst_structure_is_subset(structure, wanted.get());
    };
    EXPECT_TRUE(has(item, "item,model=quarters,input-width=64,frame-height=96,region=<0,0,128,96>,"
                          "to-frame=<2.0,0.0,0.0,0.0,1.5,0.0>"));
    EXPECT_TRUE(has(tensor, "tensor,name=output,type=float32,shape=<1,84,7>"));

    gsize size = 0;
    const auto *values = static_cast<const float *>(g_bytes_get_data(
        static_cast<GBytes *>(g_value_get_boxed(gst_structure_get_value(tensor, "data"))), &size));
    ASSERT_EQ(size, sizeof(float) * 84 * 7);
    EXPECT_EQ(values[565], 0.9f);
}

} // namespace
} // namespace onnxinfer::gst
