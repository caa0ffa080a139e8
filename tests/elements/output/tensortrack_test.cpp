#include "tests/elements/output/support.h"

#include <random>

namespace onnxinfer::gst {
namespace {

using namespace ::testing;

class TensorTrack : public Test {
protected:
    static constexpr vision::Rect kPicture{0, 0, 640, 480};

    TensorTrack()
    {
        gst_harness_set_src_caps_str(harness(), "video/x-raw(memory:DMABuf),format=DMA_DRM,"
                                                "width=640,height=480,framerate=10/1");
    }

    GstHarness *harness() const { return harness_.get(); }

    /// `ms` is negative for no timestamp.
    std::vector<vision::Object> pass(int ms, const vision::Results &results) const
    {
        BufferPtr frame(pixels ? gst_buffer_copy(pixels.get()) : gst_buffer_new());
        GST_BUFFER_PTS(frame.get()) = ms < 0 ? GST_CLOCK_TIME_NONE : ms * GST_MSECOND;
        GST_BUFFER_FLAGS(frame.get()) = flags;
        writeResults(frame.get(), results, kPicture);
        frame.reset(gst_harness_push_and_pull(harness(), frame.release()));
        return readResults(frame.get(), kPicture).value_or(vision::Results{}).objects;
    }

    std::optional<int64_t> idAt(int ms, float x = 100) const
    {
        return pass(ms, {.inferred = true, .objects = {{.box = {x, 100, 40, 40}}}}).at(0).trackId;
    }

    void pushSegment(double rate) const
    {
        GstSegment segment;
        gst_segment_init(&segment, GST_FORMAT_TIME);
        segment.rate = rate;
        segment.stop = 100 * GST_SECOND;
        gst_harness_push_event(harness(), gst_event_new_segment(&segment));
    }

    /// From now on, frames have this format and show the same noise.
    void showNoise(GstVideoFormat format, const char *feature = nullptr)
    {
        GstVideoInfo info;
        gst_video_info_set_format(&info, format, kPicture.width, kPicture.height);
        GstCaps *caps = gst_video_info_to_caps(&info);
        if (feature)
            gst_caps_set_features_simple(caps, gst_caps_features_from_string(feature));
        gst_harness_set_src_caps(harness(), caps);
        // Only the rows down to the object's need any.
        std::vector<uint8_t> bytes(info.size);
        std::generate_n(
            bytes.begin(), 150 * info.stride[0],
            [random = std::minstd_rand(1)]() mutable { return uint8_t(random() >> 8); });
        pixels.reset(gst_buffer_new_memdup(bytes.data(), bytes.size()));
    }

    /// Whether an object that has stood from `ms` on has its id after a minute's break.
    bool outlastsABreak(int ms)
    {
        const auto id = idAt(ms);
        for (int i = 1; i <= 8; ++i)
            idAt(ms + 500 * i);
        flags = GST_BUFFER_FLAG_DISCONT;
        const auto later = idAt(ms + 64'000);
        flags = 0;
        return later == id;
    }

    unsigned flags = 0;
    BufferPtr pixels;

private:
    HarnessPtr harness_{gst_harness_new("tensortrack")};
};

TEST_F(TensorTrack, PredictsByTimestampsOrElseTheFrameRate)
{
    for (int i = 0; i <= 10; ++i)
        ASSERT_EQ(idAt(50 * i, float(100 + 10 * i)), 1);
    EXPECT_NEAR(pass(750, {}).at(0).box.x, 250, 2);
    EXPECT_NEAR(pass(-1, {}).at(0).box.x, 270, 2);
    EXPECT_NEAR(pass(900, {}).at(0).box.x, 280, 2);
    EXPECT_NEAR(pass(900, {}).at(0).box.x, 300, 2);
}

TEST_F(TensorTrack, NeverRepeatsAnIdAfterAJump)
{
    EXPECT_EQ(idAt(5000), 1);
    gst_harness_push_event(harness(), gst_event_new_flush_start());
    gst_harness_push_event(harness(), gst_event_new_flush_stop(TRUE));
    pushSegment(1);
    EXPECT_THAT(pass(5100, {}), IsEmpty());
    EXPECT_EQ(idAt(5200), 2);
    EXPECT_EQ(idAt(5150), 2);
    EXPECT_EQ(idAt(0), 3);
    // A seek need not flush.
    pushSegment(1);
    EXPECT_EQ(idAt(100), 3);
    pushSegment(1);
    EXPECT_EQ(idAt(1500), 4);
}

TEST_F(TensorTrack, EndsTracksAtALongBreakButNotBetweenRareFrames)
{
    EXPECT_EQ(idAt(0), 1);
    EXPECT_EQ(idAt(5000), 1);
    flags = GST_BUFFER_FLAG_DISCONT;
    EXPECT_EQ(idAt(6000), 1);
    EXPECT_EQ(idAt(9000), 2);
}

TEST_F(TensorTrack, WhatStandsStillOutlastsABreakWherePixelsCanBeRead)
{
    for (const auto format :
         {GST_VIDEO_FORMAT_NV12, GST_VIDEO_FORMAT_BGRx, GST_VIDEO_FORMAT_YUY2,
          GST_VIDEO_FORMAT_P010_10LE, GST_VIDEO_FORMAT_GRAY16_BE, GST_VIDEO_FORMAT_v210}) {
        showNoise(format);
        EXPECT_TRUE(outlastsABreak(0)) << gst_video_format_to_string(format);
    }
    const auto id = idAt(64'100);
    EXPECT_NE(idAt(0), id) << "after a seek";

    showNoise(GST_VIDEO_FORMAT_NV12, "memory:GLMemory");
    EXPECT_FALSE(outlastsABreak(0));
    showNoise(GST_VIDEO_FORMAT_NV12);
    pixels.reset();
    EXPECT_FALSE(outlastsABreak(0));
}

TEST_F(TensorTrack, HoldsIdsInReverse)
{
    pushSegment(-2);
    for (const int ms : {9000, 8000, 7000})
        EXPECT_EQ(idAt(ms), 1);
}

TEST_F(TensorTrack, TakesItsPropertiesWhilePlaying)
{
    EXPECT_EQ(idAt(0), 1);
    g_object_set(harness()->element, "predict", FALSE, "max-lost-ms", 0, nullptr);
    EXPECT_THAT(pass(100, {}), IsEmpty());
    EXPECT_EQ(idAt(200), 1);
    pass(300, {.inferred = true});
    EXPECT_EQ(idAt(400), 2);
}

TEST_F(TensorTrack, LeavesAFrameWithoutResultsAlone)
{
    const BufferPtr frame(gst_buffer_new());
    EXPECT_EQ(BufferPtr(gst_harness_push_and_pull(harness(), ref(frame.get()).release())), frame);
}

} // namespace
} // namespace onnxinfer::gst
