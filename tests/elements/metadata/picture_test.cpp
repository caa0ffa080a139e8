// decoder=image
#include "gst/core/video.h"
#include "tests/elements/inference/pipeline.h"
#include "tests/elements/metadata/support.h"
#include "tests/support/model_builder.h"

#include <nlohmann/json.hpp>

namespace onnxinfer::gst {
namespace {

class ImageToImage : public ::testing::Test {
protected:
    /// Doubles the size of a picture of 32x32, after `operation`.
    std::string doubler(int64_t channels, const std::string &operation = "Identity",
                        bool interleaved = false) const
    {
        test::ModelBuilder model;
        model.input("x", {DataType::Float32, {1, channels, 32, 32}})
            .constant("scales", Tensor::of<float>({4}, {1, 1, 2, 2}))
            .node("Resize", {"x", "", "scales"}, {"large"})
            .node(operation, {"large"}, {"changed"})
            .node("Transpose", {"changed"}, {"y"},
                  {{"perm", interleaved ? Shape{0, 2, 3, 1} : Shape{0, 1, 2, 3}}})
            .output("y");
        return quoted(model.save(folder.path() / "doubler.onnx"));
    }

    /// Plays two frames of 32x16, whose top left quarter is (200, 100, 50) and the rest black.
    void play(const std::string &convert, const std::string &model, const std::string &rest = "")
    {
        Pipeline pipeline(fmt::format("appsrc name=in format=time ! tensorconvert {} ! onnxinfer "
                                      "model={} ! tensordecode {} ! appsink name=out sync=false",
                                      convert, model, rest));
        std::vector<uint8_t> pixels(size_t{32} * 16 * 3);
        for (size_t i = 0; i < pixels.size() / 2; ++i)
            pixels[i] = i / 3 % 32 < 16 ? 200 >> (i % 3) : 0;
        pipeline.setCaps(rgbCaps(32, 16));
        ASSERT_TRUE(pipeline.setState(GST_STATE_PLAYING));
        for (size_t i = 0; i < frames.size(); ++i) {
            BufferPtr frame = bufferOf(std::as_bytes(std::span(pixels)));
            GST_BUFFER_PTS(frame.get()) = i * GST_SECOND;
            gst_buffer_add_video_region_of_interest_meta(frame.get(), "patch", 4, 2, 12, 6);
            pipeline.push(std::move(frame));
            const SamplePtr sample = pipeline.pull();
            ASSERT_TRUE(sample);
            info = parseVideoCaps(gst_sample_get_caps(sample.get()));
            GstBuffer *picture = gst_sample_get_buffer(sample.get());
            EXPECT_EQ(GST_BUFFER_PTS(picture), i * GST_SECOND);
            ASSERT_EQ(roisOn(picture).size(), 1u);
            patch = placeOfRoi(roisOn(picture)[0]);
            frames[i] = valuesOf<uint8_t>(picture);
        }
    }

    std::array<int, 3> colourAt(int x, int y, size_t frame = 0) const
    {
        const size_t at = y * info.stride[0] + 3 * x;
        return {frames[frame].at(at), frames[frame].at(at + 1), frames[frame].at(at + 2)};
    }

    static constexpr std::array kPatchColour{200, 100, 50};
    static constexpr std::array kNoColour{0, 0, 0};

    test::ScratchFolder folder;
    GstVideoInfo info{};
    Place patch{};
    std::array<std::vector<uint8_t>, 2> frames;
};

TEST_F(ImageToImage, UndoesPaddingNormalisationAndTurning)
{
    for (const bool interleaved : {false, true}) {
        for (const char *convert :
             {"", "color-order=bgr scale=1 mean=10,20,30 std=2,4,8 fit=letterbox-top-left",
              "video-direction=90r", "video-direction=90l", "video-direction=180"}) {
            SCOPED_TRACE(convert);
            play(convert, doubler(3, "Identity", interleaved));
            ASSERT_EQ((Place{info.width, info.height, info.par_n, info.fps_n}),
                      (Place{64, 32, 1, 10}));
            EXPECT_EQ(colourAt(0, 0), kPatchColour);
            EXPECT_EQ(colourAt(31, 15), kPatchColour);
            EXPECT_EQ(colourAt(32, 15), kNoColour);
            EXPECT_EQ(colourAt(0, 31), kNoColour);
            EXPECT_EQ(patch, (Place{8, 4, 24, 12}));
        }
    }
}

TEST_F(ImageToImage, KeepsTheShapeOfAStretchedPictureByItsPixelAspect)
{
    play("fit=stretch", doubler(3));
    EXPECT_EQ((Place{info.width, info.height, info.par_n, info.par_d}), (Place{64, 64, 2, 1}));
    EXPECT_EQ(patch, (Place{8, 8, 24, 24}));
}

TEST_F(ImageToImage, GivesASkippedFrameTheSameFormat)
{
    play("inference-interval=2 scale=1 mean=127.5", doubler(3, "Neg"));
    EXPECT_EQ(colourAt(4, 4, 0), (std::array{55, 155, 205}));
    EXPECT_EQ(colourAt(4, 4, 1), kPatchColour);
    EXPECT_EQ(frames[0].size(), frames[1].size());
}

TEST_F(ImageToImage, ColoursLumaWithTheFramesChroma)
{
    // The patch's luma of 124 becomes 131.
    play("scale=1 mean=127.5", doubler(1, "Neg"));
    EXPECT_EQ(colourAt(4, 4), (std::array{207, 107, 57}));
    EXPECT_EQ(colourAt(60, 30), (std::array{255, 255, 255}));
}

TEST_F(ImageToImage, TakesTheOutputsRangeFromTheModelInfo)
{
    folder.write("doubler.modelinfo", "[modelinfo]\nversion=1.0\n[onnxinfer]\noutput-scale=2\n"
                                      "output-color-order=bgr\n");
    play("scale=1", doubler(3));
    EXPECT_EQ(colourAt(4, 4), (std::array{25, 50, 100}));
}

TEST_F(ImageToImage, ClampsWhatIsNoNumber)
{
    play("scale=1 mean=100", doubler(3, "Log"));
    EXPECT_EQ(colourAt(4, 4), (std::array{105, 0, 0}));
}

TEST_F(ImageToImage, KeepsTheTwoVideosCapsApart)
{
    Pipeline pipeline(fmt::format("{} ! tensorconvert ! onnxinfer model={} ! tensordecode ! "
                                  "video/x-raw,format=RGB,width=64 ! {}",
                                  testVideo(2), doubler(3), kJsonSink));
    EXPECT_EQ(column(pipeline.run(), "/height"), Json({48, 48}));
    EXPECT_THAT(pipeline.errors, ::testing::IsEmpty());
}

TEST_F(ImageToImage, EndsAStreamWithoutFrames)
{
    Pipeline pipeline(fmt::format("appsrc name=in ! tensorconvert ! onnxinfer model={} ! "
                                  "tensordecode ! fakesink",
                                  doubler(3)));
    pipeline.setCaps(rgbCaps(32, 16));
    pipeline.run();
    EXPECT_THAT(pipeline.errors, ::testing::IsEmpty());
}

} // namespace
} // namespace onnxinfer::gst
