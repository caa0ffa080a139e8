// tensorconvert alone, judged by GStreamer's own reading of each pixel format.
#include "tests/elements/inference/noise_frames.h"
#include "tests/support/reference_conversion.h"

namespace onnxinfer::gst {
namespace {

using namespace ::testing;

constexpr int kWidth = 37;
constexpr int kHeight = 23;

HarnessPtr converter(const std::string &properties, const std::string &videoCaps,
                     const char *tensorCaps = "application/x-tensors")
{
    HarnessPtr harness(gst_harness_new_parse(("tensorconvert " + properties).c_str()));
    gst_harness_set_caps_str(harness.get(), videoCaps.c_str(), tensorCaps);
    return harness;
}

BufferPtr convert(const HarnessPtr &harness, BufferPtr frame)
{
    return BufferPtr(gst_harness_push_and_pull(harness.get(), frame.release()));
}

struct FormatCase {
    const char *format;
    const char *colorimetry;
    float kr;
    float kb;
    bool fullRange;
};

TEST(TensorConvert, ReadsEachFormatAtAnOddSizeWithPaddedRows)
{
    std::vector<FormatCase> cases{{"GRAY8", "1:0:0:0", 0, 0, true}};
    for (const char *format : {"I420", "YV12", "NV12", "NV21", "Y42B", "Y444", "YUY2", "UYVY",
                               "I420_10LE", "P010_10LE"}) {
        cases.push_back({format, "bt601", 0.299f, 0.114f, false});
        cases.push_back({format, "bt709", 0.2126f, 0.0722f, false});
        cases.push_back({format, "2:6:0:0", 0.2627f, 0.0593f, false});
        cases.push_back({format, "1:4:0:0", 0.299f, 0.114f, true});
    }
    for (const char *format :
         {"RGB", "BGR", "RGBx", "BGRx", "xRGB", "xBGR", "RGBA", "BGRA", "ARGB", "ABGR"})
        cases.push_back({format, "sRGB", 0, 0, true});

    for (const auto &[format, colorimetry, kr, kb, fullRange] : cases) {
        const std::string caps =
            fmt::format("video/x-raw,format={},width={},height={},colorimetry={}", format, kWidth,
                        kHeight, colorimetry);
        SCOPED_TRACE(caps);
        const GstVideoInfo info = parseVideoCaps(CapsPtr(gst_caps_from_string(caps.c_str())).get());
        BufferPtr frame = paddedNoise(info);

        UnpackedFrame unpacked(info, frame.get());
        vision::Frame &plain = unpacked.frame;
        plain.fullRange = fullRange;
        plain.kr = kr;
        plain.kb = kb;
        const auto expected =
            test::referenceConversion(plain, {0, 0, kWidth, kHeight}, vision::Orientation::Identity,
                                      {.scale = 1}, {.width = 48, .height = 40});

        const BufferPtr tensor =
            convert(converter("scale=1 width=48 height=40", caps), std::move(frame));
        EXPECT_THAT(valuesOf<float>(tensor.get()), Pointwise(FloatNear(1.01f), expected));
    }
}

/// Two by two grey pixels, 10 20 above 30 40.
BufferPtr fourPixels()
{
    const uint8_t rows[] = {10, 20, 0, 0, 30, 40, 0, 0};
    return bufferOf(as_bytes(std::span(rows)));
}

const std::string kFourPixelCaps = "video/x-raw,format=GRAY8,width=2,height=2";

TEST(TensorConvert, NormalisesEachChannel)
{
    const auto harness =
        converter("color-order=bgr scale=0.5 mean=\"1, 2,+3\" std=2 width=1 height=1 fit=stretch",
                  rgbCaps(4, 4));
    EXPECT_THAT(valuesOf<float>(convert(harness, solidFrame(4, 4, 0)).get()),
                ElementsAre(-0.5f, -1.f, 62.25f));
}

TEST(TensorConvert, FollowsTheRotationTagUnlessTold)
{
    const auto seen = [](const std::string &properties) {
        const auto harness = converter("color-order=gray scale=1 " + properties, kFourPixelCaps);
        gst_harness_push_event(
            harness.get(),
            gst_event_new_tag(gst_tag_list_new(GST_TAG_IMAGE_ORIENTATION, "rotate-90", nullptr)));
        return valuesOf<float>(convert(harness, fourPixels()).get());
    };
    EXPECT_THAT(seen(""), ElementsAre(30, 10, 40, 20));
    EXPECT_THAT(seen("video-direction=identity"), ElementsAre(10, 20, 30, 40));
    EXPECT_THAT(seen("video-direction=horiz"), ElementsAre(20, 10, 40, 30));
}

TEST(TensorConvert, ReadsOnlyWhatACropMetaLeaves)
{
    BufferPtr frame = fourPixels();
    GstVideoCropMeta *crop = gst_buffer_add_video_crop_meta(frame.get());
    crop->x = crop->width = 1;
    crop->height = 2;
    const auto harness = converter("color-order=gray scale=1 fit=stretch", kFourPixelCaps);
    EXPECT_THAT(valuesOf<float>(convert(harness, std::move(frame)).get()),
                ElementsAre(20, 20, 40, 40));
}

TEST(TensorConvert, ResizesAndCropsAsItIsTold)
{
    const std::string caps = rgbCaps(kWidth, kHeight);
    const GstVideoInfo info = parseVideoCaps(CapsPtr(gst_caps_from_string(caps.c_str())).get());
    BufferPtr frame = noiseFrame(info);
    const auto expected =
        test::referenceConversion(UnpackedFrame(info, frame.get()).frame, {0, 0, kWidth, kHeight},
                                  vision::Orientation::Identity,
                                  {.fit = vision::Fit::Crop,
                                   .cropFraction = 0.75f,
                                   .resize = vision::Resize::BicubicAntialias,
                                   .scale = 1},
                                  {.width = 14, .height = 9});
    const auto harness =
        converter("scale=1 short-side=9 crop-fraction=0.75 resize=bicubic-antialias", caps);
    EXPECT_THAT(valuesOf<float>(convert(harness, std::move(frame)).get()),
                Pointwise(FloatNear(1.01f), expected));
}

TEST(TensorConvert, GivesOnlyObjectsAMargin)
{
    const auto seen = [](const std::string &region) {
        BufferPtr frame = fourPixels();
        gst_buffer_add_video_region_of_interest_meta(frame.get(), "thing", 1, 1, 1, 1);
        const auto harness = converter(
            "color-order=gray scale=1 pad-value=7 region-margin=3 " + region, kFourPixelCaps);
        return valuesOf<float>(convert(harness, std::move(frame)).get());
    };
    EXPECT_THAT(seen("region=objects width=3 height=3"),
                ElementsAre(10, 20, 7, 30, 40, 7, 7, 7, 7));
    EXPECT_THAT(seen("region=frame"), ElementsAre(10, 20, 30, 40));
}

TEST(TensorConvert, MakesTheTypeAndLayoutThatCapsAskFor)
{
    const auto harness = converter("fit=stretch", rgbCaps(4, 4),
                                   "application/x-tensors,types=<uint8>,shapes=<<1,1,2,3>>");
    EXPECT_THAT(valuesOf<uint8_t>(convert(harness, solidFrame(4, 4, 1)).get()),
                ElementsAre(0, 255, 0, 0, 255, 0));
}

TEST(TensorConvert, DescribesItsTensorsAndTheirSource)
{
    const std::string video = rgbCaps(8, 6) + ",pixel-aspect-ratio=2/1";
    const auto harness = converter("", video);
    const BufferPtr tensor = convert(harness, solidFrame(8, 6, 0, 7 * GST_SECOND));
    EXPECT_EQ(GST_BUFFER_PTS(tensor.get()), 7 * GST_SECOND);
    EXPECT_TRUE(outputHas(harness, "names=<image>,types=<float32>,shapes=<<1,3,6,16>>,layout=model,"
                                   "source-caps=(GstCaps)[" +
                                       video + "]"));

    g_object_set(
        ObjectPtr<GstElement>(gst_harness_find_element(harness.get(), "tensorconvert")).get(),
        "width", 32, nullptr);
    EXPECT_EQ(gst_buffer_get_size(convert(harness, solidFrame(8, 6, 0)).get()), 3 * 12 * 32 * 4);
    EXPECT_TRUE(outputHas(harness, "shapes=<<1,3,12,32>>"));
}

TEST(TensorConvert, SendsAnEmptyBufferForEachFrameThatItSkips)
{
    const auto pattern = [](const std::string &properties, const std::vector<int> &milliseconds) {
        const auto harness = converter(properties, rgbCaps(4, 4));
        std::string taken;
        for (const int time : milliseconds) {
            const BufferPtr tensor = convert(harness, solidFrame(4, 4, 0, time * GST_MSECOND));
            taken += gst_buffer_get_size(tensor.get()) > 0 ? 'x' : '.';
        }
        return taken;
    };
    const std::vector at25{0, 40, 80, 120, 160, 200, 240, 280, 320, 360, 400};
    EXPECT_EQ(pattern("inference-interval=4", at25), "x...x...x..");
    EXPECT_EQ(pattern("inference-rate=10/1", at25), "x..x.x..x.x");
    EXPECT_EQ(pattern("inference-rate=10/1 inference-interval=2", at25), "x...x.x.x.x");
    EXPECT_EQ(pattern("inference-rate=30/1", {0, 33, 67, 100, 133}), "xxxxx");
    EXPECT_EQ(pattern("inference-rate=10/1", {0, 5000, 5040, 5080, 100, 140}), "xx..x.");
}

} // namespace
} // namespace onnxinfer::gst
