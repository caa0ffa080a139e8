// OnnxInferOutputs: raw tensors on a frame, and straight from the model.
#include "tests/library/support.h"

namespace onnxinfer::gst {
namespace {

using ::testing::ElementsAre;

OnnxInferOutputs *runAt(const ArrayPtr &runs, unsigned index)
{
    return static_cast<OnnxInferOutputs *>(runs->pdata[index]);
}

std::vector<float> floatsIn(OnnxInferTensor *tensor)
{
    gsize count = 0;
    const float *values = onnx_infer_tensor_get_floats(tensor, &count);
    return {values, values + count};
}

SamplePtr sampleOfTensors(const char *caps, const std::vector<int16_t> &values)
{
    return SamplePtr(gst_sample_new(bufferOf(std::as_bytes(std::span(values))).get(),
                                    CapsPtr(gst_caps_from_string(caps)).get(), nullptr, nullptr));
}

TEST(LibraryOutputs, EachCropHasItsOwnRunAndWayBackToTheFrame)
{
    const Models models;
    const SamplePtr sample = firstSample(
        wideVideo(1) + inferring(models.quarters()) +
        " ! tensorconvert region=objects color-order=rgb scale=1 fit=stretch ! onnxinfer model=" +
        models.colours(32, 16) + " ! tensordecode decoder=raw");
    const ArrayPtr runs(onnx_infer_outputs_from_sample(sample.get(), nullptr));
    const ResultsPtr results(onnx_infer_results_from_sample(sample.get()));
    const auto objects = takeItems<OnnxInferObject>(onnx_infer_results_get_objects(results.get()));
    ASSERT_EQ(runs->len, 2u);
    for (unsigned i = 0; i < runs->len; ++i) {
        OnnxInferOutputs *run = runAt(runs, i);
        EXPECT_STREQ(onnx_infer_outputs_get_model(run), "colours");
        EXPECT_EQ(onnx_infer_outputs_get_object_id(run), objects[i].id);
        int width = 0, height = 0;
        onnx_infer_outputs_get_input_size(run, &width, &height);
        EXPECT_THAT((std::array{width, height}), ElementsAre(32, 16));
        float x = 0, y = 0;
        onnx_infer_outputs_map_to_frame(run, 16, 8, &x, &y);
        EXPECT_NEAR(x, objects[i].class_id == 0 ? 80 : 240, 1);
        EXPECT_NEAR(y, objects[i].class_id == 0 ? 40 : 120, 1);

        ASSERT_EQ(onnx_infer_outputs_get_n_tensors(run), 1u);
        const std::vector<float> scores = floatsIn(onnx_infer_outputs_get_tensor(run, 0));
        ASSERT_EQ(scores.size(), 3u);
        EXPECT_GT(scores[0], std::max(scores[1], scores[2]));
        EXPECT_EQ(onnx_infer_outputs_get_tensor(run, 1), nullptr);
    }
}

TEST(LibraryOutputs, AFrameWithoutRawOutputsHasNoRuns)
{
    const BufferPtr buffer(gst_buffer_new());
    EXPECT_EQ(ArrayPtr(onnx_infer_outputs_from_buffer(buffer.get()))->len, 0u);
}

TEST(LibraryOutputs, TheModelsOwnBufferIsSplitByItsCaps)
{
    const SamplePtr sample = sampleOfTensors(
        "application/x-tensors,names=<count,rows>,types=<int16,int16>,shapes=<<1>,<-1,2>>",
        {2, 10, -11, 20, 21});
    const ArrayPtr runs(onnx_infer_outputs_from_sample(sample.get(), nullptr));
    ASSERT_EQ(runs->len, 1u);
    OnnxInferTensor *rows = onnx_infer_outputs_find_tensor(runAt(runs, 0), "rows");
    ASSERT_NE(rows, nullptr);
    EXPECT_STREQ(onnx_infer_tensor_get_name(rows), "rows");
    EXPECT_STREQ(onnx_infer_tensor_get_element_type(rows), "int16");
    gsize rank = 0;
    const gint64 *shape = onnx_infer_tensor_get_shape(rows, &rank);
    EXPECT_THAT(std::vector(shape, shape + rank), ElementsAre(2, 2));
    EXPECT_EQ(g_bytes_get_size(onnx_infer_tensor_get_bytes(rows)), 8u);
    EXPECT_THAT(floatsIn(rows), ElementsAre(10, -11, 20, 21));
    EXPECT_EQ(onnx_infer_outputs_find_tensor(runAt(runs, 0), "columns"), nullptr);
}

TEST(LibraryOutputs, ABufferThatDoesNotFitItsCapsIsRefused)
{
    const SamplePtr sample =
        sampleOfTensors("application/x-tensors,names=<x>,types=<int16>,shapes=<<3>>", {1, 2});
    g_autoptr(GError) error = nullptr;
    ASSERT_EQ(onnx_infer_outputs_from_sample(sample.get(), &error), nullptr);
    EXPECT_THAT(error->message, ::testing::HasSubstr("a buffer of 4 bytes"));
}

} // namespace
} // namespace onnxinfer::gst
