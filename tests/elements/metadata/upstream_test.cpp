// Our plugin beside GStreamer 1.26's own analytics elements.
#include "tests/elements/inference/pipeline.h"
#include "tests/elements/metadata/support.h"
#include "tests/support/model_builder.h"

#include <gst/analytics/analytics.h>

#include <cmath>

namespace onnxinfer::gst {
namespace {

bool hasElement(const char *name)
{
    return ObjectPtr<GstElementFactory>(gst_element_factory_find(name)) != nullptr;
}

TEST(Upstream, OverlayDrawsOurBoxes)
{
    if (!hasElement("objectdetectionoverlay"))
        GTEST_SKIP() << "objectdetectionoverlay is not installed";
    const Models models;
    Pipeline pipeline(fmt::format(
        "videotestsrc num-buffers=1 pattern=black ! video/x-raw,format=BGRx,width=128,height=96 ! "
        "{} ! onnxinfer model={} ! tensordecode decoder=yolox threshold=0.85 ! "
        "objectdetectionoverlay draw-labels=false ! video/x-raw ! appsink name=out",
        kConvert, models.quarters()));
    ASSERT_TRUE(pipeline.setState(GST_STATE_PLAYING));
    const auto pixels = valuesOf<uint8_t>(gst_sample_get_buffer(pipeline.pull().get()));
    const auto isDrawn = [&](size_t x, size_t y) { return pixels.at(4 * (128 * y + x) + 1) > 128; };
    // The box is the top left quarter.
    EXPECT_TRUE(isDrawn(64, 24));
    EXPECT_TRUE(isDrawn(32, 48));
    EXPECT_FALSE(isDrawn(32, 24));
    EXPECT_FALSE(isDrawn(64, 72));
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
    EXPECT_STREQ(g_quark_to_string(ours->id), "our-maps");
    EXPECT_EQ(Shape(ours->dims, ours->dims + ours->num_dims), (Shape{1, 8, 30, 30}));
    EXPECT_THAT(valuesOf<float>(ours->data),
                ::testing::Pointwise(::testing::FloatNear(0.05f), valuesOf<float>(theirs->data)));
}

} // namespace
} // namespace onnxinfer::gst
