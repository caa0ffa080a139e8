// tensorconvert on a GPU, judged by the plain reference conversion.
#include "tests/elements/gpu/support.h"
#include "tests/elements/inference/noise_frames.h"
#include "tests/support/reference_conversion.h"

namespace onnxinfer::gst {
namespace {

using namespace ::testing;
using vision::Fit;
using vision::Orientation;
using vision::Resize;

constexpr vision::Rect kWhole{0, 0, 37, 23};

/// One frame of noise, and a tensorconvert that is told to use the GPU.
struct Conversion {
    Conversion(const std::string &video, const std::string &properties,
               const std::string &tensorFields = "")
        : caps(
              fmt::format("video/x-raw,width={},height={},{}", kWhole.width, kWhole.height, video)),
          info(parseVideoCaps(CapsPtr(gst_caps_from_string(caps.c_str())).get())),
          frame(paddedNoise(info)), plain(info, frame.get()),
          harness(gst_harness_new_parse(("tensorconvert " + properties).c_str()))
    {
        gst_harness_set_caps_str(harness.get(), caps.c_str(), (kOnGpu + tensorFields).c_str());
    }

    BufferPtr run() const
    {
        BufferPtr tensors(gst_harness_push_and_pull(harness.get(), gst_buffer_ref(frame.get())));
        require(tensors &&
                    gst_memory_is_type(gst_buffer_peek_memory(tensors.get(), 0), "DeviceTensor"),
                "no tensors came on the GPU");
        return tensors;
    }

    std::vector<float> values(DataType element = DataType::Float32) const
    {
        auto bytes = valuesOf<std::byte>(run().get());
        return Tensor({element, {int64_t(bytes.size() / sizeOf(element))}}, bytes.data())
            .toVector<float>();
    }

