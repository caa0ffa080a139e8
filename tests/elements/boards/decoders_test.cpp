// Frames as hardware decoders give them.
#include "gst/core/unpacking.h"
#include "tests/elements/boards/boards.h"
#include "tests/elements/inference/noise_frames.h"
#include "tests/support/reference_conversion.h"

#include <nlohmann/json.hpp>

namespace onnxinfer::gst {
namespace {

using namespace ::testing;
namespace posed = test::posed;

const std::string kWholePicture =
    fmt::format("{} width={} height={}", kConvert, posed::kWidth, posed::kHeight);

/// Of the posed picture at its own size.
std::vector<float> expectedTensor()
{
    vision::Frame frame{.width = posed::kWidth,
                        .height = posed::kHeight,
                        .model = vision::ColorModel::Yuv,
                        .fullRange = false,
                        .kr = 0.2126f,
                        .kb = 0.0722f};
    std::array<std::vector<uint8_t>, 3> planes;
    for (int c = 0; c < 3; ++c) {
        for (int i = 0; i < posed::kWidth * posed::kHeight; ++i)
            planes[c].push_back(posed::sampleAt(c, i % posed::kWidth, i / posed::kWidth));
        frame.components[c] = {planes[c].data(), posed::kWidth, 1, c > 0, c > 0};
    }
    return test::referenceConversion(frame, {0, 0, frame.width, frame.height},
                                     vision::Orientation::Identity, {.scale = 1},
                                     {.width = frame.width, .height = frame.height});
}

float largestDifference(const std::vector<float> &values, const std::vector<float> &expected)
{
    float largest = values.size() == expected.size() ? 0 : INFINITY;
    for (size_t i = 0; i < std::min(values.size(), expected.size()); ++i)
        largest = std::max(largest, std::abs(values[i] - expected[i]));
    return largest;
}

/// Expects the posed picture after `front`, and returns the caps that it came in.
std::string expectPicture(const std::string &front)
{
    static const std::vector<float> kExpected = expectedTensor();
    const Pipeline pipeline(fmt::format("{} ! {} ! {} ! appsink name=out sync=false", kCodedSource,
                                        front, kWholePicture));
    pipeline.setState(GST_STATE_PLAYING);
    const SamplePtr sample = pipeline.pull();
    require(sample != nullptr, "no tensor came");
    EXPECT_LE(largestDifference(valuesOf<float>(gst_sample_get_buffer(sample.get())), kExpected),
              1.01f);
    return capsBeforeConvert(pipeline);
}

TEST(Decoders, GiveTheirPlainestFormatWhenTheyAreLinkedFirst)
{
    for (const auto &[decoder, format] : {std::pair{"pi4h264dec", "format=(string)I420"},
                                          {"pi5h265dec", "NV12:0x0700000000000004"},
                                          {"mediatekdec", "NV12:0x0b00000000000001"},
                                          {"cedrusdec", "format=(string)NV12_32L32"},
                                          {"hantrodec", "video/x-raw, format=(string)NV12,"},
                                          {"rockchip10dec", "NV15"},
                                          {"radeondec", "video/x-raw, format=(string)NV12,"}}) {
        SCOPED_TRACE(decoder);
        const PosedBoard board(decoder);
        EXPECT_THAT(expectPicture(decoder + std::string(" ! queue")), HasSubstr(format));
    }
}

TEST(Decodebin, GivesFramesThatAreReadWhateverTheDecoderChoseBlindly)
{
    for (const auto &[decoder, format] : {std::pair{"pi4h264dec", "drm-format=(string)YU12"},
                                          {"mediatekdec", "NV12:0x0b00000000000001"},
                                          {"hantrodec", "format=(string)NV12_4L4"},
                                          {"rockchip10dec", "format=(string)NV12_10LE40"}}) {
        SCOPED_TRACE(decoder);
        const PosedBoard board(decoder);
        EXPECT_THAT(expectPicture("decodebin"), HasSubstr(format));
    }
}

TEST(Decodebin, GivesFramesThatLeaveAStagePlainForAnElementThatNeedsThemSo)
{
    const Models models;
    for (const char *decoder : {"pi4h264dec", "mediatekdec", "rockchip10dec"}) {
        SCOPED_TRACE(decoder);
        const PosedBoard board(decoder);
        const std::string stage = fmt::format(
            "decodebin ! tensorconvert color-order=rgb scale=1 fit=stretch ! onnxinfer model={} "
            "! tensordecode decoder=raw",
            models.colours());
        EXPECT_THAT(expectPicture(stage + " ! tensortrack ! tensoroverlay"),
                    ContainsRegex("^video/x-raw, .*format=.string.(I420|NV12|P010_10LE)(,|$)"));
        // A cascade takes them as they are.
        EXPECT_THAT(expectPicture(stage), ContainsRegex("DMA_DRM|NV12_10LE40"));
    }
}

TEST(Decodebin, ThatGivesWhatCannotBeReadIsToldWhichDecoderToRuleOut)
{
    const PosedBoard board("compresseddec");
    Pipeline pipeline(fmt::format("{} ! decodebin ! {} ! fakesink", kCodedSource, kConvert));
    pipeline.run();
    EXPECT_THAT(pipeline.errors,
                Contains(AllOf(HasSubstr("drm-format=NV12:0x0500000000000001"),
                               HasSubstr("GST_PLUGIN_FEATURE_RANK=compresseddec:NONE"))));
}

BufferPtr noiseIn(GstVideoFormat format, GstVideoInfo &info)
{
    gst_video_info_set_format(&info, format, 132, 70);
    return noiseFrame(info);
}

std::vector<const StoredFormat *> formatsIn(const GstCaps *caps, const char *field)
{
    std::vector<const StoredFormat *> formats;
    for (guint i = 0; i < gst_caps_get_size(caps); ++i) {
        const CapsPtr each(gst_caps_normalize(gst_caps_copy_nth(caps, i)));
        for (guint j = 0; j < gst_caps_get_size(each.get()); ++j) {
            const CapsPtr one(gst_caps_copy_nth(each.get(), j));
            if (gst_structure_has_field(gst_caps_get_structure(one.get(), 0), "drm-format") ==
                (field == std::string_view("drm-format")))
                formats.push_back(storedFormatOf(one.get()));
        }
    }
    return formats;
}

/// Each row's colour samples as GStreamer unpacks them, in their top `bits`.
std::vector<int> samplesOf(const GstVideoInfo &info, GstBuffer *frame, unsigned bits)
{
    MappedFrame mapped(info, frame, GST_MAP_READ);
    const bool isDeep = gst_video_format_get_info(info.finfo->unpack_format)->bits > 8;
    std::vector<uint16_t> words(info.width * 4 + 64);
    const auto *bytes = reinterpret_cast<const uint8_t *>(words.data());
    // It would leave out the last of these tiles.
    const int width =
        g_str_has_prefix(info.finfo->name, "MT2110") ? GST_ROUND_UP_16(info.width) : info.width;
    std::vector<int> samples;
    for (int y = 0; y < info.height; ++y) {
        info.finfo->unpack_func(info.finfo, GST_VIDEO_PACK_FLAG_NONE, words.data(),
                                mapped.get()->data, mapped.get()->info.stride, 0, y, width);
        for (int i = 0; i < info.width * 4; ++i) {
            if (i % 4 > 0 && i % 4 <= int(colorComponents(*info.finfo)))
                samples.push_back(isDeep ? words[i] >> (16 - bits) : bytes[i] >> (8 - bits));
        }
    }
    return samples;
}

TEST(StoredFormats, AreUnpackedToTheSamplesThatGStreamerReadsInThem)
{
    const auto formats = formatsIn(storedFormsOf(plainVideoCaps().get()).get(), "format");
    ASSERT_GE(formats.size(), 20u);
    for (const StoredFormat *stored : formats) {
        SCOPED_TRACE(gst_video_format_to_string(stored->format));
        GstVideoInfo info;
        const BufferPtr frame = noiseIn(stored->format, info);
        const GstVideoInfo plain = parseVideoCaps(CapsPtr(gst_video_info_to_caps(&info)).get());
        const unsigned bits = std::min(info.finfo->depth[0], 10u);
        EXPECT_TRUE(samplesOf(plain, unpacked(plain, stored, frame.get()).get(), bits) ==
                    samplesOf(info, frame.get(), bits));
    }
}

TEST(StoredFormats, ThatDoNotFitTheirBufferAreRefused)
{
    for (const StoredFormat *stored :
         formatsIn(storedFormsOf(plainVideoCaps().get()).get(), "format")) {
        SCOPED_TRACE(gst_video_format_to_string(stored->format));
        GstVideoInfo info;
        const BufferPtr frame = noiseIn(stored->format, info);
        const GstVideoInfo plain = parseVideoCaps(CapsPtr(gst_video_info_to_caps(&info)).get());
        const auto unpack = [&] { unpacked(plain, stored, frame.get()); };
        GstVideoMeta *meta = gst_buffer_add_video_meta_full(
            frame.get(), GST_VIDEO_FRAME_FLAG_NONE, stored->format, info.width, info.height,
            info.finfo->n_planes, info.offset, info.stride);
        EXPECT_NO_THROW(unpack());
        meta->offset[0] = info.size - 64;
        EXPECT_THAT(test::refusal(unpack), HasSubstr("buffer"));
        meta->offset[0] = 0;
        meta->stride[0] = -1;
        EXPECT_THAT(test::refusal(unpack), HasSubstr("buffer"));
        gst_buffer_remove_meta(frame.get(), &meta->meta);
        gst_buffer_set_size(frame.get(), gssize(info.size / 3));
        EXPECT_THAT(test::refusal(unpack), HasSubstr("buffer"));
    }
}

#if GST_CHECK_VERSION(1, 26, 0)
TEST(StoredFormats, HaveTheKernelsNamesAsGStreamerKnowsThem)
{
    size_t known = 0;
    for (const StoredFormat *stored :
         formatsIn(storedFormsOf(plainVideoCaps().get()).get(), "drm-format")) {
        guint64 modifier = 0;
        const guint32 code = gst_video_dma_drm_fourcc_from_string(stored->drmFormat, &modifier);
        if (const GstVideoFormat format = gst_video_dma_drm_format_to_gst_format(code, modifier)) {
            EXPECT_EQ(stored->format, format) << stored->drmFormat;
            ++known;
        }
    }
    EXPECT_GE(known, 38u);
}

TEST(StoredFormats, MayLeaveTheirMetasFormatToTheCaps)
{
    const CapsPtr caps(gst_caps_from_string(
        "video/x-raw(memory:DMABuf),format=DMA_DRM,drm-format=NV12,width=38,height=22"));
    const GstVideoInfo info = parseVideoCaps(caps.get());
    const BufferPtr frame = paddedNoise(info);
    const std::vector<int> expected = samplesOf(info, frame.get(), 8);
    gst_buffer_get_video_meta(frame.get())->format = GST_VIDEO_FORMAT_DMA_DRM;
    const BufferPtr plain = unpacked(info, storedFormatOf(caps.get()), frame.get());
    EXPECT_EQ(samplesOf(info, plain.get(), 8), expected);
    EXPECT_EQ(gst_buffer_peek_memory(plain.get(), 0), gst_buffer_peek_memory(frame.get(), 0));
}
#endif

/// A stage and a tracker, from an appsrc to an appsink.
std::string trackedStage(const Models &models, const std::string &properties)
{
    return fmt::format("appsrc name=in format=time ! {} {} ! onnxinfer model={} ! tensordecode "
                       "! tensortrack ! appsink name=out sync=false",
                       kConvert, properties, models.quarters());
}

TEST(Frames, ThatNobodyLooksAtAreNotUnpacked)
{
    const Models models;
    Pipeline pipeline(trackedStage(models, "inference-interval=2"));
    GstVideoInfo info;
    const BufferPtr tiled = noiseIn(GST_VIDEO_FORMAT_NV12_32L32, info);
    pipeline.setCaps(toString(CapsPtr(gst_video_info_to_caps(&info)).get()));
    pipeline.setState(GST_STATE_PLAYING);
    for (int number = 0; number < 4; ++number) {
        // An empty one cannot be unpacked.
        BufferPtr frame(number % 2 == 0 ? gst_buffer_copy(tiled.get()) : gst_buffer_new());
        GST_BUFFER_PTS(frame.get()) = number * GST_SECOND / 10;
        const gsize size = gst_buffer_get_size(frame.get());
        pipeline.push(std::move(frame));
        const SamplePtr sample = pipeline.pull();
        ASSERT_NE(sample, nullptr);
        EXPECT_EQ(gst_buffer_get_size(gst_sample_get_buffer(sample.get())), size);
    }
}

TEST(Frames, ThatTheirDecoderKeepsMappedAreNeitherCopiedNorDrawnOn)
{
    const Models models;
    GstVideoInfo info;
    gst_video_info_set_format(&info, GST_VIDEO_FORMAT_I420, 64, 48);
    const BufferPtr frame = paddedNoise(info);
    const std::vector<std::byte> before = valuesOf<std::byte>(frame.get());
    // As FFmpeg's decoders hold a frame that later ones refer to.
    const MappedBuffer held(frame.get(), GST_MAP_READWRITE);

    const auto leaving = [&](const std::string &last) {
        const HarnessPtr harness(
            gst_harness_new_parse(fmt::format("{} ! onnxinfer model={} ! tensordecode ! {}",
                                              kConvert, models.quarters(), last)
                                      .c_str()));
        gst_harness_add_propose_allocation_meta(harness.get(), GST_VIDEO_META_API_TYPE, nullptr);
        gst_harness_set_src_caps(harness.get(), gst_video_info_to_caps(&info));
        return BufferPtr(gst_harness_push_and_pull(harness.get(), ref(frame.get()).release()));
    };
    const BufferPtr passed = leaving("tensortrack");
    EXPECT_EQ(MappedBuffer(passed.get(), GST_MAP_READ).bytes().data(), held.bytes().data());
    EXPECT_EQ(samplesOf(info, passed.get(), 8), samplesOf(info, frame.get(), 8));
    EXPECT_NE(samplesOf(info, leaving("tensoroverlay").get(), 8), samplesOf(info, frame.get(), 8));
    EXPECT_EQ(valuesOf<std::byte>(frame.get()), before);
}

} // namespace
} // namespace onnxinfer::gst