    std::string caps;
    GstVideoInfo info;
    BufferPtr frame;
    UnpackedFrame plain;
    HarnessPtr harness;
};

/// A value may round the other way, but the errors must not add up to a bias or a blur.
void expectWithinALevel(const std::vector<float> &values, const std::vector<float> &expected,
                        float level = 1)
{
    ASSERT_THAT(values, Pointwise(FloatNear(1.01f * level), expected));
    double error = 0;
    for (size_t i = 0; i < values.size(); ++i)
        error += std::abs(values[i] - expected[i]);
    EXPECT_LT(error / double(values.size()), 0.05 * level);
}

class Shader : public Test {
    /// Keeps the device open, since that takes longer than a conversion.
    std::optional<Conversion> opener_;
    void SetUp() override { opener_.emplace("format=RGB", ""); }
};

TEST_F(Shader, ReadsEveryFormatThatTheCpuDoes)
{
    const CapsPtr readable = plainVideoCaps();
    const GValue *formats =
        gst_structure_get_value(gst_caps_get_structure(readable.get(), 0), "format");
    ASSERT_GT(gst_value_list_get_size(formats), 50u);
    for (guint i = 0; i < gst_value_list_get_size(formats); ++i) {
        const char *format = g_value_get_string(gst_value_list_get_value(formats, i));
        SCOPED_TRACE(format);
        const bool isYuv = GST_VIDEO_FORMAT_INFO_IS_YUV(
            gst_video_format_get_info(gst_video_format_from_string(format)));
        Conversion conversion(
            fmt::format("format={},colorimetry={}", format, isYuv ? "bt601" : "1:0:0:0"),
            "scale=1 width=48 height=40");
        conversion.plain.frame.fullRange = !isYuv;
        expectWithinALevel(conversion.values(),
                           test::referenceConversion(conversion.plain.frame, kWhole,
                                                     Orientation::Identity, {.scale = 1},
                                                     {.width = 48, .height = 40}));
    }
}

TEST_F(Shader, HonoursTheMatrixAndTheRange)
{
    for (const auto &[colorimetry, kr, kb, fullRange] :
         {std::tuple{"bt709", 0.2126f, 0.0722f, false},
          std::tuple{"2:6:0:0", 0.2627f, 0.0593f, false},
          std::tuple{"1:4:0:0", 0.299f, 0.114f, true}}) {
        SCOPED_TRACE(colorimetry);
        Conversion conversion(fmt::format("format=NV12,colorimetry={}", colorimetry),
                              "scale=1 width=20 height=20");
        vision::Frame &plain = conversion.plain.frame;
        plain.kr = kr;
        plain.kb = kb;
        plain.fullRange = fullRange;
        expectWithinALevel(conversion.values(),
                           test::referenceConversion(plain, kWhole, Orientation::Identity,
                                                     {.scale = 1}, {.width = 20, .height = 20}));
    }
}

// The CPU's own tests hold it to the standards.
TEST_F(Shader, ShowsInterlacedAndHdrVideoAsTheCpuDoes)
{
    for (const char *video :
         {"format=NV12,interlace-mode=interleaved,field-order=top-field-first",
          "format=I420,interlace-mode=interleaved,field-order=bottom-field-first",
          "format=P010_10LE,colorimetry=bt2100-pq", "format=P010_10LE,colorimetry=bt2100-hlg",
          "format=NV12,colorimetry=bt2020", "format=I420_10LE,colorimetry=2:3:15:11"}) {
        for (const char *settings : {"color-order=bgr", "color-order=gray resize=bicubic-antialias",
                                     "video-direction=90r"}) {
            SCOPED_TRACE(fmt::format("{} {}", video, settings));
            const auto properties =
                fmt::format("scale=1 width=20 height=30 fit=stretch {}", settings);
            const Conversion conversion(video, properties);
            const HarnessPtr onCpu(gst_harness_new_parse(("tensorconvert " + properties).c_str()));
            gst_harness_set_caps_str(onCpu.get(), conversion.caps.c_str(), kInSystemMemory.c_str());
            const std::vector<float> expected =
                valuesOf<float>(BufferPtr(gst_harness_push_and_pull(
                                              onCpu.get(), ref(conversion.frame.get()).release()))
                                    .get());
            const std::vector<float> values = conversion.values();
            ASSERT_EQ(values.size(), expected.size());
            // Beside a bright channel, one near black turns on the last bits of the curves.
            std::vector<float> errors(values.size());
            std::ranges::transform(values, expected, errors.begin(),
                                   [](float a, float b) { return std::abs(a - b); });
            std::ranges::sort(errors);
            EXPECT_LE(errors[errors.size() * 97 / 100], 1.01f);
            EXPECT_LE(errors[errors.size() / 2], 0.1f);
        }
    }
}

TEST_F(Shader, FitsAndTurnsACropOfPixelsThatAreNotSquare)
{
    constexpr vision::Rect visible{3, 2, 29, 17};
    constexpr std::array fits{"letterbox", "letterbox-top-left", "stretch", "crop"};
    for (int direction = 0; direction < 8; ++direction) {
        for (int fit = 0; fit < 4; ++fit) {
            const std::string properties =
                fmt::format("scale=1 width=45 height=14 pad-value=7 video-direction={} fit={}",
                            direction, fits[fit]);
            SCOPED_TRACE(properties);
            Conversion conversion("format=RGB,pixel-aspect-ratio=4/3", properties);
            GstVideoCropMeta *crop = gst_buffer_add_video_crop_meta(conversion.frame.get());
            *crop = {crop->meta, visible.x, visible.y, visible.width, visible.height};
            conversion.plain.frame.pixelAspect = 4.0 / 3;
            expectWithinALevel(
                conversion.values(),
                test::referenceConversion(conversion.plain.frame, visible, Orientation(direction),
                                          {.fit = Fit(fit), .padValue = 7, .scale = 1},
                                          {.width = 45, .height = 14}));
        }
    }
}

TEST_F(Shader, AntialiasesWhileItShrinksOneWayAndEnlargesTheOther)
{
    for (const auto &[name, resize] : {std::pair{"bilinear", Resize::BilinearAntialias},
                                       std::pair{"bicubic", Resize::BicubicAntialias}}) {
        for (int direction = 0; direction < 8; ++direction) {
            const Fit fit = direction % 3 == 0 ? Fit::Crop : Fit::Stretch;
            const std::string properties = fmt::format(
                "scale=1 width=10 height=41 resize={}-antialias video-direction={} {}", name,
                direction, fit == Fit::Crop ? "crop-fraction=0.8" : "fit=stretch");
            SCOPED_TRACE(properties);
            Conversion conversion("format=NV12,colorimetry=bt601", properties);
            conversion.plain.frame.fullRange = false;
            expectWithinALevel(conversion.values(),
                               test::referenceConversion(
                                   conversion.plain.frame, kWhole, Orientation(direction),
                                   {.fit = fit, .cropFraction = 0.8f, .resize = resize, .scale = 1},
                                   {.width = 10, .height = 41}));
        }
    }
}

TEST_F(Shader, ShowsAMarginAndPadsBeyondTheFrame)
{
    constexpr vision::Rect box{1, 9, 10, 13};
    for (const auto &[name, resize] : {std::pair{"bilinear", Resize::Bilinear},
                                       std::pair{"bicubic-antialias", Resize::BicubicAntialias}}) {
        const Conversion conversion(
            "format=RGB",
            fmt::format("region=objects region-margin=1.5 scale=1 video-direction=180 resize={}",
                        name),
            ",shapes=<<1,3,11,17>>");
        gst_buffer_add_video_region_of_interest_meta(conversion.frame.get(), "thing", box.x, box.y,
                                                     box.width, box.height);
        expectWithinALevel(conversion.values(),
                           test::referenceConversion(conversion.plain.frame, box,
                                                     Orientation::Rotate180,
                                                     {.resize = resize, .scale = 1},
                                                     {.width = 17, .height = 11}, {1.5f, kWhole}));
    }
}

TEST_F(Shader, OrdersAndNormalisesTheChannels)
{
    const vision::Preprocessing bgr{.order = vision::ColorOrder::Bgr,
                                    .scale = 0.5f,
                                    .mean = {1, 20, 3},
                                    .deviation = {2, 4, 8}};
    const Conversion colour("format=RGB", "color-order=bgr scale=0.5 mean=1,20,3 std=2,4,8",
                            ",shapes=<<1,11,13,3>>");
    expectWithinALevel(colour.values(),
                       test::referenceConversion(colour.plain.frame, kWhole, Orientation::Identity,
                                                 bgr, {DataType::Float32, 13, 11, 3, true}),
                       0.25f);

    const Conversion grey("format=RGB", "scale=1", ",shapes=<<1,1,11,13>>");
    expectWithinALevel(grey.values(),
                       test::referenceConversion(grey.plain.frame, kWhole, Orientation::Identity,
                                                 {.scale = 1}, {DataType::Float32, 13, 11, 1}));
}

/// The shader makes those of up to 32 bits, and the CPU the others.
TEST_F(Shader, RoundsAndSaturatesEachType)
{
    struct Case {
        DataType element;
        float scale;
        float lowest;
        float highest;
    };
    using enum DataType;
    for (const auto &[element, scale, lowest, highest] :
         {Case{UInt8, 2, 0, 255}, Case{Int8, 2, -128, 127}, Case{Int16, 300, -32768, 32767},
          Case{UInt16, 300, 0, 65535}, Case{Int32, 300, -1e9f, 1e9f}, Case{Float16, 2, -1e9f, 1e9f},
          Case{Float64, 2, -1e9f, 1e9f}, Case{Int64, 2, -1e9f, 1e9f}}) {
        for (const bool interleaved : {false, true}) {
            // Planes of an odd size share words.
            const std::string fields = fmt::format(",types=<{}>,shapes=<<1,{}>>", toString(element),
                                                   interleaved ? "11,13,3" : "3,11,13");
            SCOPED_TRACE(fields);
            const Conversion conversion("format=RGB", fmt::format("scale={} mean=200", scale),
                                        fields);
            std::vector<float> expected = test::referenceConversion(
                conversion.plain.frame, kWhole, Orientation::Identity,
                {.scale = scale, .mean = {200, 200, 200}}, {element, 13, 11, 3, interleaved});
            for (float &value : expected)
                value = std::clamp(value, lowest, highest);
            expectWithinALevel(conversion.values(element), expected, scale);
        }
    }
}

/// Crops of bytes begin in the middle of a word, which leaves them to the CPU.
TEST_F(Shader, LaysCropsBackToBack)
{
    for (const DataType element : {DataType::Float32, DataType::UInt8}) {
        const Conversion conversion(
            "format=RGB", "region=objects scale=1",
            fmt::format(",types=<{}>,shapes=<<1,3,9,7>>", toString(element)));
        std::vector<float> expected;
        for (const vision::Rect &rect :
             {vision::Rect{1, 2, 10, 20}, {20, 5, 17, 3}, {36, 22, 1, 1}}) {
            gst_buffer_add_video_region_of_interest_meta(conversion.frame.get(), "thing", rect.x,
                                                         rect.y, rect.width, rect.height);
            std::ranges::copy(test::referenceConversion(conversion.plain.frame, rect,
                                                        Orientation::Identity, {.scale = 1},
                                                        {.width = 7, .height = 9}),
                              std::back_inserter(expected));
        }
        expectWithinALevel(conversion.values(element), expected);
    }
}

TEST_F(Shader, IsWhatMakesTheTensors)
{
    const Conversion conversion("format=RGB", "scale=1");
    const std::vector<float> expected =
        test::referenceConversion(conversion.plain.frame, kWhole, Orientation::Identity,
                                  {.scale = 1}, {.width = 37, .height = 23});
    test::gpuControls().skipsShaders = true;
    EXPECT_NE(conversion.values(), expected);
    test::gpuControls().skipsShaders = false;
    EXPECT_EQ(conversion.values(), expected);
}

TEST_F(Shader, LeavesUpwardRowsToTheCpu)
{
    test::gpuControls().skipsShaders = true;
    const Conversion upward("format=RGB", "scale=1");
    GstVideoMeta *meta = gst_buffer_get_video_meta(upward.frame.get());
    meta->offset[0] += gsize(meta->stride[0]) * (kWhole.height - 1);
    meta->stride[0] = -meta->stride[0];
    EXPECT_EQ(upward.values(),
              test::referenceConversion(upward.plain.frame, kWhole, Orientation::FlipVertical,
                                        {.scale = 1}, {.width = 37, .height = 23}));
}

TEST_F(Shader, LeavesTurnedBoxesToTheCpu)
{
    test::gpuControls().skipsShaders = true;
    const GpuModels models;
    const auto cropIn = [&](const std::string &memory) {
        const Pipeline pipeline(
            fmt::format("{} ! tensorconvert ! onnxinfer device=cpu model={} ! tensordecode "
                        "decoder=yolov8-obb ! "
                        "{} region=objects width=8 height=8 ! {} ! appsink name=out",
                        testVideo(1, "smpte"), models.turnedBox(), kConvert, memory));
        pipeline.setState(GST_STATE_PLAYING);
        return valuesOf<float>(gst_sample_get_buffer(pipeline.pull().get()));
    };
    const std::vector<float> expected = cropIn(kInSystemMemory);
    EXPECT_THAT(expected, AllOf(SizeIs(3 * 8 * 8), Contains(Gt(100))));
    EXPECT_EQ(cropIn(kOnGpu), expected);
}

TEST(ShaderOnOtherHardware, KeepsToItsLimits)
{
    using enum test::Pose;
    // A binding of 4 KiB holds the frame, but not the tensor.
    for (const auto &[pose, storageRange] :
         {std::pair{Discrete, 0}, std::pair{Pi5, 0}, std::pair{Integrated, 4096}}) {
        test::gpuControls().pose = pose;
        test::gpuControls().storageRange = storageRange;
        test::gpuControls().workgroups = 7;
        const Conversion conversion("format=RGB", "scale=1 width=48 height=40");
        expectWithinALevel(conversion.values(),
                           test::referenceConversion(conversion.plain.frame, kWhole,
                                                     Orientation::Identity, {.scale = 1},
                                                     {.width = 48, .height = 40}));
    }
}

TEST(TensorMemory, IsSharedAndCopiedAndOutlivesItsElement)
{
    const BufferPtr tensors = Conversion("format=RGB", "scale=1").run();
    const BufferPtr part(gst_buffer_copy_region(tensors.get(), GST_BUFFER_COPY_MEMORY, 40, 80));
    const std::vector<float> values = valuesOf<float>(tensors.get());
    ASSERT_EQ(values.size(), 37u * 23 * 3);
    EXPECT_THAT(valuesOf<float>(part.get()), ElementsAreArray(&values[10], 20));

    const BufferPtr written = makeWritable(ref(tensors.get()));
    MappedBuffer(written.get(), GST_MAP_READWRITE).bytes()[3] ^= std::byte{0x80};
    EXPECT_EQ(valuesOf<float>(written.get())[0], -values[0]);
    EXPECT_EQ(valuesOf<float>(tensors.get()), values);
}

} // namespace
} // namespace onnxinfer::gst
